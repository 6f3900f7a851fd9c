//! Imputation: the posterior over a row's missing values (NaN), and over the hidden units.
//!
//! Clamped chains stick when missing values exclude each other. So a few of them, or an RBM's few
//! hidden units, are enumerated, and more are sampled by parallel tempering.

use candle_core::{Device, Tensor};

use super::gibbs::LOWEST_BETA;
use super::{Enumeration, Ladder, Mixture, Routes, pick};
use crate::model::{Gibbs, Machine, replace_missing};
use crate::progress::{Task, track};
use crate::{Key, Result, streams};

/// Nanoseconds for which enumerating one row beats tempering it.
const MOST_ENUMERATION: f64 = 1e6;
const RUNGS: usize = 6;
const SWEEPS_TO_SETTLE: usize = 40;
const SWEEPS_TO_AVERAGE: usize = 100;
/// The mean of this many adds about a thousandth to the RMS error of an imputed value.
const MOST_DRAWS: usize = 480;
/// Values in the states of all the chains that run together.
const MOST_VALUES: usize = 1 << 21;

streams! { enum Stream { Start = 0, BurnIn = 1, Sweeps = 2, Exact = 3, Mixture = 4 } }

impl Gibbs {
    /// Imputes each missing value with its posterior mean. A row's result does not depend on the
    /// others.
    pub fn fill(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        self.visible_part(&self.mean_states(known, key)?)
    }

    /// The means of the hidden units for each row. An RBM first imputes any missing values.
    pub fn encode(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        let states = self.mean_states(known, key)?;
        match &self.machine {
            Machine::Restricted(rbm) => rbm.upward().means(&states),
            Machine::General(net) => {
                Ok(states.narrow(1, net.visible.columns(), net.hidden.columns())?)
            }
        }
    }

    fn mean_states(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        // A small machine can afford more ladders, and so less noise.
        let ladders = (3000.0 / self.machine.cost_of_a_state()).clamp(1.0, 8.0) as usize;
        let tempered = |_: &[u32], known: &Tensor| {
            let (copies, streams) = side_by_side(known, RUNGS, ladders)?;
            let ladder = self.settled_ladder(&copies, streams, key)?;
            let sweeps = SWEEPS_TO_AVERAGE.min(MOST_DRAWS / ladders);
            let sums = ladder.sum_cold(self, sweeps, key.fold(Stream::Sweeps))?;
            let scale = 1.0 / (sweeps * ladders) as f32;
            Ok((sums.reshape((known.dim(0)?, ladders, ()))?.sum(1)? * f64::from(scale))?)
        };
        let mixed = |mixture: &Mixture, known: &Tensor| Ok(mixture.posterior(known)?.visible_means);
        self.row_by_row(
            known,
            RUNGS * ladders,
            |_, enumeration| enumeration.means(),
            mixed,
            tempered,
        )
    }

    /// One joint sample of each row's missing values.
    pub fn sample_given(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        let tempered = |numbers: &[u32], known: &Tensor| {
            let streams = (0..RUNGS as u32)
                .flat_map(|rung| numbers.iter().map(move |row| row * RUNGS as u32 + rung));
            let streams = Tensor::from_iter(streams, known.device())?;
            let ladder = self.settled_ladder(&known.repeat((RUNGS, 1))?, streams, key)?;
            ladder.advance(self, 0, SWEEPS_TO_AVERAGE, key.fold(Stream::Sweeps))?;
            ladder.cold()
        };
        let exact = |row: usize, enumeration: &Enumeration| {
            enumeration.draw(1, key.fold(Stream::Exact).fold(row))
        };
        let mixed =
            |mixture: &Mixture, known: &Tensor| mixture.draw(known, key.fold(Stream::Mixture));
        self.visible_part(&self.row_by_row(known, RUNGS, exact, mixed, tempered)?)
    }

