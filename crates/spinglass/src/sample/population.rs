//! Annealing from each of a model's modes at once, so that every mode gets its true weight.
//!
//! Runs from a single base all fall into whichever mode appears first. So each mode has a base of
//! its own, and the runs of all are pooled by multiple importance sampling.

use candle_core::{Device, Tensor};
use nalgebra::DMatrix;

use super::{log_sum_exp, pick};
use crate::kernel::{assign, cumulant};
use crate::model::{Clusters, Gibbs, Machine, Rbm};
use crate::progress::{Meter, Task};
use crate::{Key, Result, streams};

/// A run is cut into this many stretches, between which runs may be resampled.
const STRETCHES: usize = 50;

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
        let bases = modes.inputs.to_device(&Device::Cpu)?;
        let bases = bases.pad_with_zeros(1, 0, self.base.elem_count() - bases.dim(1)?)?;
        let log_zs = Vec::from_iter(bases.to_vec2()?.into_iter().map(|base| self.log_z_of(base)));
        let each = numbers.iter().map(|&number| log_zs[number as usize]).collect();
        Ok((
            Self { base: pick(&bases, numbers)?.to_device(self.base.device())?, ..self.clone() },
            each,
        ))
    }

    /// The mode of each state.
    pub(crate) fn modes_of(&self, states: &Tensor) -> Result<Vec<usize>> {
        let Some(modes) = &self.modes else { return Ok(vec![0; states.dim(0)?]) };
        Ok(modes.of_states(states)?.to_vec1::<u32>()?.into_iter().map(|it| it as usize).collect())
    }

    /// Each state's base and its mode, where each base has so many adjacent `runs`.
    fn routes(&self, states: &Tensor, runs: usize) -> Result<Vec<(usize, usize)>> {
        Ok((0..).map(|run| run / runs).zip(self.modes_of(states)?).collect())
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
        let routes = self.routes(&states, each.runs)?;
        let mut traffic = DMatrix::<f64>::zeros(bases, bases);
        routes.iter().for_each(|&route| traffic[route] += 1.0);
        // A run's share must not depend on the run itself, or the estimate would be biased.
        let shares = DMatrix::from_fn(bases, bases, |base, mode| {
            let mut others = traffic.clone();
            others[(base, mode)] = (others[(base, mode)] - 1.0).max(0.0);
            attribution(&others)[(base, mode)]
        });
        for (log_weight, &route) in log_weights.iter_mut().zip(&routes) {
            *log_weight += (shares[route] * bases as f64).ln();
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
            let key_of = |stream: Stream| key.fold(stream).fold(stretch);
            let routes = self.routes(&chains.states, runs)?;
            let parents = resample_by_route(&mut log_weights, &routes, key_of(Stream::Resampling));
            assign(&chains.states, &pick(&chains.states, &parents)?)?;
            let [from, to] = [stretch, stretch + 1].map(|at| at as f64 / stretches as f64);
            let key = key_of(Stream::Sweeps);
            let gains = self.anneal(&chains, from, to, temperatures.div_ceil(stretches), key)?;
            log_weights.iter_mut().zip(gains).for_each(|(log_weight, gain)| *log_weight += gain);
            meter.advance(1)?;
        }
        Ok((chains.states, log_weights))
    }
}

/// Each run's parent, which is itself unless the weights on its route have grown uneven. Then they are made equal.
///
/// Routes do not compete, since runs that stray into a heavier mode would crowd out those that stay in their own.
fn resample_by_route(log_weights: &mut [f64], routes: &[(usize, usize)], key: Key) -> Vec<u32> {
    let mut parents = Vec::from_iter(0..routes.len() as u32);
    let mut by_route = Vec::from_iter(0..routes.len());
    by_route.sort_by_key(|&run| routes[run]);
    for runs in by_route.chunk_by(|&first, &next| routes[first] == routes[next]) {
        let log_total = log_sum_exp(runs.iter().map(|&run| log_weights[run]));
        let shares = Vec::from_iter(runs.iter().map(|&run| (log_weights[run] - log_total).exp()));
        let effective = shares.iter().map(|share| share * share).sum::<f64>().recip();
        if effective < runs.len() as f64 / 2.0 {
            let chosen = key.fold(runs[0]).resample(shares.into_iter(), runs.len());
            for (&run, parent) in runs.iter().zip(chosen) {
                parents[run] = runs[parent as usize] as u32;
                log_weights[run] = log_total - (runs.len() as f64).ln();
            }
        }
    }
    parents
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
/// Any shares that sum to 1 for each mode would do on average. A mode that holds on to its own runs is
/// left to them, since others cross a phase transition to get there and most likely have too little
/// weight. Any other is shared by the bases that often reach it.
pub fn attribution(traffic: &DMatrix<f64>) -> DMatrix<f64> {
    // Even a mode that no run has reached is its own base's.
    let counts = traffic + DMatrix::identity(traffic.nrows(), traffic.ncols()) * 0.1;
    let routes = with_unit_columns(counts.transpose()).transpose();
    // A few runs show little, so bases that reach the same modes pool theirs.
    let mut shares = &routes * with_unit_columns(counts).transpose() * &routes;
    for (mode, mut column) in shares.column_iter_mut().enumerate() {
        let (least, own) = (column.max() / 3.0, routes[(mode, mode)].powi(2));
        column.apply(|share| *share = if *share < least { 0.0 } else { *share });
        column *= (1.0 - own) / column.sum();
        column[mode] += own;
    }
    shares
}

fn with_unit_columns(mut matrix: DMatrix<f64>) -> DMatrix<f64> {
    matrix.column_iter_mut().for_each(|mut column| column /= column.sum());
    matrix
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_heavy_stray_does_not_replace_the_runs_that_stay_in_their_mode() {
        let routes = [(0, 0), (0, 1), (0, 0), (0, 0), (1, 1)];
        let mut log_weights = [-30.0, 50.0, 3f64.ln(), -30.0, 9.0];
        assert_eq!(resample_by_route(&mut log_weights, &routes, Key::new(0)), [2, 1, 2, 2, 4]);
        assert_eq!(log_weights.map(|it| (it * 1e6).round() / 1e6), [0.0, 50.0, 0.0, 0.0, 9.0]);
    }
}
