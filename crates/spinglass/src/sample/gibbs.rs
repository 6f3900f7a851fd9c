//! Plain and annealed Gibbs sampling.

use candle_core::Tensor;

use crate::error::require;
use crate::kernel::{Chains, Sweeps, zeros};
use crate::model::{Machine, uniform_means};
use crate::{Key, Result};

/// The β at which clamped chains start, or have their hottest rung.
pub(super) const LOWEST_BETA: f32 = 0.3;

/// Sweeps in one call of a kernel, whose sums are handed back in f32.
const STRETCH: usize = 256;

/// A machine, with a base of independent units from which its chains start and anneal.
#[derive(Clone, Debug)]
pub struct Gibbs {
    /// What is sampled.
    pub machine: Machine,
    /// The base's input to each column of a state.
    pub(crate) base: Tensor,
    /// The visible means that the base was made from.
    pub(crate) means: Tensor,
    /// What training learned to divide each column by, if it was asked to. The machine is for rows
    /// so divided, so multiply their [`Scaling`](crate::model::Scaling)'s scale by these.
    pub std_devs: Option<Tensor>,
}

impl Chains {
    /// Chains that run free from these states, which they overwrite.
    pub fn free(states: Tensor) -> Self {
        Self { states, known: None, ladder: None, streams: None }
    }
}

impl Gibbs {
    /// The base has these visible means, which are best the data's own, and never certain.
    pub fn new(machine: Machine, means: &Tensor) -> Result<Self> {
        let (visible, columns) = (machine.visible(), machine.state().columns());
        require!(
            means.dims() == [visible.columns()],
            "expected a mean for each of {} columns",
            visible.columns()
        );
        let base = visible
            .input_for_mean(&means.to_device(machine.device())?.unsqueeze(0)?)?
            .squeeze(0)?;
        let base = base.pad_with_zeros(0, 0, columns - visible.columns())?;
        require!(
            base.sum_all()?.to_scalar::<f32>()?.is_finite(),
            "the base model's means must lie strictly between 0 and 1, or between −1 and 1 for spins"
        );
        Ok(Self { machine, base, means: means.clone(), std_devs: None })
    }

    /// With a base in which all states are alike.
    pub fn uniform(machine: Machine) -> Result<Self> {
        let means = uniform_means(machine.visible(), machine.device())?;
        Self::new(machine, &means)
    }

    /// The visible means that [`new`](Self::new) was given.
    pub fn means(&self) -> &Tensor {
        &self.means
    }

    /// Gives the machine the base's visible biases, which is where training should start.
    pub fn biased_to_base(self) -> Result<Self> {
        let bias = self.base.narrow(0, 0, self.machine.visible().columns())?;
        Ok(Self { machine: self.machine.with_visible_bias(&bias)?, ..self })
    }

    /// The machine at the inverse temperature `beta`.
    pub fn at(&self, beta: f64) -> Result<Self> {
        Ok(Self {
            machine: self.machine.scaled(beta)?,
            base: (&self.base * beta.min(1.0))?,
            ..self.clone()
        })
    }

    /// Free chains, drawn from the base.
    pub fn start(&self, len: usize, key: Key) -> Result<Chains> {
        let chains = Chains::free(zeros((len, self.base.elem_count()), self.machine.device())?);
        self.restart(&chains, key)?;
        Ok(chains)
    }

    /// A chain for each row, with its known values clamped and its NaNs drawn from the base.
    pub fn start_given(&self, known: &Tensor, streams: Option<Tensor>, key: Key) -> Result<Chains> {
        let states = zeros((known.dim(0)?, self.base.elem_count()), self.machine.device())?;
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
        self.stretches(chains, from, to, count, key)
            .try_for_each(|sweeps| self.machine.sweep(sweeps))
    }

    /// Glides, and returns each chain's log importance weight for the move from `from` to `to`.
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
        for sweeps in self.stretches(chains, from, to, count, key) {
            self.machine.sweep(Sweeps { excess: Some(&excess), ..sweeps })?;
            for (log_weight, excess) in log_weights.iter_mut().zip(excess.to_vec1::<f32>()?) {
                *log_weight += f64::from(excess) * (to - from) / count as f64;
            }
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
        let chains = self.start_given(known, streams, key.fold(0))?;
        self.run_between(&chains, LOWEST_BETA.into(), 1.0, count, key.fold(1))?;
        self.run(&chains, count, key.fold(2))?;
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
            key: key.fold(done as u64),
            excess: None,
        })
    }
}
