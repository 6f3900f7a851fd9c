//! Annealing from each of a model's modes at once, so that every mode gets its true weight.
//!
//! Runs from a single base all fall into whichever mode appears first. So each mode has a base of
//! its own, and the runs of all are pooled by multiple importance sampling.

use candle_core::Tensor;
use nalgebra::DMatrix;

use super::log_sum_exp;
use crate::kernel::{assign, cumulant};
use crate::model::{Gibbs, Machine, Rbm};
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
    /// The same machine with a base for each of its modes, or just itself.
    pub(crate) fn for_each_mode(&self) -> Result<Vec<Self>> {
        let Some(modes) = &self.modes else { return Ok(vec![self.clone()]) };
        let bases =
            modes.inputs.pad_with_zeros(1, 0, self.base.elem_count() - modes.inputs.dim(1)?)?;
        (0..modes.count()).map(|mode| Ok(Self { base: bases.get(mode)?, ..self.clone() })).collect()
    }

    /// The mode of each state.
    pub(crate) fn modes_of(&self, states: &Tensor) -> Result<Vec<usize>> {
        let Some(modes) = &self.modes else { return Ok(vec![0; states.dim(0)?]) };
        Ok(modes.of_states(states)?.to_vec1::<u32>()?.into_iter().map(|it| it as usize).collect())
    }

    pub(crate) fn base_log_z(&self) -> Result<f64> {
        let own = cumulant(&self.machine.state(), &mut self.base.to_vec1()?);
        let Machine::Restricted(Rbm { hidden, .. }) = &self.machine else { return Ok(own) };
        Ok(own + cumulant(hidden, &mut vec![0.0; hidden.columns()]))
    }

    /// With `resamples`, runs that fall behind in weight give way to copies of those ahead. That
    /// needs fewer temperatures, but the runs are no longer independent.
    pub(crate) fn population(
        &self,
        effort: Annealing,
        resamples: bool,
        key: Key,
    ) -> Result<Population> {
        let bases = self.for_each_mode()?;
        let each = Annealing { runs: effort.runs.div_ceil(bases.len()).max(2), ..effort };
        let meter = Meter::start(Task::Annealing, bases.len())?;
        let (mut states, mut log_weights) = (Vec::new(), Vec::new());
        for (number, base) in bases.iter().enumerate() {
            let (ends, gains) = base.anneal_from_base(each, resamples, key.fold(number))?;
            let log_z = base.base_log_z()?;
            log_weights.extend(gains.into_iter().map(|gain| log_z + gain));
            states.push(ends);
            meter.advance(1)?;
        }
        let states = Tensor::cat(&states, 0)?;
        let routes = Vec::from_iter((0..).map(|run| run / each.runs).zip(self.modes_of(&states)?));
        let mut traffic = DMatrix::zeros(bases.len(), bases.len());
        routes.iter().for_each(|&route| traffic[route] += 1.0);
        for (log_weight, &route) in log_weights.iter_mut().zip(&routes) {
            // A run's share must not depend on the run itself, or the estimate would be biased.
            let mut others = traffic.clone();
            others[route] -= 1.0;
            *log_weight += (attribution(&others)[route] * bases.len() as f64).ln();
        }
        Ok(Population { states, log_weights, routes, traffic })
    }

    fn anneal_from_base(
        &self,
        Annealing { runs, temperatures }: Annealing,
        resamples: bool,
        key: Key,
    ) -> Result<(Tensor, Vec<f64>)> {
        streams! { enum Stream { Start = 0, Sweeps = 1, Resampling = 2 } }
        let (chains, mut log_weights) =
            (self.start(runs, key.fold(Stream::Start))?, vec![0.0; runs]);
        let stretches = if resamples { temperatures.div_ceil(10).min(STRETCHES) } else { 1 };
        let meter = Meter::start(Task::Annealing, stretches)?;
        for stretch in 0..stretches {
            let log_total = log_sum_exp(log_weights.iter().copied());
            let shares = Vec::from_iter(log_weights.iter().map(|it| (it - log_total).exp()));
            if shares.iter().map(|share| share * share).sum::<f64>().recip() < runs as f64 / 2.0 {
                let parents =
                    key.fold(Stream::Resampling).fold(stretch).resample(shares.into_iter(), runs);
                let parents = Tensor::new(parents, self.machine.device())?;
                assign(&chains.states, &chains.states.index_select(&parents, 0)?)?;
                log_weights.fill(log_total - (runs as f64).ln());
            }
            let [from, to] = [stretch, stretch + 1].map(|at| at as f64 / stretches as f64);
            let key = key.fold(Stream::Sweeps).fold(stretch);
            let gains = self.anneal(&chains, from, to, temperatures.div_ceil(stretches), key)?;
            log_weights.iter_mut().zip(gains).for_each(|(log_weight, gain)| *log_weight += gain);
            meter.advance(1)?;
        }
        Ok((chains.states, log_weights))
    }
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
