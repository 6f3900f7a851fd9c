//! Inference in a deep Boltzmann machine.

use candle_core::Tensor;

use super::pick;
use crate::kernel::{Activate, Kernel, multiply, ops};
use crate::model::{DeepBoltzmann, Layer, has_missing};
use crate::units::{Kind, Units};
use crate::{Key, Result};

/// Independent units that stand for the posterior of each of some rows.
pub struct MeanField {
    /// The means of the joint's visible units: the row, and then the latent ones.
    pub even: Tensor,
    /// Those of its hidden units.
    pub odd: Tensor,
}

impl DeepBoltzmann {
    /// Updates of the odd layers and then the even ones, in mean field.
    pub const MEAN_FIELD_ROUNDS: usize = 16;

    /// The top layer's means for each row, by mean field. It first imputes any missing values.
    pub fn encode(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        self.top_of(&self.mean_field(&self.fill(known, key)?)?)
    }

    pub(crate) fn top_of(&self, MeanField { even, odd }: &MeanField) -> Result<Tensor> {
        let (top, place) = (self.sizes().len(), self.place_of(self.sizes().len()));
        Ok([even, odd][top % 2].narrow(1, place.start, place.len())?.contiguous()?)
    }

    /// The visible means under the first hidden layer's means for each row.
    pub fn reconstruct(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        let odd = self.mean_field(&self.fill(known, key)?)?.odd;
        self.observed_part(&self.rbm.downward()?.means(&odd)?)
    }

    /// Imputes each missing value with its posterior mean.
    pub fn fill(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        if !has_missing(known)? {
            return Ok(known.clone());
        }
        let (open, mut rows) = (incomplete_rows(known)?, known.to_vec2::<f32>()?);
        let filled = self.joint().fill(&self.joint().padded(&pick(known, &open)?)?, key)?;
        for (&number, row) in open.iter().zip(self.observed_part(&filled)?.to_vec2()?) {
            rows[number as usize] = row;
        }
        Ok(Tensor::new(rows, known.device())?)
    }

    /// The data's columns of some of the joint's states.
    pub fn observed_part(&self, states: &Tensor) -> Result<Tensor> {
        Ok(states.narrow(1, 0, self.visible().columns())?.contiguous()?)
    }

    /// Of complete rows.
    pub(crate) fn mean_field(&self, rows: &Tensor) -> Result<MeanField> {
        let (rbm, (len, observed)) = (&self.rbm, rows.dims2()?);
        let Some(latent) = self.latent_layer()? else {
            return Ok(MeanField { even: rows.clone(), odd: rbm.upward().means(rows)? });
        };
        let from_below = multiply(rows, &rbm.weight.narrow(1, 0, observed)?.t()?.contiguous()?)?;
        let start = self.joint().means().narrow(0, observed, latent.units.columns())?;
        let (mut means, mut odd) = (start.broadcast_left(len)?.contiguous()?, from_below.clone());
        for _ in 0..Self::MEAN_FIELD_ROUNDS {
            odd = ops::add(&multiply(&means, &latent.weight)?, &from_below)?;
            let (bias, units) = (&rbm.hidden_bias, &rbm.hidden);
            Activate { values: &odd, bias, units, draw: None, centre: None }.run()?;
            means = latent.means(&odd)?;
        }
        Ok(MeanField { even: Tensor::cat(&[rows, &means], 1)?.contiguous()?, odd })
    }

    /// The even hidden layers given the odd ones, if there are any.
    pub(crate) fn latent_layer(&self) -> Result<Option<Layer>> {
        let observed = self.visible().columns();
        let count = self.rbm.visible.columns() - observed;
        if count == 0 {
            return Ok(None);
        }
        Ok(Some(Layer {
            weight: self.rbm.weight.narrow(1, observed, count)?.t()?.contiguous()?,
            bias: self.rbm.visible_bias.narrow(0, observed, count)?,
            units: Units::new(Kind::Bernoulli, count),
        }))
    }
}

/// The numbers of the rows that have missing values.
pub fn incomplete_rows(known: &Tensor) -> Result<Vec<u32>> {
    let sums = (0..).zip(known.sum(1)?.to_vec1::<f32>()?);
    Ok(sums.filter(|(_, sum)| sum.is_nan()).map(|(row, _)| row).collect())
}
