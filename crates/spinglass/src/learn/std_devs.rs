//! The noise standard deviations of an RBM's Gaussian visible units.
//!
//! With unit variance on standardised columns, no direction could vary by less than 1, and so no
//! columns could be correlated. The machine sees each column divided by a learned σ instead.

use candle_core::Tensor;

use crate::Result;
use crate::kernel::{assign, ops, zeros};
use crate::model::{NamedTensors, Rbm, prefixed};
use crate::optim::{Adamw, Parameters, Parts, Step};

/// A column with few distinct values would have σ = 0, at which no chain could move.
const LEAST_STD_DEV: f32 = 0.2;

pub struct StdDevs {
    /// log σ.
    pub parameters: Parameters,
    adamw: Adamw,
    /// 1 for a Gaussian column, and 0 for any other.
    is_gaussian: Tensor,
}

impl StdDevs {
    /// They start at 1, unless the machine has some already.
    pub fn new(rbm: &Rbm, start: Option<&Tensor>) -> Result<Self> {
        let (columns, device) = (rbm.visible.columns(), rbm.weight.device());
        let biases = vec![start.map_or(zeros(columns, device), |start| Ok(start.log()?))?];
        let parameters = Parameters::new(&Parts { weights: Vec::new(), biases })?;
        let is_gaussian =
            Tensor::new(rbm.visible.by_column(|kind| f32::from(kind.is_linear())), device)?;
        Ok(Self { adamw: Adamw::new(&parameters)?, parameters, is_gaussian })
    }

    pub fn values(&self) -> Result<Tensor> {
        ops::exp(&self.parameters.values)
    }

    /// −log P(row) = F(v) + log Z + Σ log σ, where v = row / σ. Z does not depend on σ, so the
    /// slope in log σ is 1 − v (v − the mean that v's hidden units give it).
    pub fn learn(&self, rbm: &Rbm, positive: &Tensor, step: usize, rate: f32) -> Result<()> {
        let misses = ops::mul(positive, &ops::sub(positive, &rbm.reconstruct(positive)?)?)?;
        let slopes = ops::affine(&ops::mean(&misses, 0)?, -1.0, 1.0)?;
        assign(&self.parameters.gradient, &ops::mul(&slopes, &self.is_gaussian)?)?;
        self.adamw.step(&self.parameters, Step { number: step, rate, decay: 0.0 })?;
        let logs = &self.parameters.values;
        assign(logs, &ops::clamp(logs, LEAST_STD_DEV.ln(), f32::INFINITY)?)
    }

    pub fn state(&self) -> NamedTensors {
        let own = vec![("logs".into(), self.parameters.values.clone())];
        prefixed("widths", [own, self.adamw.state()].concat())
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};

    use super::*;
    use crate::Key;
    use crate::kernel::check::difference;
    use crate::units::{Kind, Units};

    #[test]
    fn the_gradient_is_that_of_autograd() -> Result<()> {
        let (visible, hidden) = (Units::new(Kind::Gaussian, 3), Units::new(Kind::Bernoulli, 4));
        let rbm = Rbm::random(visible, hidden, 0.7, Key::new(0), &Device::Cpu)?;
        let (rows, std_devs) =
            (Key::new(1).normal((9, 3), &Device::Cpu)?, StdDevs::new(&rbm, None)?);
        let logs = Var::from_tensor(&std_devs.parameters.values.copy()?)?;
        let energy = rbm.free_energy(&rows.broadcast_div(&logs.exp()?)?)?.mean_all()?;
        let expected = (energy + logs.sum_all()?)?.backward()?;
        std_devs.learn(&rbm, &rows, 0, 0.0)?;
        assert!(difference(&std_devs.parameters.gradient, expected.get(&logs).unwrap())? < 1e-5);
        Ok(())
    }
}
