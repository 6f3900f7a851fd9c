//! An RBM in training, and its gradient from the two phases.

use candle_core::Tensor;

use crate::Result;
use crate::kernel::{ColumnSums, Kernel, Precision, Product, contiguous_copy};
use crate::model::Rbm;
use crate::optim::{Parameters, Parts};

/// Visible and hidden values that go together, a row for each case.
#[derive(Clone, Copy)]
pub struct Phase<'a> {
    pub visible: &'a Tensor,
    pub hidden: &'a Tensor,
}

pub struct RbmGradient {
    pub parameters: Parameters,
    /// Views of the parameters.
    pub rbm: Rbm,
    /// Views of the gradient. Its weights are `[visible, hidden]`.
    pub gradient: Parts,
}

impl RbmGradient {
    pub fn new(start: &Rbm) -> Result<Self> {
        // With a row of weights for each visible unit, zeros in the data cost nothing.
        let weights = vec![contiguous_copy(&start.weight.t()?)?];
        let biases = vec![start.visible_bias.clone(), start.hidden_bias.clone()];
        let parameters = Parameters::new(&Parts { weights, biases })?;
        let live = parameters.parts(&parameters.values)?;
        let rbm = Rbm {
            weight: live.weights[0].t()?,
            visible_bias: live.biases[0].clone(),
            hidden_bias: live.biases[1].clone(),
            ..start.clone()
        };
        Ok(Self { gradient: parameters.parts(&parameters.gradient)?, parameters, rbm })
    }

    /// Sets the gradient of −log P: the model's averages less the data's, each over its own rows.
    pub fn contrast(&self, data: Phase, model: Phase, precision: Precision) -> Result<()> {
        let Parts { weights, biases } = &self.gradient;
        for (phase, sign, keep) in [(data, -1.0, 0.0), (model, 1.0, 1.0)] {
            let scale = sign / phase.visible.dim(0)? as f32;
            let (left, right) = (&phase.visible.t()?, phase.hidden);
            Product { scale, keep, ..Product::new(&weights[0], left, right, precision) }.run()?;
            ColumnSums { out: &biases[0], keep, scale, values: phase.visible }.run()?;
            ColumnSums { out: &biases[1], keep, scale, values: phase.hidden }.run()?;
        }
        Ok(())
    }

    pub fn model(&self) -> Result<Rbm> {
        Ok(Rbm {
            weight: contiguous_copy(&self.rbm.weight)?,
            visible_bias: self.rbm.visible_bias.force_contiguous()?,
            hidden_bias: self.rbm.hidden_bias.force_contiguous()?,
            ..self.rbm.clone()
        })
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
    fn the_contrast_of_unequal_phases_is_the_gradient_of_their_mean_free_energies() -> Result<()> {
        let visible: Units = [Kind::Bernoulli, Kind::Spin, Kind::Gaussian, Kind::Categorical(3)]
            .into_iter()
            .collect();
        for kind in [Kind::Bernoulli, Kind::Spin, Kind::Gaussian, Kind::Categorical(2)] {
            let mut rbm =
                Rbm::random(visible.clone(), Units::new(kind, 4), 0.5, Key::new(0), &Device::Cpu)?;
            for parameter in [&mut rbm.weight, &mut rbm.visible_bias, &mut rbm.hidden_bias] {
                *parameter = Var::from_tensor(parameter)?.into_inner();
            }
            let (data, model) = (
                Key::new(1).normal((3, 6), &Device::Cpu)?,
                Key::new(2).normal((10, 6), &Device::Cpu)?,
            );
            let expected = (rbm.free_energy(&data)?.mean_all()?
                - rbm.free_energy(&model)?.mean_all()?)?
            .backward()?;

            let learning = RbmGradient::new(&rbm)?;
            let (data_means, model_means) =
                (rbm.upward().means(&data)?, rbm.upward().means(&model)?);
            let data = Phase { visible: &data, hidden: &data_means };
            learning.contrast(
                data,
                Phase { visible: &model, hidden: &model_means },
                Precision::F32,
            )?;
            let Parts { weights, biases } = &learning.gradient;
            for (ours, (_, parameter)) in
                [&weights[0].t()?, &biases[0], &biases[1]].into_iter().zip(rbm.tensors())
            {
                assert!(difference(ours, expected.get(&parameter).unwrap())? < 1e-5, "{kind:?}");
            }
        }
        Ok(())
    }
}
