//! Contrastive divergence, which learns good features quickly and a poor density.

use serde::{Deserialize, Serialize};

use super::cd_chain::{CdChain, Reconstruction};
use super::rbm_gradient::{Phase, RbmGradient};
use super::{Learner, Progress, Schedule, Stage};
use crate::error::require;
use crate::kernel::{ColumnSums, Combine, Kernel, Product, Rounding};
use crate::model::{NamedTensors, Rbm};
use crate::optim::{Momentum, Parts};
use crate::rows::Batch;
use crate::{Key, Label, Precision, Result, streams};

/// The settings of CD-k. The default is the 2006 paper's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// The learning rate.
    pub rate: f32,
    /// The L2 penalty on weights.
    pub weight_cost: f32,
    /// Epochs at momentum 0.5, before 0.9.
    pub low_momentum_epochs: usize,
    /// k: the passes down and up again.
    pub steps: usize,
    /// Whether those passes give means or states.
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
    chain: CdChain,
}

impl Contrastive {
    /// Starts from a copy of `rbm`.
    pub fn new(rbm: &Rbm, settings: Divergence) -> Result<Self> {
        require!(settings.steps > 0, "contrastive divergence needs at least one step");
        let learning = RbmGradient::new(rbm)?;
        Ok(Self {
            settings,
            momentum: Momentum::new(&learning.parameters)?,
            learning,
            chain: CdChain::new(rbm, settings.batch_size)?,
        })
    }
}

impl Learner for Contrastive {
    type Model = Rbm;

    fn schedule(&self) -> Schedule {
        let Divergence { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Training, epochs, batch_size }
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        let Divergence { rate, weight_cost, low_momentum_epochs, steps, precision, .. } =
            self.settings;
        streams! { enum Stream { FirstHidden = 0, Steps = 1 } }
        streams! { enum Side { Visible = 0, Hidden = 1 } }
        let keys = (0..steps).map(|step| {
            [Side::Visible, Side::Hidden].map(|side| key.fold(Stream::Steps.nth(step)).fold(side))
        });
        let (RbmGradient { parameters, rbm, gradient }, rows) =
            (&self.learning, batch.numbers.len());
        let (chain, first) = (self.chain.first_rows(rows)?, key.fold(Stream::FirstHidden));
        let [of_weights, of_gradient] = match Rounding::can_be_coarse([&rbm.visible, &rbm.hidden]) {
            true => [Rounding::CoarseWith(&parameters.rounded[0]), Rounding::Coarse],
            false => [Rounding::Fine; 2],
        };
        let (keys, reconstruction) = (&Vec::from_iter(keys), self.settings.reconstruction);
        chain.run(rbm, &batch.values, first, keys, reconstruction, (precision, of_weights))?;

        // With the data negated, sums over both phases are the model's less the data's.
        let (Phase { visible, hidden }, scale) = (chain.both_phases(), 1.0 / rows as f32);
        let Parts { weights, biases } = gradient;
        Combine {
            out: &visible.narrow(0, 0, rows)?,
            keep: 0.0,
            scale: -1.0,
            values: &batch.values,
        }
        .run()?;
        ColumnSums { out: &biases[0], keep: 0.0, scale, values: visible }.run()?;
        for (first, keep, scale) in [(0, 0.0, -scale), (rows, 1.0, scale)] {
            ColumnSums { out: &biases[1], keep, scale, values: &hidden.narrow(0, first, rows)? }
                .run()?;
        }
        let left = &visible.t()?;
        let product = Product {
            scale,
            rounding: of_gradient,
            ..Product::new(&weights[0], left, hidden, precision)
        };
        let momentum = if progress.epoch() < low_momentum_epochs { 0.5 } else { 0.9 };
        self.momentum.step(parameters, product, rate, momentum, weight_cost)
    }

    fn state(&self) -> NamedTensors {
        [self.learning.parameters.state(), self.momentum.state()].concat()
    }

    fn model(&self) -> Result<Rbm> {
        self.learning.model()
    }
}
