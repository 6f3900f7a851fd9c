//! Ways to go downhill, over all of a model's parameters as one vector.

mod adamw;
mod basis;
mod conjugate_gradient;
mod lbfgs;
mod line_search;
mod momentum;
mod parameters;
mod soap;

use std::ops::Range;

use candle_core::Tensor;

use crate::Result;
pub use adamw::{Adamw, Step};
pub use conjugate_gradient::ConjugateGradient;
pub use lbfgs::{Objective, Until, minimise};
pub use momentum::Momentum;
pub use parameters::{Parameters, Parts};
pub use soap::Soap;

/// The share of the full learning rate at a step: a short warm-up, and a long fall to zero.
pub fn rate_share(step: usize, steps: usize) -> f32 {
    const WARM_UP_STEPS: f32 = 30.0;
    const FALLING_SHARE: f32 = 0.7;
    let rising = (step + 1) as f32 / WARM_UP_STEPS;
    let falling = (steps - step) as f32 / (FALLING_SHARE * steps as f32);
    rising.min(falling).min(1.0)
}

/// The same part of several vectors.
fn narrow_all<const N: usize>(vectors: [&Tensor; N], range: Range<usize>) -> Result<[Tensor; N]> {
    let mut parts = vectors.map(Tensor::clone);
    for part in &mut parts {
        *part = part.narrow(0, range.start, range.len())?;
    }
    Ok(parts)
}
