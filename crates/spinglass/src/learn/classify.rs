//! A pretrained stack with a softmax on top learns the classes of its rows.

use candle_core::{DType, Tensor};
use serde::{Deserialize, Serialize};

use super::network_trainer::NetworkTrainer;
use super::{Finetuning, Learner, Noise, Observer, Optimizer, Progress, Schedule, budget, fit};
use crate::error::require;
use crate::kernel::ops;
use crate::model::{Classifier, NamedTensors, Network};
use crate::rows::{Batch, Rows};
use crate::units::Units;
use crate::{Key, Result, streams};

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

    /// The same for a table of numbers. Its classes may part along narrow differences between
    /// correlated columns, which SOAP finds soonest and noise would blur.
    pub fn for_numbers(rows: usize, visible: &Units) -> Self {
        let (suited, steps) = (Self::suited_to(rows, visible).finetuning, 800 + 15 * rows.isqrt());
        // A handful of labels leaves the boundaries loose, and noise then centres them.
        let scarcity = 1.0 / (1.0 + (rows as f32 / 50.0).powi(2));
        let finetuning = Finetuning {
            epochs: budget::epochs(steps, rows, suited.batch_size, 3..=200),
            optimizer: Optimizer::soap(visible).decaying_by(0.06),
            noise: Noise { dropout: [suited.noise.dropout[0], 0.1 * scarcity], ..suited.noise },
            ..suited
        };
        Self { finetuning, smoothing: 0.02 + 0.08 * scarcity }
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
    streams! { enum Stream { Start = 0, Training = 1 } }
    let count = start.head.units.columns();
    require!(
        classes.len() == rows.len() && classes.iter().all(|&class| (class as usize) < count),
        "each row needs a class below {count}"
    );
    let layers = start.encoder.layers.iter().chain([&start.head]).cloned().collect();
    let mut learner = ClassifierLearner {
        trainer: NetworkTrainer::new(
            &Network { layers },
            rows,
            &settings.finetuning,
            key.fold(Stream::Start),
        )?,
        classes: Tensor::new(classes, rows.device())?.to_dtype(DType::F32)?,
        choices: Tensor::arange(0, count as u32, rows.device())?.to_dtype(DType::F32)?,
        smoothing: settings.smoothing.into(),
    };
    fit(&mut learner, rows, key.fold(Stream::Training), observer)?;
    learner.model()
}

struct ClassifierLearner {
    trainer: NetworkTrainer,
    classes: Tensor,
    /// Each class's number.
    choices: Tensor,
    smoothing: f64,
}

impl Learner for ClassifierLearner {
    type Model = Classifier;

    fn schedule(&self) -> Schedule {
        self.trainer.schedule()
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        let classes = ops::select_rows(&self.classes, &batch.device_numbers)?;
        let one_hot = ops::equal(&classes.unsqueeze(1)?, &self.choices)?;
        let share = self.smoothing / self.choices.elem_count() as f64;
        self.trainer.step(
            &batch.values,
            Some(&ops::affine(&one_hot, 1.0 - self.smoothing, share)?),
            progress,
            key,
        )
    }

    fn state(&self) -> NamedTensors {
        self.trainer.state()
    }

    fn model(&self) -> Result<Classifier> {
        let mut encoder = self.trainer.network()?;
        let head = encoder.layers.remove(encoder.layers.len() - 1);
        Ok(Classifier { encoder, head, means: self.trainer.means.clone() })
    }
}
