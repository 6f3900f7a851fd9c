//! The sleep phase: an autoencoder also learns to reconstruct rows that its decoder generates.
//!
//! The encoder overfits long before the decoder does, and generated rows never repeat.

use candle_core::Tensor;

use super::{Backprop, Pass};
use crate::error::require;
use crate::kernel::{Activate, Combine, Kernel, Precision, zeros};
use crate::model::Layer;
use crate::{Key, Result};

/// A new code is this sum of the codes of three consecutive rows of a batch: the first one, with noise
/// that has the shape of the codes' own covariance.
pub(super) const BLEND: [f32; 3] = [1.0, 0.3, -0.3];

pub struct Sleep {
    encoder_layers: usize,
    /// Generated rows for each real one.
    share: f32,
    /// Each has room for the generated rows of a batch.
    codes: Tensor,
    generated: Tensor,
}

impl Sleep {
    pub fn new(
        net: &Backprop,
        encoder_layers: usize,
        share: f32,
        batch_size: usize,
    ) -> Result<Self> {
        require!((0.0..=1.0).contains(&share), "the sleep phase's share must be from 0 to 1");
        require!(
            (1..net.layers.len()).contains(&encoder_layers),
            "only an autoencoder has a sleep phase"
        );
        let like = |buffer: &Tensor| zeros((batch_size, buffer.dim(1)?), buffer.device());
        let (codes, generated) =
            (like(&net.layers[encoder_layers].inputs)?, like(&net.top().deltas)?);
        Ok(Self { encoder_layers, share, codes, generated })
    }

    /// The most rows that are generated beside so many real ones.
    pub fn rows_beside(real: usize, share: f32) -> usize {
        ((share * real as f32) as usize).min(real.saturating_sub(BLEND.len() - 1))
    }

    /// Follows [`Backprop::propagate`] on `real` rows, whose codes it blends. It propagates generated
    /// rows after those, each of which counts as a real one, and returns how many.
    pub fn propagate(
        &self,
        net: &Backprop,
        real: usize,
        key: Key,
        precision: Precision,
    ) -> Result<usize> {
        let len = Self::rows_beside(real, self.share);
        if len == 0 {
            return Ok(0);
        }
        let pass = Pass { first: real, len, weight: 1.0 / real as f32, key, precision };
        let (codes, blended) =
            (&net.layers[self.encoder_layers].inputs, &self.codes.narrow(0, 0, len)?);
        // Batches are shuffled, so neighbours in one are rows at random.
        for (n, scale) in BLEND.into_iter().enumerate() {
            let (keep, values) = (if n == 0 { 0.0 } else { 1.0 }, &codes.narrow(0, n, len)?);
            Combine { out: blended, keep, scale, values }.run()?;
        }
        Combine { out: &pass.part(codes)?, keep: 0.0, scale: 1.0, values: blended }.run()?;
        let (rows, Layer { bias, units, .. }) =
            (&self.generated.narrow(0, 0, len)?, &net.top().live);
        net.forward(self.encoder_layers, rows, pass)?;
        Activate { values: rows, bias, units, draw: None, centre: None }.run()?;
        net.forward_to_loss(rows, rows, None, pass)?;
        net.backward(pass)?;
        Ok(len)
    }
}
