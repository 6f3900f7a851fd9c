//! A pretrained stack with a linear unit on top learns a number for each of its rows.

use super::supervised::supervise;
use super::{Finetuning, Observer, Optimizer, Supervision, Targets, budget};
use crate::model::Regressor;
use crate::rows::Rows;
use crate::units::Units;
use crate::{Key, Result};

impl Finetuning {
    /// Settings for a regressor on this many labelled rows of this kind.
    pub fn for_regression(rows: usize, visible: &Units) -> Self {
        let suited = Self::with_adamw(rows, visible);
        Self {
            epochs: budget::epochs(4000, rows, suited.batch_size, 3..=200),
            optimizer: Optimizer::Adamw { rate: 0.003, decay: 0.05 },
            ..suited
        }
    }
}

/// Trains a copy of `start` on the squared error of `labels`, which has a number for each row.
/// The settings apply to the labels once they are standardised.
pub fn regress(
    start: &Regressor,
    rows: &dyn Rows,
    labels: &[f64],
    settings: &Finetuning,
    key: Key,
    observer: &mut dyn Observer<Regressor>,
) -> Result<Regressor> {
    let settings = Supervision { finetuning: *settings, smoothing: 0.0, averaged_share: 0.0 };
    let data = (rows, Targets::Numbers(labels), &[][..]);
    supervise(&start.clone().into(), data, &settings, key, observer, |it| it.regressor())
}
