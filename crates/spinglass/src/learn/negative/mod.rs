//! The negative phase of maximum likelihood: states that stand for the model's own distribution.

mod strata;

use candle_core::Tensor;

use super::{Progress, Reconstruction};
use crate::kernel::{Chains, ops};
use crate::model::{Gibbs, Machine, NamedTensors};
use crate::sample::Ladder;
use crate::{Key, Result, streams};
pub use strata::Strata;

// These labels share a step's key with the learner's own.
streams! { enum Stream { Sweeps = 1, LastPass = 2, Weighing = 5, Searching = 6 } }

/// One way to sample the negative phase.
pub trait NegativePhase: Send {
    fn sample(&self, update: &Update) -> Result<Negative>;

    /// The tensors that its next sample depends on.
    fn state(&self) -> NamedTensors;

    /// Of those, the one that [`has_separate_modes`](Self::has_separate_modes) depends on.
    fn separation(&self) -> Option<&Tensor> {
        None
    }

    /// Whether the data's clusters may be separate modes, as they may unless chains have joined them.
    fn has_separate_modes(&self) -> Result<bool> {
        Ok(true)
    }
}

/// What one update of the parameters starts from.
pub struct Update<'a> {
    pub gibbs: &'a Gibbs,
    /// The states of the batch.
    pub positive: &'a Tensor,
    /// What the rows were divided by, if anything.
    pub std_devs: Option<&'a Tensor>,
    pub sweeps: usize,
    pub progress: &'a Progress,
    pub key: Key,
}

pub struct Negative {
    pub states: Tensor,
    /// `[states, 1]`: what each counts for, if not 1.
    pub weights: Option<Tensor>,
    /// How an RBM makes one more pass from the states.
    pub last_pass: Option<(Reconstruction, Key)>,
}

impl From<Tensor> for Negative {
    fn from(states: Tensor) -> Self {
        Self { states, weights: None, last_pass: None }
    }
}

/// Contrastive divergence (Hinton 2002): chains start at the batch.
pub struct FromData(pub Reconstruction);

impl NegativePhase for FromData {
    fn sample(&self, &Update { gibbs, positive, sweeps, key, .. }: &Update) -> Result<Negative> {
        let is_restricted = matches!(gibbs.machine, Machine::Restricted(_));
        let last_pass = is_restricted.then_some((self.0, key.fold(Stream::LastPass)));
        let chains = Chains::free(ops::copy(positive)?);
        gibbs.run(&chains, sweeps - usize::from(is_restricted), key.fold(Stream::Sweeps))?;
        Ok(Negative { last_pass, ..chains.states.into() })
    }

    fn state(&self) -> NamedTensors {
        Vec::new()
    }
}

/// Persistent chains (Tieleman 2008), with parallel tempering if the ladder has several rungs.
impl NegativePhase for Ladder {
    fn sample(&self, &Update { gibbs, sweeps, progress, key, .. }: &Update) -> Result<Negative> {
        self.advance(gibbs, progress.step * sweeps, sweeps, key.fold(Stream::Sweeps))?;
        Ok(self.cold()?.into())
    }

    fn state(&self) -> NamedTensors {
        vec![("chains".into(), self.chains.states.clone())]
    }
}
