//! The posterior over unobserved units.

use super::net::{sigmoid, unit_cost};
use super::{BeliefNet, Ensemble};
use crate::{Error, Key, Label, Result, streams};

/// The most unobserved units whose configurations are enumerated.
const MOST_ENUMERATED: usize = 20;
/// One chain seldom crosses between modes, so there are many.
const CHAINS: usize = 1000;
const SWEEPS: usize = 100;

impl BeliefNet {
    /// Exact for up to 20 unseen units, and otherwise by Gibbs sampling.
    pub fn posterior(&self, evidence: &[Option<bool>], key: Key) -> Ensemble {
        match self.enumerate(evidence) {
            Ok((posterior, _)) => posterior,
            Err(_) => self.sampled_posterior(evidence, CHAINS, SWEEPS, key),
        }
    }

    /// log P(evidence), for up to 20 unseen units.
    pub fn log_probability(&self, evidence: &[Option<bool>]) -> Result<f64> {
        Ok(self.enumerate(evidence)?.1)
    }

    /// Where independent chains stand after some sweeps.
    pub fn sampled_posterior(
        &self,
        evidence: &[Option<bool>],
        chains: usize,
        sweeps: usize,
        key: Key,
    ) -> Ensemble {
        streams! { enum Stream { Start = 0, Sweeps = 1 } }
        let chain = |key: Key| {
            let mut state = self.sample_keeping(evidence, key.fold(Stream::Start));
            (0..sweeps).for_each(|sweep| {
                self.sweep(&mut state, evidence, key.fold(Stream::Sweeps.nth(sweep)))
            });
            state
        };
        Ensemble::of_samples((0..chains).map(|number| chain(key.fold(number))).collect())
    }

    /// Draws each unseen unit in turn, given all the others.
    pub fn sweep(&self, state: &mut [bool], evidence: &[Option<bool>], key: Key) {
        for unit in (0..state.len()).filter(|&unit| evidence[unit].is_none()) {
            state[unit] = key.fine_uniform(unit) < sigmoid(self.log_odds(state, unit));
        }
    }

    /// That a unit is on, given all the others: a term from above, and one from each child below.
    pub fn log_odds(&self, state: &[bool], unit: usize) -> f64 {
        let from_below = (unit + 1..state.len()).filter_map(|child| {
            let weight = self.weight(unit, child)?;
            let without = self.input(state, child) - if state[unit] { weight } else { 0.0 };
            Some(unit_cost(without, state[child]) - unit_cost(without + weight, state[child]))
        });
        self.input(state, unit) + from_below.sum::<f64>()
    }

    /// The posterior, and log P(evidence).
    fn enumerate(&self, evidence: &[Option<bool>]) -> Result<(Ensemble, f64)> {
        let unseen: Vec<usize> =
            (0..evidence.len()).filter(|&unit| evidence[unit].is_none()).collect();
        if unseen.len() > MOST_ENUMERATED {
            return Err(Error::TooManyStates);
        }
        let configurations = (0..1usize << unseen.len()).map(|bits| {
            let mut state: Vec<bool> = evidence.iter().map(|&seen| seen == Some(true)).collect();
            unseen
                .iter()
                .enumerate()
                .for_each(|(place, &unit)| state[unit] = bits >> place & 1 == 1);
            let cost = self.cost(&state);
            (state, cost)
        });
        let mut costs: Vec<_> = configurations.collect();
        let least = costs.iter().map(|&(_, cost)| cost).fold(f64::INFINITY, f64::min);
        let total: f64 = costs.iter().map(|(_, cost)| (least - cost).exp()).sum();
        costs.iter_mut().for_each(|(_, cost)| *cost = (least - *cost).exp() / total);
        Ok((Ensemble(costs), total.ln() - least))
    }
}
