//! Plain and annealed Gibbs sampling.

use candle_core::{D, Tensor};

use crate::kernel::{Chains, Sweeps, zeros};
use crate::model::Gibbs;
use crate::progress::{Meter, Task};
use crate::{Key, Result, streams};

/// The β at which clamped chains start, or have their hottest rung.
pub(super) const LOWEST_BETA: f32 = 0.3;

/// Sweeps in one call of a kernel, whose sums are handed back in f32.
const STRETCH: usize = 256;

impl Chains {
    /// Chains that run free from these states, which they overwrite.
    pub fn free(states: Tensor) -> Self {
        Self { states, known: None, ladder: None, streams: None }
    }
}

impl Gibbs {
    /// Free chains, drawn from the base.
    pub fn start(&self, len: usize, key: Key) -> Result<Chains> {
        let chains = Chains::free(zeros((len, self.base.dim(D::Minus1)?), self.machine.device())?);
        self.restart(&chains, key)?;
        Ok(chains)
    }

    /// A chain for each row, with its known values clamped and its NaNs drawn from the base.
    pub(crate) fn start_given(
        &self,
        known: &Tensor,
        streams: Option<Tensor>,
        key: Key,
    ) -> Result<Chains> {
        let states = zeros((known.dim(0)?, self.base.dim(D::Minus1)?), self.machine.device())?;
        let chains = Chains { known: Some(known.contiguous()?), streams, ..Chains::free(states) };
        self.restart(&chains, key)?;
        Ok(chains)
    }

    /// Exactly `count` sweeps of each chain.
    pub fn run(&self, chains: &Chains, count: usize, key: Key) -> Result<()> {
        self.run_between(chains, 1.0, 1.0, count, key)
    }

    /// Sweeps while β moves in even steps from `from` to one step short of `to`.
    pub(crate) fn run_between(
        &self,
        chains: &Chains,
        from: f64,
        to: f64,
        count: usize,
        key: Key,
    ) -> Result<()> {
        let meter = Meter::start(Task::Sampling, count)?;
        for sweeps in self.stretches(chains, from, to, count, key) {
            self.machine.sweep(sweeps)?;
            meter.advance(sweeps.count)?;
        }
        Ok(())
    }

    /// Sweeps likewise, and returns each chain's log importance weight for the move from `from` to
    /// `to`.
    pub(crate) fn anneal(
        &self,
        chains: &Chains,
        from: f64,
        to: f64,
        count: usize,
        key: Key,
    ) -> Result<Vec<f64>> {
        let excess = zeros(chains.states.dim(0)?, self.machine.device())?;
        let mut log_weights = vec![0.0; excess.elem_count()];
        let meter = Meter::start(Task::Annealing, count)?;
        for sweeps in self.stretches(chains, from, to, count, key) {
            self.machine.sweep(Sweeps { excess: Some(&excess), ..sweeps })?;
            for (log_weight, excess) in log_weights.iter_mut().zip(excess.to_vec1::<f32>()?) {
                *log_weight += f64::from(excess) * (to - from) / count as f64;
            }
            meter.advance(sweeps.count)?;
        }
        Ok(log_weights)
    }

    /// A whole state for each row, drawn given what is known: `count` sweeps to cool, and as many more.
    pub fn complete(&self, known: &Tensor, count: usize, key: Key) -> Result<Tensor> {
        self.complete_by(known, None, count, key)
    }

    pub(crate) fn complete_by(
        &self,
        known: &Tensor,
        streams: Option<Tensor>,
        count: usize,
        key: Key,
    ) -> Result<Tensor> {
        streams! { enum Stream { Start = 0, Cooling = 1, Sweeps = 2 } }
        let chains = self.start_given(known, streams, key.fold(Stream::Start))?;
        self.run_between(&chains, LOWEST_BETA.into(), 1.0, count, key.fold(Stream::Cooling))?;
        self.run(&chains, count, key.fold(Stream::Sweeps))?;
        Ok(chains.states)
    }

    /// The visible part of some states.
    pub(crate) fn visible_part(&self, states: &Tensor) -> Result<Tensor> {
        Ok(states.narrow(1, 0, self.machine.visible().columns())?.contiguous()?)
    }

    /// One sweep at β = 0 is an exact draw from the base.
    fn restart(&self, chains: &Chains, key: Key) -> Result<()> {
        self.run_between(chains, 0.0, 0.0, 1, key)
    }

    fn stretches<'a>(
        &'a self,
        chains: &'a Chains,
        from: f64,
        to: f64,
        count: usize,
        key: Key,
    ) -> impl Iterator<Item = Sweeps<'a>> {
        let step = (to - from) / count as f64;
        (0..count).step_by(STRETCH).map(move |done| Sweeps {
            chains,
            base: &self.base,
            count: STRETCH.min(count - done),
            beta: (from + done as f64 * step) as f32,
            beta_step: step as f32,
            key: key.fold(done),
            excess: None,
        })
    }
}
