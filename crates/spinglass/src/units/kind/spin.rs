//! Ising spins: −1 or +1.

use candle_core::{Result, Tensor};

use super::bernoulli::Bernoulli;
use crate::units::unit::{Activation, Support, Unit};

pub struct Spin;

impl Unit for Spin {
    fn support(&self) -> Support {
        Support::Binary { off: -1.0 }
    }

    fn activation(&self) -> Activation {
        Activation::Tanh
    }

    /// log(eˣ + e⁻ˣ).
    fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        Bernoulli.cumulant(&(inputs * 2.0)?)? - inputs
    }

    fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        inputs.tanh()
    }

    fn slope(&self, means: &Tensor) -> Result<Tensor> {
        1.0 - means.sqr()?
    }

    fn input_for_mean(&self, means: &Tensor) -> Result<Tensor> {
        ((1.0 + means)? / (1.0 - means)?)?.log()? * 0.5
    }

    fn draw(&self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        Bernoulli.draw(means, &noise.affine(2.0, -1.0)?)?.affine(2.0, -1.0)
    }
}
