//! An RBM's Gibbs steps one at a time, for a training loop of your own.

use candle_core::Tensor;

use crate::error::require;
use crate::model::{Rbm, has_missing};
use crate::{Key, Result, streams};

impl Rbm {
    /// Draws hidden states given each row, and then a new row given those. It passes no gradient.
    pub fn gibbs_step(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        streams! { enum Stream { Hidden = 0, Visible = 1 } }
        ensure_complete(rows)?;
        let hidden = self.upward().sample(rows, key.fold(Stream::Hidden))?;
        self.downward()?.sample(&hidden, key.fold(Stream::Visible))
    }

    pub(crate) fn gibbs_steps(&self, rows: &Tensor, steps: usize, key: Key) -> Result<Tensor> {
        require!(steps > 0, "chains need at least one step");
        (0..steps).try_fold(rows.detach(), |rows, step| self.gibbs_step(&rows, key.fold(step)))
    }
}

/// One NaN would spread to every parameter.
pub(crate) fn ensure_complete(rows: &Tensor) -> Result<()> {
    require!(rows.elem_count() > 0, "the batch has no rows");
    require!(
        !has_missing(rows)?,
        "the rows have missing values; impute them, or train by `maximise_likelihood`"
    );
    Ok(())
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
