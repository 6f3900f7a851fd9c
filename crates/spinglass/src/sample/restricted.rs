//! An RBM's Gibbs steps one at a time, for a training loop of your own.

use candle_core::Tensor;

use crate::model::Rbm;
use crate::{Key, Result, streams};

impl Rbm {
    /// Draws hidden states given each row, and then a new row given those. It passes no gradient.
    pub fn gibbs_step(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        streams! { enum Stream { Hidden = 0, Visible = 1 } }
        let hidden = self.upward().sample(rows, key.fold(Stream::Hidden))?;
        self.downward()?.sample(&hidden, key.fold(Stream::Visible))
    }

    pub(crate) fn gibbs_steps(&self, rows: &Tensor, steps: usize, key: Key) -> Result<Tensor> {
        (0..steps).try_fold(rows.detach(), |rows, step| self.gibbs_step(&rows, key.fold(step)))
    }
}

/// Gibbs chains that carry on from one update of an RBM to the next (Tieleman 2008).
#[derive(Clone, Debug)]
pub struct PersistentChains {
    states: Tensor,
}

impl PersistentChains {
    /// A chain for each row, such as those of the first batch.
    pub fn new(rows: &Tensor) -> Self {
        Self { states: rows.detach() }
    }

    /// The visible state of each chain.
    pub fn states(&self) -> &Tensor {
        &self.states
    }

    /// Takes so many Gibbs steps, and gives the new states. Each call needs a key of its own.
    pub fn advance(&mut self, rbm: &Rbm, steps: usize, key: Key) -> Result<&Tensor> {
        self.states = rbm.gibbs_steps(&self.states, steps, key)?;
        Ok(&self.states)
    }
}
