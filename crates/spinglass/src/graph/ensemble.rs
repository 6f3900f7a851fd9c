//! Distributions over configurations, and learning from them.

use super::BeliefNet;
use super::net::sigmoid;

/// Distinct configurations, with probabilities that add up to 1.
#[derive(Clone, Debug)]
pub struct Ensemble(pub Vec<(Vec<bool>, f64)>);

/// The variational free energy: the nats that it takes to send some evidence with hidden states
/// drawn from an ensemble.
#[derive(Clone, Copy, Debug)]
pub struct FreeEnergy {
    /// The mean cost of a configuration.
    pub expected_energy: f64,
    /// The ensemble's entropy, which bits-back coding recovers.
    pub bits_back: f64,
}

impl FreeEnergy {
    /// At least −log P(evidence), and just that at the posterior.
    pub fn total(&self) -> f64 {
        self.expected_energy - self.bits_back
    }
}

impl Ensemble {
    /// Each distinct configuration with its share of these.
    pub fn of_samples(mut samples: Vec<Vec<bool>>) -> Self {
        samples.sort_unstable();
        let shares = samples
            .chunk_by(|a, b| a == b)
            .map(|same| (same[0].clone(), same.len() as f64 / samples.len() as f64));
        Self(shares.collect())
    }

    /// The probability that a unit is on.
    pub fn chance(&self, unit: usize) -> f64 {
        self.mean(|state| f64::from(state[unit]))
    }

    /// The expected value of anything about a configuration.
    pub fn mean(&self, of: impl Fn(&[bool]) -> f64) -> f64 {
        self.0.iter().map(|(state, probability)| probability * of(state)).sum()
    }
}

impl BeliefNet {
    /// The ensemble's free energy, in its two parts.
    pub fn free_energy(&self, ensemble: &Ensemble) -> FreeEnergy {
        let possible = ensemble
            .0
            .iter()
            .map(|&(_, probability)| probability)
            .filter(|&probability| probability > 0.0);
        FreeEnergy {
            expected_energy: ensemble.mean(|state| self.cost(state)),
            bits_back: possible.map(|p| p * p.recip().ln()).sum(),
        }
    }

    /// The net after one step of the delta rule, which lowers the ensemble's expected energy:
    /// each weight gains `rate` × ⟨parent × (child − its probability)⟩.
    #[must_use]
    pub fn learn(&self, ensemble: &Ensemble, rate: f64) -> Self {
        let mut next = self.clone();
        for (state, probability) in &ensemble.0 {
            for (child, &on) in state.iter().enumerate() {
                let step = rate * probability * (f64::from(on) - sigmoid(self.input(state, child)));
                next.bias[child] += step;
                let from_parents = next.weight[child].iter_mut().zip(state).filter(|&(_, &on)| on);
                from_parents
                    .filter_map(|(weight, _)| weight.as_mut())
                    .for_each(|weight| *weight += step);
            }
        }
        next
    }
}
