//! What learning does differently for the visible units of an RBM that no row observes, such as a
//! deep Boltzmann machine's even layers.

use candle_core::Tensor;

use super::centred::weighted;
use super::rbm_gradient::RbmGradient;
use crate::Result;
use crate::kernel::{ColumnSums, Kernel, Precision, Product};
use crate::model::Layer;
use crate::units::{Kind, Units};

/// Bits at the end of the visible layer.
pub struct Latent {
    /// The columns before them.
    pub observed: usize,
    /// The L2 penalty on their weights, which have no other.
    pub weight_cost: f32,
    /// What each weight's gradient is multiplied by. It is 0 for two units that are not connected.
    pub gains: Tensor,
}

impl Latent {
    /// Takes their part of the gradient again, from their means given the hidden states of the data and
    /// of the model. They are loosely coupled, so their own states are nearly all noise.
    pub fn contrast(
        &self,
        RbmGradient { rbm, gradient, .. }: &RbmGradient,
        [data, model]: [&Tensor; 2],
        model_weights: Option<&Tensor>,
        precision: Precision,
    ) -> Result<()> {
        let count = rbm.visible.columns() - self.observed;
        let own = |all: &Tensor| all.narrow(0, self.observed, count);
        let layer = Layer {
            weight: own(&rbm.weight.t()?)?,
            bias: own(&rbm.visible_bias)?,
            units: Units::new(Kind::Bernoulli, count),
        };
        let (weights, biases) = (&own(&gradient.weights[0])?, &own(&gradient.biases[0])?);
        for (hidden, counts, sign, keep) in
            [(data, None, -1.0, 0.0), (model, model_weights, 1.0, 1.0)]
        {
            let (means, scale) =
                (&weighted(layer.means(hidden)?, counts)?, sign / hidden.dim(0)? as f32);
            Product { scale, keep, ..Product::new(weights, &means.t()?, hidden, precision) }
                .run()?;
            ColumnSums { out: biases, keep, scale, values: means }.run()?;
        }
        Ok(())
    }
}
