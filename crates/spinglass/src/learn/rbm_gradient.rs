//! An RBM in training, and its gradient from the two phases.

use candle_core::Tensor;

use crate::Result;
use crate::kernel::{ColumnSums, Kernel, Precision, Product};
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
    gradient: Parts,
}

impl RbmGradient {
    pub fn new(start: &Rbm) -> Result<Self> {
        // With a row of weights for each visible unit, zeros in the data cost nothing.
        let weights = vec![start.weight.t()?];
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
        for (phase, sign, accumulate) in [(data, -1.0, false), (model, 1.0, true)] {
            let (scale, keep) = (sign / phase.visible.dim(0)? as f32, f32::from(accumulate));
            let (left, right) = (&phase.visible.t()?, phase.hidden);
            Product { out: &weights[0], left, right, scale, accumulate, precision }.run()?;
            ColumnSums { out: &biases[0], keep, scale, values: phase.visible }.run()?;
            ColumnSums { out: &biases[1], keep, scale, values: phase.hidden }.run()?;
        }
        Ok(())
    }

    pub fn model(&self) -> Result<Rbm> {
        Ok(Rbm {
            weight: self.rbm.weight.force_contiguous()?,
            visible_bias: self.rbm.visible_bias.force_contiguous()?,
            hidden_bias: self.rbm.hidden_bias.force_contiguous()?,
            ..self.rbm.clone()
        })
    }
}
