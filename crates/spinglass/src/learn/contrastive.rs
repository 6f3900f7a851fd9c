//! Contrastive divergence, which learns good features quickly and a poor density.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::rbm_gradient::{Phase, RbmGradient};
use super::{Learner, Progress, Schedule, Stage};
use crate::error::require;
use crate::kernel::zeros;
use crate::model::{NamedTensors, Rbm};
use crate::optim::Momentum;
use crate::rows::Batch;
use crate::{Key, Precision, Result};

/// What stands for the model's side of the gradient.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reconstruction {
    /// The reconstruction's means, and the hidden means that they give.
    Mean,
    /// Drawn states of both.
    Sample,
}

/// The settings of CD-k. The default is the 2006 paper's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// The learning rate.
    pub rate: f32,
    /// The pull of each weight toward zero.
    pub weight_cost: f32,
    /// Epochs at momentum 0.5, before 0.9.
    #[serde(rename = "gentle_epochs")]
    pub low_momentum_epochs: usize,
    /// k: the passes down and up again.
    pub steps: usize,
    /// Whether those passes give means or states.
    #[serde(rename = "confabulation")]
    pub reconstruction: Reconstruction,
    /// Of the matrix products.
    pub precision: Precision,
}

impl Default for Divergence {
    fn default() -> Self {
        Self {
            epochs: 50,
            batch_size: 100,
            rate: 0.1,
            weight_cost: 0.0002,
            low_momentum_epochs: 5,
            steps: 1,
            reconstruction: Reconstruction::Mean,
            precision: Precision::Auto,
        }
    }
}

/// Trains one RBM by CD-k.
pub struct Contrastive {
    settings: Divergence,
    learning: RbmGradient,
    momentum: Momentum,
    /// The data's hidden means, and the chain's hidden means and states.
    hidden: [Tensor; 3],
    /// The chain's visible means and states.
    visible: [Tensor; 2],
}

impl Contrastive {
    /// Starts from a copy of `rbm`.
    pub fn new(rbm: &Rbm, settings: Divergence) -> Result<Self> {
        require!(settings.steps > 0, "contrastive divergence needs at least one step");
        let learning = RbmGradient::new(rbm)?;
        let buffer = |columns| zeros((settings.batch_size, columns), rbm.weight.device());
        let (hidden, visible) = rbm.weight.dims2()?;
        Ok(Self {
            settings,
            momentum: Momentum::new(&learning.parameters)?,
            learning,
            hidden: [buffer(hidden)?, buffer(hidden)?, buffer(hidden)?],
            visible: [buffer(visible)?, buffer(visible)?],
        })
    }
}

impl Learner for Contrastive {
    type Model = Rbm;

    fn schedule(&self) -> Schedule {
        let Divergence { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Training, epochs, batch_size }
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        let Divergence { rate, weight_cost, low_momentum_epochs, steps, precision, .. } =
            self.settings;
        let sampled = self.settings.reconstruction == Reconstruction::Sample;
        let part = |buffer: &Tensor| buffer.narrow(0, 0, batch.numbers.len());
        let [data_means, h_means, h_states] = self.hidden.each_ref().map(part);
        let [v_means, v_states] = self.visible.each_ref().map(part);
        let (data_means, h_means, h_states) = (&data_means?, &h_means?, &h_states?);
        let (v_means, v_states) = (&v_means?, &v_states?);
        let (v, h) = if sampled { (v_states, h_states) } else { (v_means, h_means) };

        let (up, down) = (self.learning.rbm.upward(), self.learning.rbm.downward()?);
        up.write_means(&batch.values, data_means, Some((h_states, key.fold(0))), precision)?;
        for sweep in 1..=steps {
            let key = key.fold(sweep as u64);
            down.write_means(
                h_states,
                v_means,
                sampled.then_some((v_states, key.fold(0))),
                precision,
            )?;
            let draw = (sampled || sweep < steps).then_some((h_states, key.fold(1)));
            up.write_means(v, h_means, draw, precision)?;
        }

        let data = Phase { visible: &batch.values, hidden: data_means };
        self.learning.contrast(data, Phase { visible: v, hidden: h }, precision)?;
        let momentum = if progress.epoch() < low_momentum_epochs { 0.5 } else { 0.9 };
        self.momentum.step(&self.learning.parameters, rate, momentum, weight_cost)
    }

    fn state(&self) -> NamedTensors {
        [
            vec![("parameters".into(), self.learning.parameters.values.clone())],
            self.momentum.state(),
        ]
        .concat()
    }

    fn model(&self) -> Result<Rbm> {
        self.learning.model()
    }
}
