//! What every network's training shares: its settings, and a step downhill on some targets.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::backprop::Backprop;
use super::noise::{Disturbance, Jitter, Noise};
use super::{Progress, Schedule, Stage, budget};
use crate::kernel::{Total, zeros};
use crate::model::{NamedTensors, Network};
use crate::optim::{Adamw, ConjugateGradient, Soap, rate_share};
use crate::rows::{Batches, Rows, shuffled_visits, smoothed_means, visits_per_epoch};
use crate::units::{Kind, Units};
use crate::{Key, Precision, Result};

/// Rows from which each layer's centre is estimated.
const CENTRING_ROWS: usize = 2000;
/// Rotating longer sides doubles the time of a step, and gains next to nothing.
const LONGEST_ROTATED: usize = 512;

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
    /// The same, in the eigenbasis of each weight matrix's gradients. A step costs more and does more.
    Soap {
        /// The highest learning rate.
        rate: f32,
        /// Weights shrink by rate × decay in a step.
        decay: f32,
        /// A side of a matrix that is longer than this is not rotated.
        longest: usize,
    },
    /// Polak-Ribière conjugate gradients, restarted on each batch and always in f32.
    ConjugateGradient {
        /// On each batch.
        line_searches: usize,
    },
}

impl Optimizer {
    /// AdamW, as it suits an autoencoder on these units.
    pub fn adamw(visible: &Units) -> Self {
        Self::Adamw { rate: 0.004 * gentleness(visible), decay: 0.05 }
    }

    /// SOAP, likewise.
    pub fn soap(visible: &Units) -> Self {
        Self::Soap { rate: 0.01 * gentleness(visible), decay: 0.1, longest: LONGEST_ROTATED }
    }
}

/// Inputs that add up to more need a lower rate.
fn gentleness(visible: &Units) -> f32 {
    match visible.document_length() {
        Some(_) => 0.5,
        None if visible.has(Kind::Gaussian) && visible.columns() > 250 => 0.25,
        None => 1.0,
    }
}

/// The settings of a network's training by backpropagation.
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
    /// What disturbs the net while it learns.
    pub noise: Noise,
    /// Of the matrix products.
    pub precision: Precision,
}

impl Finetuning {
    /// The 2006 paper's settings.
    pub fn paper() -> Self {
        Self {
            epochs: 200,
            batch_size: 1000,
            optimizer: Optimizer::ConjugateGradient { line_searches: 3 },
            centred: false,
            noise: Noise::default(),
            precision: Precision::F32,
        }
    }

    /// Settings for an autoencoder on data of this size and kind.
    pub fn suited_to(rows: usize, visible: &Units) -> Self {
        let batch_size = budget::batch_size(rows, 16..=250);
        // A document is a small sample of its topic's words, which a net soon learns by heart.
        let (steps, dropout) =
            if visible.document_length().is_some() { (1500, 0.3) } else { (4000, 0.0) };
        Self {
            epochs: budget::epochs(steps, rows, batch_size, 3..=1000),
            batch_size,
            optimizer: Optimizer::adamw(visible),
            centred: true,
            noise: Noise { dropout: [dropout, 0.0], ..Noise::default() },
            precision: Precision::Auto,
        }
    }

    /// A long run of SOAP, for an autoencoder that is worth the wait.
    pub fn best(rows: usize, visible: &Units) -> Self {
        let (suited, batch_size) =
            (Self::suited_to(rows, visible), budget::batch_size(rows, 16..=500));
        let steps = if visible.document_length().is_some() { 1000 } else { 9000 };
        Self {
            epochs: budget::epochs(steps, rows, batch_size, 5..=1000),
            batch_size,
            optimizer: Optimizer::Soap {
                rate: 0.01 * gentleness(visible),
                decay: 0.2,
                longest: LONGEST_ROTATED,
            },
            noise: Noise { hiss: 0.2, ..suited.noise },
            ..suited
        }
    }

    /// With jitter, which does the work of the hiss and of most of the weight decay.
    pub fn jittered(mut self, jitter: Jitter) -> Self {
        if let Optimizer::Soap { rate, decay, .. } = &mut self.optimizer {
            (*rate, *decay) = (2.0 * *rate, 0.05);
        }
        Self { noise: Noise { hiss: 0.0, jitter: Some(jitter), ..self.noise }, ..self }
    }
}

