//! Choosing the prior on held-out rows.

use candle_core::Tensor;

use crate::Result;
use crate::kernel::{Prior, ops};

/// The ratio between the costs that are tried, and the most steps that are taken by it.
const RATIO: f32 = 3.0;
const MOST_STEPS: usize = 6;
/// A prior is left for another only if the held-out rows gain this many nats in all.
const LEAST_GAIN: f64 = 1.0;
/// A weaker one must also gain this share of their loss, since its couplings are noisier.
const LEAST_SHARE: f64 = 0.005;

/// Fits values under a prior, and gives the held-out rows' summed loss.
type Fit<'a> = &'a mut dyn FnMut(Prior, &Tensor) -> Result<f64>;

/// The best so far.
pub struct Search {
    pub prior: Prior,
    pub values: Tensor,
    pub least: f64,
}

impl Search {
    pub const MOST_TRIALS: usize = 2 * MOST_STEPS + 2;

    /// Finds the best ridge, and then whether a stronger one that spares strong couplings is better.
    pub fn run(&mut self, fit: Fit) -> Result<()> {
        if !self.walk(RATIO, fit)? {
            self.walk(RATIO.recip(), fit)?;
        }
        let sparse = Prior { cost: self.prior.cost * RATIO * RATIO, is_sparse: true, ..self.prior };
        if self.adopts(sparse, fit)? {
            self.walk(RATIO, fit)?;
        }
        Ok(())
    }

    /// Multiplies the cost for as long as that helps, and tells whether it ever did.
    fn walk(&mut self, ratio: f32, fit: Fit) -> Result<bool> {
        let mut steps = 0;
        while steps < MOST_STEPS
            && self.adopts(Prior { cost: self.prior.cost * ratio, ..self.prior }, fit)?
        {
            steps += 1;
        }
        Ok(steps > 0)
    }

    fn adopts(&mut self, prior: Prior, fit: Fit) -> Result<bool> {
        let values = ops::copy(&self.values)?;
        let loss = fit(prior, &values)?;
        let margin = if prior.cost < self.prior.cost { LEAST_SHARE * self.least } else { 0.0 };
        let is_better = loss < self.least - LEAST_GAIN.max(margin);
        if is_better {
            *self = Self { prior, values, least: loss };
        }
        Ok(is_better)
    }
}
