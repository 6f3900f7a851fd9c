//! Fine-tuning: the unrolled net learns to reconstruct its rows.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::backprop::Backprop;
use super::{Learner, Observer, Progress, Schedule, Stage, budget, fit};
use crate::error::require;
use crate::kernel::{Total, zeros};
use crate::model::{Autoencoder, NamedTensors, Network};
use crate::optim::{Adamw, ConjugateGradient, rate_share};
use crate::rows::{Batch, Batches, Rows, shuffled_visits, visits_per_epoch};
use crate::units::{Kind, Units};
use crate::{Key, Precision, Result};

/// Rows from which each layer's centre is estimated.
const CENTRING_ROWS: usize = 2000;

/// How a network goes downhill.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Optimizer {
    /// One step on each batch. The rate warms up, and falls to zero over the last 70% of the run.
    Adamw {
        /// The highest learning rate.
        rate: f32,
        /// Weights shrink by rate × decay in a step.
        decay: f32,
    },
    /// Polak-Ribière conjugate gradients, restarted on each batch and always in f32.
    ConjugateGradient {
        /// On each batch.
        line_searches: usize,
    },
}

/// The settings of an autoencoder's fine-tuning.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finetuning {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// What a step does.
    pub optimizer: Optimizer,
    /// Whether each layer learns from its input less that input's mean, which is faster.
    pub centred: bool,
    /// Of the matrix products.
    pub precision: Precision,
}

impl Finetuning {
    /// The 2006 paper's settings.
    pub fn paper() -> Self {
        let optimizer = Optimizer::ConjugateGradient { line_searches: 3 };
        Self { epochs: 200, batch_size: 1000, optimizer, centred: false, precision: Precision::F32 }
    }

    /// Settings for data of this size and kind.
    pub fn suited_to(rows: usize, visible: &Units) -> Self {
        let batch_size = budget::batch_size(rows, 16..=250);
        let wide_measurements = visible.has(Kind::Gaussian) && visible.columns() > 250;
        Self {
            epochs: budget::epochs(4000, rows, batch_size, 3..=1000),
            batch_size,
            optimizer: Optimizer::Adamw {
                rate: if wide_measurements { 0.001 } else { 0.004 },
                decay: 0.05,
            },
            centred: true,
            precision: Precision::Auto,
        }
    }
}

/// Trains a copy of `start` on the reconstruction loss of its visible units.
pub fn finetune(
    start: &Autoencoder,
    rows: &dyn Rows,
    settings: &Finetuning,
    key: Key,
    observer: &mut dyn Observer<Autoencoder>,
) -> Result<Autoencoder> {
    let mut learner = Finetuner::new(start, rows, settings, key.fold(0))?;
    fit(&mut learner, rows, key.fold(1), observer)?;
    learner.model()
}

struct Finetuner {
    settings: Finetuning,
    encoder_layers: usize,
    backprop: Backprop,
    descent: Descent,
}

enum Descent {
    Adamw { adamw: Adamw, rate: f32, decay: f32 },
    Conjugate { conjugate: ConjugateGradient, line_searches: usize, losses: Tensor },
}

impl Finetuner {
    fn new(start: &Autoencoder, rows: &dyn Rows, settings: &Finetuning, key: Key) -> Result<Self> {
        let network =
            Network { layers: [&start.encoder.layers[..], &start.decoder.layers].concat() };
        let suits = network.layers.last().is_some_and(|output| output.units == *rows.units());
        require!(!rows.has_blanks(), "fine-tuning needs rows with no blanks");
        require!(suits, "the autoencoder's output does not have the units of the rows");
        let visits = visits_per_epoch(rows);
        let batch_size = match settings.optimizer {
            // Line searches on a last batch of a few rows would undo the epoch, so batches are even.
            Optimizer::ConjugateGradient { .. } => {
                visits.div_ceil(visits.div_ceil(settings.batch_size.max(1)).max(1))
            }
            Optimizer::Adamw { .. } => settings.batch_size.min(visits),
        };
        let settings = Finetuning { batch_size, ..*settings };
        let typical = Batches::new(rows, shuffled_visits(rows, key), CENTRING_ROWS)?.get(0)?.values;
        let backprop =
            Backprop::new(&network, settings.centred.then_some(&typical), settings.batch_size)?;
        let descent = match settings.optimizer {
            Optimizer::Adamw { rate, decay } => {
                Descent::Adamw { adamw: Adamw::new(&backprop.parameters)?, rate, decay }
            }
            Optimizer::ConjugateGradient { line_searches } => Descent::Conjugate {
                conjugate: ConjugateGradient::new(&backprop.parameters)?,
                line_searches,
                losses: zeros((settings.batch_size, rows.units().columns()), rows.device())?,
            },
        };
        Ok(Self { settings, encoder_layers: start.encoder.layers.len(), backprop, descent })
    }
}

impl Learner for Finetuner {
    type Model = Autoencoder;

    fn schedule(&self) -> Schedule {
        let Finetuning { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Finetuning, epochs, batch_size }
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, _: Key) -> Result<()> {
        let (rows, parameters) = (&batch.values, &self.backprop.parameters);
        match &self.descent {
            Descent::Adamw { adamw, rate, decay } => {
                self.backprop.differentiate(rows, rows, None, self.settings.precision)?;
                adamw.step(
                    parameters,
                    progress.step,
                    rate * rate_share(progress.step, progress.steps()),
                    *decay,
                )
            }
            Descent::Conjugate { conjugate, line_searches, losses } => {
                let losses = losses.narrow(0, 0, batch.numbers.len())?;
                conjugate.minimise(parameters, *line_searches, || {
                    self.backprop.differentiate(rows, rows, Some(&losses), Precision::F32)?;
                    Ok(Total::sum(&losses)? / batch.numbers.len() as f64)
                })
            }
        }
    }

    fn state(&self) -> NamedTensors {
        match &self.descent {
            Descent::Adamw { adamw, .. } => [self.backprop.state(), adamw.state()].concat(),
            Descent::Conjugate { .. } => self.backprop.state(),
        }
    }

    fn model(&self) -> Result<Autoencoder> {
        let mut encoder = self.backprop.network()?;
        let decoder = Network { layers: encoder.layers.split_off(self.encoder_layers) };
        Ok(Autoencoder { encoder, decoder })
    }
}
