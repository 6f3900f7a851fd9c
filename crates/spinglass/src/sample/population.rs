//! Annealing from each of a model's modes at once, so that every mode gets its true weight.
//!
//! Runs from a single base all fall into whichever mode appears first. So each mode has a base of
//! its own, and the runs of all are pooled by multiple importance sampling.

use candle_core::Tensor;
use nalgebra::DMatrix;

use super::{log_sum_exp, pick};
use crate::kernel::{assign, cumulant};
use crate::model::{Clusters, Gibbs, Machine, Rbm};
use crate::progress::{Meter, Task};
use crate::{Key, Result, streams};

/// A run is cut into this many stretches, between which a base's runs may be resampled.
const STRETCHES: usize = 50;
/// What a run counts for in another mode than its own. It has crossed a phase transition to get there,
/// and so most likely has too little weight.
const FOREIGN_TRUST: f64 = 0.1;

/// The length and number of annealing runs.
#[derive(Clone, Copy, Debug)]
pub struct Annealing {
    /// Independent chains.
    pub runs: usize,
    /// Sweeps of each, evenly spaced in β.
    pub temperatures: usize,
}

impl Default for Annealing {
    fn default() -> Self {
        Self { runs: 100, temperatures: 20_000 }
    }
}

/// Weighted states, of which the mean weight estimates Z.
pub struct Population {
    pub states: Tensor,
    pub log_weights: Vec<f64>,
    /// Each run's base, and the mode in which it ended.
    pub routes: Vec<(usize, usize)>,
    /// For each base and mode, the runs that went from the one to the other.
    pub traffic: DMatrix<f64>,
}

impl Gibbs {
    /// The same machine, for chains that each anneal from the base of one of its modes, or from its own
    /// if it has none. It comes with the log normaliser of each chain's base.
    pub(crate) fn with_bases(&self, numbers: &[u32]) -> Result<(Self, Vec<f64>)> {
        let Some(modes) = &self.modes else {
            return Ok((self.clone(), vec![self.base_log_z()?; numbers.len()]));
        };
        let bases =
            modes.inputs.pad_with_zeros(1, 0, self.base.elem_count() - modes.inputs.dim(1)?)?;
        let log_zs = Vec::from_iter(bases.to_vec2()?.into_iter().map(|base| self.log_z_of(base)));
        let each = numbers.iter().map(|&number| log_zs[number as usize]).collect();
        Ok((Self { base: pick(&bases, numbers)?, ..self.clone() }, each))
    }

    /// The mode of each state.
    pub(crate) fn modes_of(&self, states: &Tensor) -> Result<Vec<usize>> {
        let Some(modes) = &self.modes else { return Ok(vec![0; states.dim(0)?]) };
        Ok(modes.of_states(states)?.to_vec1::<u32>()?.into_iter().map(|it| it as usize).collect())
    }

    pub(crate) fn base_log_z(&self) -> Result<f64> {
        Ok(self.log_z_of(self.base.to_vec1()?))
    }

    fn log_z_of(&self, mut base: Vec<f32>) -> f64 {
        let own = cumulant(&self.machine.state(), &mut base);
        let Machine::Restricted(Rbm { hidden, .. }) = &self.machine else { return own };
        own + cumulant(hidden, &mut vec![0.0; hidden.columns()])
    }

    /// With `resamples`, runs that fall behind in weight give way to copies of those ahead. That
    /// needs fewer temperatures, but the runs are no longer independent.
    pub(crate) fn population(
        &self,
        effort: Annealing,
        resamples: bool,
        key: Key,
    ) -> Result<Population> {
        let bases = self.modes.as_ref().map_or(1, Clusters::count);
        let each = Annealing { runs: effort.runs.div_ceil(bases).max(2), ..effort };
        let numbers = Vec::from_iter((0..bases * each.runs).map(|run| (run / each.runs) as u32));
        let (from_bases, log_zs) = self.with_bases(&numbers)?;
        let (states, gains) = from_bases.anneal_from_bases(bases, each, resamples, key)?;
        let mut log_weights =
            Vec::from_iter(log_zs.iter().zip(gains).map(|(log_z, gain)| log_z + gain));
        let routes = Vec::from_iter((0..).map(|run| run / each.runs).zip(self.modes_of(&states)?));
        let mut traffic = DMatrix::zeros(bases, bases);
        routes.iter().for_each(|&route| traffic[route] += 1.0);
        for (log_weight, &route) in log_weights.iter_mut().zip(&routes) {
            // A run's share must not depend on the run itself, or the estimate would be biased.
            let mut others = traffic.clone();
            others[route] -= 1.0;
            *log_weight += (attribution(&others)[route] * bases as f64).ln();
        }
        Ok(Population { states, log_weights, routes, traffic })
    }

