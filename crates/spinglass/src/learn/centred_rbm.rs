//! An RBM that learns as if its units were v − μ and h − λ, so that a change to a weight leaves
//! the average inputs where they were. The stored parameters stay those of the plain energy.

use candle_core::Tensor;

use super::cd_chain::CdChain;
use super::centred::{Centred, Phases, weighted};
use super::rbm_gradient::{Phase, RbmGradient};
use crate::kernel::{ColumnSums, Kernel, Precision, Product, Rounding, multiply, ops};
use crate::model::{Machine, NamedTensors, Rbm};
use crate::optim::Parameters;
use crate::{Result, streams};

/// How far λ moves toward each batch's mean.
pub const DRIFT: f32 = 0.01;

pub struct CentredRbm {
    learning: RbmGradient,
    /// μ: the data's mean.
    visible_centre: Tensor,
    /// λ: a running mean of the hidden units over the data.
    hidden_centre: Tensor,
}

impl CentredRbm {
    pub fn new(start: &Rbm, visible_centre: Tensor) -> Result<Self> {
        Ok(Self {
            learning: RbmGradient::new(start)?,
            visible_centre,
            hidden_centre: start.hidden_bias.zeros_like()?,
        })
    }

    /// Adds `scale` × Wᵀλ to b and `scale` × Wμ to c: 1 makes the biases centred, and −1 plain.
    fn shift_biases(&self, scale: f32) -> Result<()> {
        let Rbm { weight, visible_bias, hidden_bias, .. } = &self.learning.rbm;
        // A kernel's output cannot share storage with its factors, as the biases and weights do.
        for (bias, centre, weight) in [
            (visible_bias, &self.hidden_centre, weight),
            (hidden_bias, &self.visible_centre, &weight.t()?),
        ] {
            let values = &multiply(&centre.unsqueeze(0)?, weight)?;
            ColumnSums { out: bias, keep: 1.0, scale, values }.run()?;
        }
        Ok(())
    }

    /// Takes μ gᶜᵀ + gᵇ λᵀ off the weights' gradient, where gᵇ and gᶜ are the biases'.
    fn centre_gradient(&self) -> Result<()> {
        let (out, biases) = (&self.learning.gradient.weights[0], &self.learning.gradient.biases);
        let left = &ops::concat(&self.visible_centre, &biases[0])?.reshape((2, ()))?.t()?;
        let right = &ops::concat(&biases[1], &self.hidden_centre)?.reshape((2, ()))?;
        Product { scale: -1.0, keep: 1.0, ..Product::new(out, left, right, Precision::F32) }.run()
    }
}

impl Centred for CentredRbm {
    fn parameters(&self) -> &Parameters {
        &self.learning.parameters
    }

    fn live(&self) -> Result<Machine> {
        Ok(Machine::Restricted(self.learning.rbm.clone()))
    }

    fn learn(&self, phases: Phases, descend: &dyn Fn() -> Result<()>) -> Result<()> {
        let Phases { positive, negative, weights, last_pass, latent, is_first, precision } = phases;
        streams! { enum Stream { FirstHidden = 0, Visible = 1, Hidden = 2 } }
        let (rbm, up) = (&self.learning.rbm, self.learning.rbm.upward());
        let latent = latent.filter(|_| last_pass.is_none());
        let mut drawn = Vec::new();
        let mut hidden_means = |visible: &Tensor| match latent {
            Some((_, key)) => {
                let [means, states] = up.means_and_sample(visible, key.fold(drawn.len()))?;
                drawn.push(states);
                Ok(means)
            }
            None => up.means(visible),
        };
        let positive_hidden = &hidden_means(positive)?;
        let [visible, hidden] = &match last_pass {
            None => [negative.clone(), weighted(hidden_means(negative)?, weights)?],
            Some((reconstruction, key)) => {
                let chain = CdChain::new(rbm, negative.dim(0)?)?;
                let (first, step) = (
                    key.fold(Stream::FirstHidden),
                    [key.fold(Stream::Visible), key.fold(Stream::Hidden)],
                );
                chain.run(
                    rbm,
                    negative,
                    first,
                    &[step],
                    reconstruction,
                    (Precision::F32, Rounding::Fine),
                )?
            }
        };
        let negative = Phase { visible, hidden };
        let drift = if is_first { 1.0 } else { DRIFT };
        ColumnSums {
            out: &self.hidden_centre,
            keep: 1.0 - drift,
            scale: drift / positive_hidden.dim(0)? as f32,
            values: positive_hidden,
        }
        .run()?;

        self.learning.contrast(
            Phase { visible: positive, hidden: positive_hidden },
            negative,
            precision,
        )?;
        if let Some(weights) = weights {
            // The weights came in with the hidden means, which the visible biases' gradient lacks.
            let (out, left) = (
                &self.learning.gradient.biases[0].unsqueeze(0)?,
                &ops::affine(weights, 1.0, -1.0)?.t()?,
            );
            let (right, scale) = (negative.visible, 1.0 / weights.elem_count() as f32);
            Product { scale, keep: 1.0, ..Product::new(out, left, right, Precision::F32) }.run()?;
        }
        if let (Some((latent, _)), [data, model]) = (latent, &drawn[..]) {
            latent.contrast(&self.learning, [data, model], weights, precision)?;
        }
        self.centre_gradient()?;
        self.shift_biases(1.0)?;
        descend()?;
        self.shift_biases(-1.0)
    }

    fn state(&self) -> NamedTensors {
        vec![("hidden_centre".into(), self.hidden_centre.clone())]
    }
}
