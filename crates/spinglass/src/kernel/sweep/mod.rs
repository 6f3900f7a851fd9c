//! Gibbs sweeps of many chains.
//!
//! Few units change in a sweep. So on the CPU a thread takes a group of chains through all their
//! sweeps, keeps the units' inputs, and adds a row of weights only for a unit that has changed.
//! A small RBM is faster with a chain in each lane of a vector.

mod general;
mod gpu;
mod lanes;
mod restricted;
mod small;
mod tempering;

use candle_core::Tensor;
use rayon::prelude::*;

use super::cuda::Argument::{self, Float, In, InU32, Null, Random, Size};
use super::cuda::Gpu;
use super::streams_or_rows;
use super::{assign, host};
use crate::error::require;
use crate::units::Units;
use crate::{Key, Result};
pub use general::GeneralSweep;
pub use restricted::RestrictedSweep;
pub use small::SmallRbm;
pub use tempering::{Tempering, Turn};

/// Sweeps after which a chain's inputs are summed afresh, so that rounding cannot build up.
const REFRESH: usize = 64;
/// Chains in a group, which share each trip of the weights into the cache.
const GROUP: usize = 128;

/// Independent Markov chains, a row for each.
#[derive(Clone, Debug)]
pub struct Chains {
    /// `[chains, columns]`. An RBM's hidden units are drawn anew in each sweep, and not kept.
    pub states: Tensor,
    /// `[chains, visible columns]`: the values that stay clamped, and NaN for those that run free.
    pub known: Option<Tensor>,
    /// `[chains]`: what each chain multiplies β by.
    pub ladder: Option<Tensor>,
    /// `[chains]` of u32: each chain's row of random numbers, in place of its own number.
    pub streams: Option<Tensor>,
}

impl Chains {
    /// A view of `len` of the chains, which keep their random streams.
    pub(crate) fn part(&self, first: usize, len: usize) -> Result<Self> {
        let part =
            |all: &Option<Tensor>| all.as_ref().map(|it| it.narrow(0, first, len)).transpose();
        let numbers = Tensor::arange(first as u32, (first + len) as u32, self.states.device())?;
        Ok(Self {
            states: self.states.narrow(0, first, len)?,
            known: part(&self.known)?,
            ladder: part(&self.ladder)?,
            streams: Some(part(&self.streams)?.unwrap_or(numbers)),
        })
    }
}

/// Some sweeps along the path log p(y) = `base`·y + β U(y), where U(y) = −E(y) − `base`·y.
/// At β = 0 the units are independent, and at β = 1 they follow the model.
#[derive(Clone, Copy)]
pub struct Sweeps<'a> {
    pub chains: &'a Chains,
    /// An input for each column of the states, or a row of them for each chain.
    pub base: &'a Tensor,
    pub count: usize,
    /// Of the first sweep.
    pub beta: f32,
    /// Added to β for each further sweep.
    pub beta_step: f32,
    pub key: Key,
    /// `[chains]`: receives the sum of U as it stands after each sweep.
    pub excess: Option<&'a Tensor>,
}

/// One chain of [`Sweeps`], on the CPU.
struct Chain<'a> {
    state: &'a mut [f32],
    known: &'a [f32],
    rung: f32,
    stream: usize,
    excess: f64,
}

impl Chain<'_> {
    #[inline(always)]
    fn is_free(&self, column: usize) -> bool {
        self.known.get(column).is_none_or(|known| known.is_nan())
    }
}

