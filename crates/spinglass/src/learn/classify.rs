//! A pretrained stack with a softmax on top learns the classes of its rows.

use serde::{Deserialize, Serialize};

use super::supervised::supervise;
use super::{Finetuning, Noise, Observer, Optimizer, Supervision, Targets, budget};
use crate::model::Classifier;
use crate::rows::Rows;
use crate::units::Units;
use crate::{Key, Result};

/// The settings of a classifier's training on labels.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Classifying {
    /// The settings of backpropagation.
    pub finetuning: Finetuning,
    /// Label smoothing: the share of each target that is divided among all the classes.
    pub smoothing: f32,
}

impl Classifying {
    /// Settings for this many labelled rows of this kind.
    pub fn suited_to(rows: usize, visible: &Units) -> Self {
        let suited = Finetuning::with_adamw(rows, visible);
        // Few inputs have no others to make up for one that is dropped.
        let dropout = [0.2 * (visible.columns() as f32 / 50.0 - 0.5).clamp(0.0, 1.0), 0.1];
        let finetuning = Finetuning {
            epochs: budget::epochs(8000, rows, suited.batch_size, 3..=200),
            optimizer: Optimizer::Adamw { rate: 0.003, decay: 0.05 },
            noise: Noise { dropout, ..suited.noise },
            ..suited
        };
        Self { finetuning, smoothing: 0.1 }
    }
}

impl From<Classifying> for Supervision {
    fn from(Classifying { finetuning, smoothing }: Classifying) -> Self {
        Self { finetuning, smoothing, averaged_share: 0.0 }
    }
}

/// Trains a copy of `start` on the cross-entropy of `classes`, which has a number for each row.
pub fn classify(
    start: &Classifier,
    rows: &dyn Rows,
    classes: &[u32],
    settings: &Classifying,
    key: Key,
    observer: &mut dyn Observer<Classifier>,
) -> Result<Classifier> {
    let data = (rows, Targets::Classes(classes), &[][..]);
    supervise(&start.clone().into(), data, &(*settings).into(), key, observer, |it| it.classifier())
}
