//! Categorical (Potts) units: one of several states, as one-hot columns.

use candle_core::{D, Result, Tensor, bail};
use candle_nn::ops::{log_softmax, softmax};

use crate::units::unit::{Activation, Support, Unit};

pub struct Categorical {
    pub states: usize,
}

impl Categorical {
    /// As `[rows, units, states]`.
    fn by_unit(&self, rows: &Tensor) -> Result<Tensor> {
        let (len, columns) = rows.dims2()?;
        rows.reshape((len, columns / self.states, self.states))
    }
}

impl Unit for Categorical {
    fn support(&self) -> Support {
        Support::OneHot(self.states)
    }

    fn activation(&self) -> Activation {
        Activation::Softmax
    }

    fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        self.by_unit(inputs)?.log_sum_exp(D::Minus1)
    }

    fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        softmax(&self.by_unit(inputs)?, D::Minus1)?.flatten_from(1)
    }

    fn slope(&self, _: &Tensor) -> Result<Tensor> {
        bail!("a softmax has no elementwise derivative")
    }

    fn input_for_mean(&self, means: &Tensor) -> Result<Tensor> {
        means.log()
    }

    /// The state is the number of partial sums that the unit's first uniform number reaches.
    fn draw(&self, means: &Tensor, noise: &Tensor) -> Result<Tensor> {
        // There would be no partial sums, and CUDA refuses a launch over an empty tensor.
        if self.states == 1 {
            return means.ones_like();
        }
        let dtype = means.dtype();
        let sums = self.by_unit(means)?.cumsum(2)?.narrow(2, 0, self.states - 1)?;
        let reached = sums.broadcast_le(&self.by_unit(noise)?.narrow(2, 0, 1)?)?;
        let state = reached.to_dtype(dtype)?.sum_keepdim(2)?;
        let choices = Tensor::arange(0, self.states as u32, means.device())?.to_dtype(dtype)?;
        state.broadcast_eq(&choices)?.to_dtype(dtype)?.flatten_from(1)
    }

    fn loss(&self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        log_softmax(&self.by_unit(inputs)?, D::Minus1)?.flatten_from(1)?.neg()? * targets
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device};

    use super::*;

    #[test]
    fn a_category_with_one_state_is_drawn_without_looking_at_any_noise() -> Result<()> {
        let ones = |columns| Tensor::ones((2, columns), DType::F32, &Device::Cpu);
        let states = Categorical { states: 1 }.draw(&ones(3)?, &ones(0)?)?;
        assert_eq!(states.to_vec2::<f32>()?, [[1.0; 3]; 2]);
        Ok(())
    }
}
