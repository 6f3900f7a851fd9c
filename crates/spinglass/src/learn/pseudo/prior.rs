//! Choosing the prior on held-out rows.

use std::iter::successors;

use candle_core::Tensor;

use crate::Result;
use crate::kernel::{Prior, ops};
use crate::learn::{Verdict, search};

/// The ratio between the costs that are tried, and the most steps that are taken by it.
const RATIO: f32 = 3.0;
const MOST_STEPS: usize = 6;
/// A prior is left for another only if the held-out rows gain this many nats in all.
const LEAST_GAIN: f64 = 1.0;
/// A weaker one must also gain this share of their loss, since its couplings are noisier.
const LEAST_SHARE: f64 = 0.005;

/// A fit under one prior.
pub struct Trial {
    pub prior: Prior,
    pub values: Tensor,
    /// Summed over the held-out rows.
    pub loss: f64,
}

impl Trial {
    pub const MOST: usize = 2 * MOST_STEPS + 2;

    /// Finds the best ridge, and then whether a stronger one that spares strong couplings is better.
    /// `fit` improves some values under a prior, and gives their loss.
    pub fn improve(&mut self, mut fit: impl FnMut(Prior, &Tensor) -> Result<f64>) -> Result<()> {
        let mut walk = |best: &mut Self, first: Prior, ratio: f32| {
            let priors = successors(Some(first), |prior| Some(scaled(*prior, ratio)));
            let trial = |prior, best: &Self| -> Result<Self> {
                let values = ops::copy(&best.values)?;
                Ok(Self { prior, loss: fit(prior, &values)?, values })
            };
            search(best, priors.take(MOST_STEPS), trial, Self::beside)
        };
        if !walk(self, scaled(self.prior, RATIO), RATIO)? {
            walk(self, scaled(self.prior, RATIO.recip()), RATIO.recip())?;
        }
        walk(self, Prior { is_sparse: true, ..scaled(self.prior, RATIO * RATIO) }, RATIO)?;
        Ok(())
    }

    fn beside(&self, best: &Self) -> Verdict {
        let margin = if self.prior.cost < best.prior.cost { LEAST_SHARE * best.loss } else { 0.0 };
        let is_better = self.loss < best.loss - LEAST_GAIN.max(margin);
        if is_better { Verdict::Better } else { Verdict::Worse }
    }
}

fn scaled(prior: Prior, ratio: f32) -> Prior {
    Prior { cost: prior.cost * ratio, ..prior }
}