pub struct Tuner {
    /// Of each column of the rows.
    pub means: Tensor,
    settings: Finetuning,
    backprop: Backprop,
    descent: Descent,
}

enum Descent {
    Adamw(Adamw, [f32; 2]),
    Soap(Box<Soap>, [f32; 2]),
    Conjugate { conjugate: ConjugateGradient, line_searches: usize, losses: Tensor },
}

impl Tuner {
    pub fn new(start: &Network, rows: &dyn Rows, settings: &Finetuning, key: Key) -> Result<Self> {
        let visits = visits_per_epoch(rows);
        let batch_size = match settings.optimizer {
            // Line searches on a last batch of a few rows would undo the epoch, so batches are even.
            Optimizer::ConjugateGradient { .. } => {
                visits.div_ceil(visits.div_ceil(settings.batch_size.max(1)).max(1))
            }
            _ => settings.batch_size.min(visits),
        };
        let means = smoothed_means(rows, 1e-3)?;
        let disturbance = Disturbance::new(settings.noise, rows, &means)?;
        let typical = Batches::new(rows, shuffled_visits(rows, key), CENTRING_ROWS)?.get(0)?.values;
        let typical = settings.centred.then_some(&typical);
        let backprop = Backprop::new(start, typical, batch_size, disturbance)?;
        let (parameters, outputs) =
            (&backprop.parameters, start.layers[start.layers.len() - 1].units.columns());
        let descent = match settings.optimizer {
            Optimizer::Adamw { rate, decay } => {
                Descent::Adamw(Adamw::new(parameters)?, [rate, decay])
            }
            Optimizer::Soap { rate, decay, longest } => {
                Descent::Soap(Box::new(Soap::new(parameters, longest)?), [rate, decay])
            }
            Optimizer::ConjugateGradient { line_searches } => Descent::Conjugate {
                conjugate: ConjugateGradient::new(parameters)?,
                line_searches,
                losses: zeros((batch_size, outputs), rows.device())?,
            },
        };
        Ok(Self { means, settings: Finetuning { batch_size, ..*settings }, backprop, descent })
    }

    pub fn schedule(&self) -> Schedule {
        let Finetuning { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Finetuning, epochs, batch_size }
    }

    /// With no `targets`, the rows are their own.
    pub fn step(
        &self,
        rows: &Tensor,
        targets: Option<&Tensor>,
        at: &Progress,
        key: Key,
    ) -> Result<()> {
        let jitter = self.settings.noise.jitter;
        let moved = jitter.map(|it| it.apply(rows, key.fold(0).fold(3))).transpose()?;
        let rows = moved.as_ref().unwrap_or(rows);
        let targets = targets.unwrap_or(rows);
        let (parameters, precision) = (&self.backprop.parameters, self.settings.precision);
        let share = rate_share(at.step, at.steps());
        match &self.descent {
            Descent::Adamw(adamw, [rate, decay]) => {
                self.backprop.differentiate(rows, targets, None, key, precision)?;
                adamw.step(parameters, at.step, rate * share, *decay)
            }
            Descent::Soap(soap, [rate, decay]) => {
                self.backprop.differentiate(rows, targets, None, key, precision)?;
                soap.step(parameters, at.step, [rate * share, *decay], precision)
            }
            Descent::Conjugate { conjugate, line_searches, losses } => {
                let (len, losses) = (rows.dim(0)?, losses.narrow(0, 0, rows.dim(0)?)?);
                conjugate.minimise(parameters, *line_searches, || {
                    self.backprop.differentiate(
                        rows,
                        targets,
                        Some(&losses),
                        key,
                        Precision::F32,
                    )?;
                    Ok(Total::sum(&losses)? / len as f64)
                })
            }
        }
    }

    pub fn state(&self) -> NamedTensors {
        let of_descent = match &self.descent {
            Descent::Adamw(adamw, _) => adamw.state(),
            Descent::Soap(soap, _) => soap.state(),
            Descent::Conjugate { .. } => Vec::new(),
        };
        [self.backprop.state(), of_descent].concat()
    }

    pub fn network(&self) -> Result<Network> {
        self.backprop.network()
    }
}
