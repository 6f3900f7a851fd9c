//! A pretrained stack with a linear unit on top learns a number for each of its rows.

use candle_core::Tensor;

use super::network_trainer::NetworkTrainer;
use super::{Finetuning, Learner, Observer, Optimizer, Progress, Schedule, budget, fit};
use crate::error::require;
use crate::kernel::ops;
use crate::model::{NamedTensors, Network, Regressor};
use crate::rows::{Batch, Rows, weighted_mean};
use crate::units::Units;
use crate::{Key, Result, streams};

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
    streams! { enum Stream { Start = 0, Training = 1 } }
    require!(
        labels.len() == rows.len() && labels.iter().all(|label| label.is_finite()),
        "each row needs a finite number as its label"
    );
    let mean = weighted_mean(rows, labels);
    let squares = Vec::from_iter(labels.iter().map(|label| (label - mean).powi(2)));
    let std_dev =
        Some(weighted_mean(rows, &squares).sqrt()).filter(|it| it.is_normal()).unwrap_or(1.0);
    let Regressor { encoder, head, .. } =
        start.clone().rescaled(1.0, -mean)?.rescaled(1.0 / std_dev, 0.0)?;
    let network = Network { layers: encoder.layers.into_iter().chain([head]).collect() };
    let targets = labels.iter().map(|label| ((label - mean) / std_dev) as f32);
    let mut learner = RegressorLearner {
        trainer: NetworkTrainer::new(&network, rows, settings, key.fold(Stream::Start))?,
        targets: Tensor::from_iter(targets, rows.device())?.unsqueeze(1)?,
        mean,
        std_dev,
    };
    fit(&mut learner, rows, key.fold(Stream::Training), observer)?;
    learner.model()
}

struct RegressorLearner {
    trainer: NetworkTrainer,
    /// The labels, less their mean and over their standard deviation.
    targets: Tensor,
    mean: f64,
    std_dev: f64,
}

impl Learner for RegressorLearner {
    type Model = Regressor;

    fn schedule(&self) -> Schedule {
        self.trainer.schedule()
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        let targets = ops::select_rows(&self.targets, &batch.device_numbers)?;
        self.trainer.step(&batch.values, Some(&targets), progress, key)
    }

    fn state(&self) -> NamedTensors {
        self.trainer.state()
    }

    fn model(&self) -> Result<Regressor> {
        let mut encoder = self.trainer.network()?;
        let head = encoder.layers.remove(encoder.layers.len() - 1);
        Regressor { encoder, head, means: self.trainer.means.clone() }
            .rescaled(self.std_dev, self.mean)
    }
}
