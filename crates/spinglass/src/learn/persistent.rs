//! Persistent contrastive divergence as Tieleman (2008) gave it: bits, and plain gradient steps.
//!
//! With no optimiser's state, the gradient is added straight to the weights, and the two phases
//! share their products. A step therefore passes over the weights only three times.

use candle_core::Tensor;
use serde::Deserialize;

use super::{Learner, Progress, Schedule, Stage};
use crate::error::require;
use crate::kernel::{Activate, ColumnSums, Combine, Kernel, Product, assign, zeros};
use crate::model::NamedTensors;
use crate::rows::Batch;
use crate::units::{Kind, Units};
use crate::{Key, Precision, Result, streams};

/// An RBM of Bernoulli units, with the chains that train it.
#[derive(Clone, Debug)]
pub struct PlainRbm {
    /// `[visible, hidden]`, so that zeros in the data cost nothing.
    pub weight: Tensor,
    /// `[visible]`.
    pub visible_bias: Tensor,
    /// `[hidden]`.
    pub hidden_bias: Tensor,
    /// The hidden states of each chain, as `[chains, hidden]`.
    pub chains: Tensor,
}

/// The settings of [`Persistent`].
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub struct Persistence {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// The mean learning rate.
    pub rate: f32,
    /// The share of the steps, at the end, over which the rate falls to 0 and the noise with it.
    pub cooling: f32,
}

impl Persistence {
    fn rate_at(&self, progress: &Progress) -> f32 {
        let steps = self.epochs as f64 * progress.steps_per_epoch as f64;
        let left = 1.0 - (progress.step as f64 + 0.5) / steps;
        let peak = self.rate / (1.0 - self.cooling / 2.0);
        peak * (left as f32 / self.cooling).min(1.0)
    }
}

/// Trains a [`PlainRbm`].
pub struct Persistent {
    settings: Persistence,
    rbm: PlainRbm,
    units: [Units; 2],
    visible_means: Tensor,
    /// This and the next two have a row for each chain, and then one for each row of a batch.
    visible: Tensor,
    hidden_means: Tensor,
    /// Those means, times each row's signed share of the step.
    hidden_steps: Tensor,
}

impl Persistent {
    /// Starts from a copy of `rbm`.
    pub fn new(rbm: &PlainRbm, settings: Persistence) -> Result<Self> {
        let ((visible, hidden), chains) = (rbm.weight.dims2()?, rbm.chains.dim(0)?);
        require!(
            rbm.visible_bias.dims() == [visible]
                && rbm.hidden_bias.dims() == [hidden]
                && rbm.chains.dims() == [chains, hidden]
                && visible * hidden * chains > 0,
            "the weights, the biases and the chains must have matching sizes, none of them 0"
        );
        require!((0.0..=1.0).contains(&settings.cooling), "the cooling must be from 0 to 1");
        let buffer = |rows, columns| zeros((rows, columns), rbm.weight.device());
        let stacked = chains + settings.batch_size;
        Ok(Self {
            settings,
            rbm: rbm.copy()?,
            units: [visible, hidden].map(|count| Units::new(Kind::Bernoulli, count)),
            visible_means: buffer(chains, visible)?,
            visible: buffer(stacked, visible)?,
            hidden_means: buffer(stacked, hidden)?,
            hidden_steps: buffer(stacked, hidden)?,
        })
    }
}

impl Learner for Persistent {
    type Model = PlainRbm;

    fn schedule(&self) -> Schedule {
        let Persistence { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Training, epochs, batch_size }
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        streams! { enum Side { Visible = 0, Hidden = 1 } }
        let PlainRbm { weight, visible_bias, hidden_bias, chains } = &self.rbm;
        let (count, rows) = (chains.dim(0)?, batch.numbers.len());
        let both = |buffer: &Tensor| buffer.narrow(0, 0, count + rows);
        let (visible, means) = (&both(&self.visible)?, &both(&self.hidden_means)?);
        let (steps, precision) = (&both(&self.hidden_steps)?, Precision::Auto);

        let (values, bias, units) = (&self.visible_means, visible_bias, &self.units[0]);
        Product::new(values, chains, &weight.t()?, precision).run()?;
        let draw = Some((&visible.narrow(0, 0, count)?, key.fold(Side::Visible)));
        Activate { values, bias, units, draw, centre: None }.run()?;
        assign(&visible.narrow(0, count, rows)?, &batch.values)?;
        Product::new(means, visible, weight, precision).run()?;

        let rate = self.settings.rate_at(progress);
        let negative = (0, count, -rate, Some((chains, key.fold(Side::Hidden))));
        for (first, len, rate, draw) in [negative, (count, rows, rate, None)] {
            let (part, scale) = (|all: &Tensor| all.narrow(0, first, len), rate / len as f32);
            let (values, bias, units) = (&part(means)?, hidden_bias, &self.units[1]);
            Activate { values, bias, units, draw, centre: None }.run()?;
            Combine { out: &part(steps)?, keep: 0.0, scale, values }.run()?;
            ColumnSums { out: visible_bias, keep: 1.0, scale, values: &part(visible)? }.run()?;
        }
        ColumnSums { out: hidden_bias, keep: 1.0, scale: 1.0, values: steps }.run()?;
        Product { keep: 1.0, ..Product::new(weight, &visible.t()?, steps, precision) }.run()
    }

    fn state(&self) -> NamedTensors {
        let PlainRbm { weight, visible_bias, hidden_bias, chains } = self.rbm.clone();
        let names = ["weight", "visible_bias", "hidden_bias", "chains"].map(String::from);
        names.into_iter().zip([weight, visible_bias, hidden_bias, chains]).collect()
    }

    fn model(&self) -> Result<PlainRbm> {
        self.rbm.copy()
    }
}

impl PlainRbm {
    fn copy(&self) -> Result<Self> {
        Ok(Self {
            weight: self.weight.force_contiguous()?,
            visible_bias: self.visible_bias.force_contiguous()?,
            hidden_bias: self.hidden_bias.force_contiguous()?,
            chains: self.chains.force_contiguous()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cooling_ends_near_zero_and_keeps_the_mean_rate() {
        for cooling in [0.0, 0.1, 1.0] {
            let settings = Persistence { epochs: 10, batch_size: 1, rate: 0.5, cooling };
            let at =
                |step| Progress { stage: Stage::Training, step, steps_per_epoch: 100, epochs: 10 };
            let rates = Vec::from_iter((0..1000).map(|step| settings.rate_at(&at(step))));
            assert!((rates.iter().sum::<f32>() - 500.0).abs() < 0.01, "{cooling}");
            assert_eq!(rates[999] < 0.005, cooling > 0.0);
        }
    }
}
