//! Bernoulli units: 0 or 1.

use candle_core::{Result, Tensor};
use candle_nn::ops::sigmoid;

use crate::units::unit::{Activation, Support, Unit};

pub struct Bernoulli;

impl Unit for Bernoulli {
    fn support(&self) -> Support {
        Support::Binary { off: 0.0 }
    }

    fn activation(&self) -> Activation {
        Activation::Sigmoid
    }

    /// log(1 + eˣ), in a form that cannot overflow.
    fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        inputs.relu()? + (inputs.abs()?.neg()?.exp()? + 1.0)?.log()?
    }

    fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        sigmoid(inputs)
    }

    fn slope(&self, means: &Tensor) -> Result<Tensor> {
        means * (1.0 - means)?
    }

    fn input_for_mean(&self, means: &Tensor) -> Result<Tensor> {
        (means / (1.0 - means)?)?.log()
    }

    fn draw(&self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        noise.lt(means)?.to_dtype(means.dtype())
    }
}