    /// Each row after exactly `sweeps` clamped sweeps from the base.
    pub fn sample_given_after(&self, sweeps: usize, known: &Tensor, key: Key) -> Result<Tensor> {
        let chains = self.start_given(known, None, key.fold(Stream::Start))?;
        self.run(&chains, sweeps, key.fold(Stream::BurnIn))?;
        self.visible_part(&chains.states)
    }

    /// A chain for each row, rung by rung.
    fn settled_ladder(&self, known: &Tensor, streams: Tensor, key: Key) -> Result<Ladder> {
        let ladder = Ladder::new(
            self.start_given(known, Some(streams), key.fold(Stream::Start))?,
            RUNGS,
            LOWEST_BETA,
        )?;
        ladder.advance(self, 0, SWEEPS_TO_SETTLE, key.fold(Stream::BurnIn))?;
        Ok(ladder)
    }

    /// A state for each row: by its cheapest route.
    fn row_by_row(
        &self,
        known: &Tensor,
        chains_per_row: usize,
        exact: impl Fn(usize, &Enumeration) -> Result<Vec<f32>>,
        mixed: impl Fn(&Mixture, &Tensor) -> Result<Tensor>,
        tempered: impl Fn(&[u32], &Tensor) -> Result<Tensor>,
    ) -> Result<Tensor> {
        let mut states = known.to_vec2::<f32>()?;
        let routes = Routes::plan(&self.machine, &states, Enumeration::cost, MOST_ENUMERATION)?;
        track(Task::Enumerating, routes.enumerated.iter().map(|&row| row as usize), |row| {
            states[row] = exact(row, &Enumeration::new(&self.machine, &states[row]))?;
            Ok(())
        })?;
        let mut keep = |rows: &[u32], found: Tensor| {
            rows.iter()
                .zip(found.to_vec2()?)
                .for_each(|(&row, state)| states[row as usize] = state);
            Result::Ok(())
        };
        if let Some((mixture, known)) = routes.mixture(&self.machine, known)? {
            keep(&routes.mixed, replace_missing(&known, &mixed(&mixture, &known)?)?)?;
        }
        let parts =
            routes.sampled.chunks(MOST_VALUES.div_ceil(chains_per_row * self.base.elem_count()));
        track(Task::Sampling, parts, |rows| keep(rows, tempered(rows, &pick(known, rows)?)?))?;
        Ok(Tensor::new(states, &Device::Cpu)?.to_device(known.device())?)
    }
}

/// The rows and the [`row_streams`] of `groups` × `copies` chains for each row. In a group the copies
/// of a row lie side by side, since a sweep skips the units that neighbouring chains all clamp.
pub fn side_by_side(known: &Tensor, groups: usize, copies: usize) -> Result<(Tensor, Tensor)> {
    let len = known.dim(0)?;
    let streams = row_streams(known, groups * copies)?.reshape((groups, copies, len))?;
    let rows =
        Vec::from_iter((0..groups * len * copies).map(|chain| (chain / copies % len) as u32));
    Ok((pick(known, &rows)?, streams.transpose(1, 2)?.flatten_all()?))
}

/// Streams for `copies` chains of each row, a copy of all the rows at a time. They are hashes of
/// the observed values, so that a row has the same random numbers wherever it stands.
pub fn row_streams(known: &Tensor, copies: usize) -> Result<Tensor> {
    let hash = |row: &Vec<f32>| {
        let bits = row
            .iter()
            .map(|&value| if value.is_nan() { u32::MAX } else { (value + 0.0).to_bits() });
        bits.fold(Key::new(0), |key, bits| key.fold(bits)).0[0]
    };
    let hashes: Vec<u32> = known.to_vec2()?.iter().map(hash).collect();
    let streams =
        (0..copies as u32).flat_map(|copy| hashes.iter().map(move |hash| hash.wrapping_add(copy)));
    Ok(Tensor::from_iter(streams, known.device())?)
}
