//! An RBM's losses, for candle's own optimisers.
//!
//! Their gradients estimate that of the negative log-likelihood. Their values hover about zero, and
//! say nothing about the fit.

use candle_core::Tensor;

use crate::model::Rbm;
use crate::sample::{PersistentChains, ensure_complete};
use crate::{Key, Result};

impl Rbm {
    /// The loss of contrastive divergence (Hinton 2002), whose chains take `steps` from the rows.
    pub fn cd_loss(&self, rows: &Tensor, steps: usize, key: Key) -> Result<Tensor> {
        self.contrastive_loss(rows, &self.gibbs_steps(rows, steps, key)?)
    }

    /// The loss of persistent contrastive divergence, after the chains have taken `steps` more.
    pub fn pcd_loss(
        &self,
        rows: &Tensor,
        chains: &mut PersistentChains,
        steps: usize,
        key: Key,
    ) -> Result<Tensor> {
        self.contrastive_loss(rows, chains.advance(self, steps, key)?)
    }

    /// The mean free energy of the rows, less that of the model's own `samples`. Gradients reach the
    /// parameters and the rows, but not the samples.
    pub fn contrastive_loss(&self, rows: &Tensor, samples: &Tensor) -> Result<Tensor> {
        ensure_complete(rows)?;
        let positive = self.free_energy(rows)?.mean_all()?;
        let negative = self.free_energy(&samples.detach())?.mean_all()?;
        Ok((positive - negative)?)
    }
}