    /// Each of so many `bases` has this effort, and its runs are adjacent.
    fn anneal_from_bases(
        &self,
        bases: usize,
        Annealing { runs, temperatures }: Annealing,
        resamples: bool,
        key: Key,
    ) -> Result<(Tensor, Vec<f64>)> {
        streams! { enum Stream { Start = 0, Sweeps = 1, Resampling = 2 } }
        let (chains, mut log_weights) =
            (self.start(bases * runs, key.fold(Stream::Start))?, vec![0.0; bases * runs]);
        let stretches = if resamples { temperatures.div_ceil(10).min(STRETCHES) } else { 1 };
        let meter = Meter::start(Task::Annealing, stretches)?;
        for stretch in 0..stretches {
            let mut parents = Vec::new();
            for (base, own) in log_weights.chunks_mut(runs).enumerate() {
                let key = key.fold(Stream::Resampling).fold(stretch).fold(base);
                parents.extend(
                    resample_if_uneven(own, key).into_iter().map(|run| (base * runs) as u32 + run),
                );
            }
            assign(&chains.states, &pick(&chains.states, &parents)?)?;
            let [from, to] = [stretch, stretch + 1].map(|at| at as f64 / stretches as f64);
            let key = key.fold(Stream::Sweeps).fold(stretch);
            let gains = self.anneal(&chains, from, to, temperatures.div_ceil(stretches), key)?;
            log_weights.iter_mut().zip(gains).for_each(|(log_weight, gain)| *log_weight += gain);
            meter.advance(1)?;
        }
        Ok((chains.states, log_weights))
    }
}

/// Each run's parent, which is itself unless the weights have grown uneven. Then they are made equal.
fn resample_if_uneven(log_weights: &mut [f64], key: Key) -> Vec<u32> {
    let (runs, log_total) = (log_weights.len(), log_sum_exp(log_weights.iter().copied()));
    let shares = Vec::from_iter(log_weights.iter().map(|it| (it - log_total).exp()));
    if shares.iter().map(|share| share * share).sum::<f64>().recip() < runs as f64 / 2.0 {
        log_weights.fill(log_total - (runs as f64).ln());
        return key.resample(shares.into_iter(), runs);
    }
    (0..runs as u32).collect()
}

impl Population {
    /// The share of the weight that has ended in each mode.
    pub fn mode_shares(&self) -> Vec<f64> {
        let mut sums = vec![0.0; self.traffic.ncols()];
        self.routes.iter().zip(self.shares()).for_each(|(route, share)| sums[route.1] += share);
        sums
    }

    /// The weights, with a sum of 1.
    pub fn shares(&self) -> Vec<f64> {
        let log_total = log_sum_exp(self.log_weights.iter().copied());
        self.log_weights.iter().map(|log_weight| (log_weight - log_total).exp()).collect()
    }
}

/// For each base and mode, the share of the mode that the base's runs answer for.
///
/// Any shares that sum to 1 for each mode would do on average. These follow the traffic, so that a
/// mode is left to the bases that reach it, and mostly to its own.
fn attribution(traffic: &DMatrix<f64>) -> DMatrix<f64> {
    let mut shares = traffic * FOREIGN_TRUST;
    shares.set_diagonal(&traffic.diagonal().add_scalar(1.0));
    shares.column_iter_mut().for_each(|mut column| column /= column.sum());
    shares
}
