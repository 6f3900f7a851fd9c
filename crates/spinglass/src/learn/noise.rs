//! Noise that regularises a network in training.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::Jitter;
use crate::error::require;
use crate::kernel::{Activate, Combine, Kernel, Mask, ops, zeros};
use crate::model::replace_missing;
use crate::rows::Rows;
use crate::units::{Kind, Units};
use crate::{Key, Result, streams};

/// Missing values come several to a row, so masked inputs do too, and most rows stay complete.
const MASKED_IN_A_ROW: f32 = 0.3;

/// Noise that makes a net robust. The default is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Noise {
    /// The probability that an input is masked as if it were missing, which teaches a net to impute
    /// it.
    pub masking: f32,
    /// The probabilities that an input, and that a hidden unit, is set to zero.
    pub dropout: [f32; 2],
    /// The standard deviation of a noise that is added to the first layer's summed inputs.
    pub preactivation_noise: f32,
    /// If the rows are images, how each is moved whenever it is visited.
    pub jitter: Option<Jitter>,
}

streams! {
    /// Under a layer's key in one step. All but dropout are under the first layer's.
    pub enum NoiseStream { Masking = 0, Dropout = 1, Preactivation = 2, Jitter = 3, Sleep = 4 }
}

/// [`Noise`], made ready for some rows.
#[derive(Default)]
pub struct Corruption {
    noise: Noise,
    /// The units of the rows and their means, if any input may be missing.
    missing: Option<(Units, Tensor)>,
}

impl Corruption {
    pub fn new(noise: Noise, rows: &dyn Rows, means: &Tensor) -> Result<Self> {
        let mut probabilities = noise.dropout.into_iter().chain([noise.masking]);
        require!(
            probabilities.all(|it| (0.0..1.0).contains(&it)),
            "a dropout or masking probability must be at least 0 and less than 1"
        );
        let fits = |Jitter { shape, .. }| {
            shape.iter().product::<usize>() == rows.units().columns() && !rows.has_missing()
        };
        require!(
            noise.jitter.is_none_or(fits),
            "jitter needs images of its shape, with no missing values"
        );
        let missing = rows.has_missing() || noise.masking > 0.0;
        Ok(Self { noise, missing: missing.then(|| (rows.units().clone(), means.clone())) })
    }

    /// The share of a layer's inputs that dropout leaves.
    pub fn kept(&self, layer: usize) -> f64 {
        f64::from(1.0 - self.noise.dropout[layer.min(1)])
    }

    pub(crate) fn mean_imputed(&self, rows: &Tensor) -> Result<Tensor> {
        self.missing.as_ref().map_or(Ok(rows.clone()), |(_, means)| replace_missing(rows, means))
    }

    /// Adds Gaussian noise to the first layer's summed inputs.
    pub fn add_preactivation_noise(&self, sums: &Tensor, key: Key) -> Result<()> {
        let (units, device) = (&Units::new(Kind::Gaussian, sums.dim(1)?), sums.device());
        let (values, normal) = (&zeros(sums.shape(), device)?, &zeros(sums.shape(), device)?);
        let (bias, key) = (&zeros(units.columns(), device)?, key.fold(NoiseStream::Preactivation));
        Activate { values, bias, units, draw: Some((normal, key)), centre: None }.run()?;
        Combine { out: sums, keep: 1.0, scale: self.noise.preactivation_noise, values: normal }
            .run()
    }

    pub fn has_preactivation_noise(&self, layer: usize) -> bool {
        layer == 0 && self.noise.preactivation_noise != 0.0
    }

    /// Applies masking and dropout to a layer's inputs, from which `centre` has been taken.
    pub fn apply(&self, layer: usize, values: &Tensor, centre: &Tensor, key: Key) -> Result<()> {
        if let Some((units, means)) = self.missing.as_ref().filter(|_| layer == 0) {
            let (replacements, within) =
                (&ops::sub(means, centre)?, self.noise.masking.max(MASKED_IN_A_ROW));
            Mask {
                values,
                units,
                replacements,
                probabilities: [self.noise.masking / within, within],
                key: key.fold(NoiseStream::Masking),
            }
            .run()?;
        }
        if self.drops(layer) {
            self.drop_out(layer, values, &ops::neg(centre)?, key)?;
        }
        Ok(())
    }

    /// Zeroes the gradient at those inputs of a layer that were dropped under the same key.
    pub fn block_dropped(&self, layer: usize, deltas: &Tensor, key: Key) -> Result<()> {
        if self.drops(layer) {
            self.drop_out(layer, deltas, &zeros(deltas.dim(1)?, deltas.device())?, key)?;
        }
        Ok(())
    }

    fn drops(&self, layer: usize) -> bool {
        self.noise.dropout[layer.min(1)] > 0.0
    }

    fn drop_out(
        &self,
        layer: usize,
        values: &Tensor,
        replacements: &Tensor,
        key: Key,
    ) -> Result<()> {
        let units = &Units::new(Kind::Bernoulli, values.dim(1)?);
        let probabilities = [1.0, self.noise.dropout[layer.min(1)]];
        Mask { values, units, replacements, probabilities, key: key.fold(NoiseStream::Dropout) }
            .run()
    }
}