impl Sweeps<'_> {
    fn beta_at(&self, sweep: usize) -> f32 {
        self.beta + sweep as f32 * self.beta_step
    }

    /// Has `run` take only `len` of the chains.
    pub(crate) fn with_part(
        &self,
        first: usize,
        len: usize,
        run: impl Fn(Sweeps) -> Result<()>,
    ) -> Result<()> {
        let base = &if self.base.rank() == 1 {
            self.base.clone()
        } else {
            self.base.narrow(0, first, len)?
        };
        let excess = self.excess.map(|excess| excess.narrow(0, first, len)).transpose()?;
        run(Sweeps {
            chains: &self.chains.part(first, len)?,
            base,
            excess: excess.as_ref(),
            ..*self
        })
    }

    /// For CPU bodies, which take one base: has `run` take each stretch of chains that share theirs.
    fn for_each_base(&self, run: impl Fn(Sweeps) -> Result<()>) -> Result<()> {
        if self.base.rank() == 1 {
            return run(*self);
        }
        let mut first = 0;
        for alike in self.base.to_vec2::<f32>()?.chunk_by(Vec::eq) {
            let base = &self.base.get(first)?;
            Sweeps { base, ..*self }.with_part(first, alike.len(), &run)?;
            first += alike.len();
        }
        Ok(())
    }

    /// For CUDA bodies: the base, and its stride from one chain to the next.
    fn base_arguments(&self, is_state: bool) -> [Argument<'_>; 2] {
        let stride = if let &[_, columns] = self.base.dims() { columns } else { 0 };
        [if is_state { In(self.base, self.base.elem_count()) } else { Null }, Size(stride)]
    }

    /// Checks every shape against the states' columns, and returns the number of chains.
    fn len(&self, columns: usize) -> Result<usize> {
        let Chains { states, known, ladder, streams } = self.chains;
        let len = states.dim(0)?;
        let mut vectors = [ladder.as_ref(), streams.as_ref(), self.excess].into_iter().flatten();
        require!(
            states.dims() == [len, columns]
                && (self.base.dims() == [columns] || self.base.dims() == [len, columns])
                && vectors.all(|vector| vector.dims() == [len])
                && known
                    .as_ref()
                    .is_none_or(|it| matches!(*it.dims(), [n, c] if n == len && c <= columns)),
            "the chains do not suit a machine of {columns} columns"
        );
        Ok(len)
    }

    /// Runs `body` on groups of chains, with their known values in place, and keeps their excess.
    fn for_each_group(&self, body: impl Fn(&mut [Chain]) + Sync) -> Result<()> {
        let Chains { states, known, ladder, streams } = self.chains;
        let (columns, clamped) =
            (states.dim(1)?, known.as_ref().map_or(0, |known| known.dims()[1]));
        let (known, ladder) = (
            known.as_ref().map(host::read).transpose()?,
            ladder.as_ref().map(host::read).transpose()?,
        );
        let streams = streams.as_ref().map(host::read::<u32>).transpose()?;
        let (known, ladder, streams) =
            (known.as_deref().unwrap_or_default(), ladder.as_deref(), streams.as_deref());
        let mut excess = Vec::new();
        host::write(states, |states| {
            let chains = states.chunks_mut(columns).enumerate().map(|(number, state)| {
                let known = &known[number * clamped..][..clamped];
                clamp(state, known);
                let rung = ladder.map_or(1.0, |ladder| ladder[number]);
                let stream = streams.map_or(number, |streams| streams[number] as usize);
                Chain { state, known, rung, stream, excess: 0.0 }
            });
            let (mut chains, threads) = (chains.collect::<Vec<_>>(), rayon::current_num_threads());
            let groups = chains.len().div_ceil(GROUP).next_multiple_of(threads).max(1);
            let fewest = host::PIECE.div_ceil(16 * columns * self.count.max(1));
            let size = chains.len().div_ceil(groups).max(fewest);
            chains.par_chunks_mut(size).with_max_len(1).for_each(&body);
            excess.extend(chains.iter().map(|chain| chain.excess as f32));
            Ok(())
        })?;
        self.excess.map_or(Ok(()), |out| assign(out, &Tensor::new(excess, out.device())?))
    }

    /// For references: states with the observed values put back.
    fn clamp(&self, states: &Tensor) -> Result<Tensor> {
        let Some(known) = &self.chains.known else { return Ok(states.clone()) };
        let clamped = known.eq(known)?.where_cond(known, &states.narrow(1, 0, known.dim(1)?)?)?;
        Ok(states.slice_assign(&[0..known.dim(0)?, 0..known.dim(1)?], &clamped)?)
    }

    /// For references: a draw of units whose inputs in the model are `inputs`.
    fn draw(
        &self,
        units: &Units,
        inputs: &Tensor,
        base: &Tensor,
        sweep: usize,
        key: Key,
    ) -> Result<Tensor> {
        let mut pull = (inputs.broadcast_sub(base)? * f64::from(self.beta_at(sweep)))?;
        if let Some(ladder) = &self.chains.ladder {
            pull = pull.broadcast_mul(&ladder.unsqueeze(1)?)?;
        }
        let streams = streams_or_rows(self.chains.streams.as_ref(), inputs.dim(0)?)?;
        units.sample_streams(&units.mean(&pull.broadcast_add(base)?)?, key, &streams)
    }

    /// For CUDA bodies: what `Heat` in heat.cuh takes. Hidden layers have no base and no clamp.
    fn heat(&self, sweep: usize, key: Key, is_state: bool) -> [Argument<'_>; 8] {
        let Chains { known, ladder, streams, .. } = self.chains;
        let known = known.as_ref().filter(|_| is_state);
        let [base, stride] = self.base_arguments(is_state);
        [
            base,
            stride,
            known.map_or(Null, |known| In(known, known.elem_count())),
            Size(known.map_or(0, |known| known.dims()[1])),
            Float(self.beta_at(sweep)),
            ladder.as_ref().map_or(Null, |ladder| In(ladder, ladder.elem_count())),
            streams.as_ref().map_or(Null, |streams| InU32(streams, streams.elem_count())),
            Random(key),
        ]
    }

    /// For CUDA bodies: puts the observed values in place.
    fn clamp_on(&self, gpu: &Gpu) -> Result<()> {
        let Chains { states, known: Some(known), .. } = self.chains else { return Ok(()) };
        let (cells, sizes) = (known.elem_count(), [states.dim(1)?, known.dim(1)?].map(Size));
        let arguments =
            [Argument::Out(states, states.elem_count()), In(known, cells), sizes[0], sizes[1]];
        gpu.launch("clamp_known", cells, &arguments)
    }
}

/// Puts back the values that are known.
#[inline(always)]
fn clamp(state: &mut [f32], known: &[f32]) {
    for (state, &known) in state.iter_mut().zip(known) {
        *state = if known.is_nan() { *state } else { known };
    }
}

/// For the hidden and the visible draw of an RBM's sweep.
fn half_keys(key: Key, sweep: usize) -> [Key; 2] {
    [0, 1].map(|half| key.fold(2 * sweep as u64 + half))
}
