//! The settings of maximum likelihood for Boltzmann machines, and their defaults.

use serde::{Deserialize, Serialize};

use super::thresholds::HIDDEN_UNITS_WORTH_KEEPING;
use super::{Reconstruction, budget};
use crate::Precision;
use crate::model::Machine;
use crate::units::{Kind, Units};

/// The work of an RBM's chains, in additions of a weight: for any rows, for each one, and at most.
/// The last takes a few minutes.
const LEAST_WORK: f64 = 6e11;
const WORK_FOR_A_ROW: f64 = 1.2e8;
const MOST_WORK: f64 = 6.3e12;
const WORK_OF_A_DRAW: f64 = 100.0;
/// The bits at which the optimiser is halfway from Adam to plain descent. Adam learns NLTCS's 16 and
/// the shifter's 19 better, they are level from 180 to 500, and descent is better on MNIST's 784.
const BITS_FOR_HALF_SOFTNESS: f32 = 200.0;
/// Steps × the L2 penalty, by when the penalty has balanced the gradient.
const SETTLING: f32 = 15.0;
const MOST_TRIAL_STEPS: usize = 2000;
/// Of an annealing run after training, however short that was.
const FEWEST_TEMPERATURES: usize = 100;

/// How the negative phase is sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sampler {
    /// Contrastive divergence: chains start at each batch. A general machine always samples states.
    Cd(Reconstruction),
    /// Persistent contrastive divergence: chains carry on from one update to the next.
    Pcd,
    /// Parallel tempering, with persistent chains at this many temperatures.
    Tempering(usize),
}

/// The settings of a probability model's training.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Likelihood {
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
    /// Adam's highest rate. It warms up, and falls to zero over the last 70% of the run.
    pub rate: f32,
    /// From 0 for Adam to 1 for Adam with no momentum and an ε of 0.1, which is nearly SGD.
    pub softness: f32,
    /// The L2 penalty on weights, added to the gradient.
    pub weight_cost: f32,
    /// The L1 penalty on weights, which drives small ones to zero.
    pub l1_cost: f32,
    /// Where the negative phase comes from.
    pub sampler: Sampler,
    /// Sweeps for each update.
    pub steps: usize,
    /// Persistent chains at β = 1.
    pub chains: usize,
    /// Whether an RBM learns each Gaussian column's noise standard deviation, without which it
    /// cannot model correlated real-valued columns. It is off by default, since the rows must then
    /// be scaled by the model's [`std_devs`](crate::sample::Gibbs::std_devs).
    pub learns_std_devs: bool,
    /// Of the gradient's products.
    pub precision: Precision,
}

impl Likelihood {
    /// Settings for a machine of this size and kind, and this many rows.
    pub fn suited_to(rows: usize, machine: &Machine) -> Self {
        let units = machine.state();
        match machine {
            Machine::Restricted(rbm) => {
                Self::suited_to_rbm(rows, &units, rbm.hidden.columns()).for_hidden(&rbm.hidden)
            }
            Machine::General(net) if net.hidden.columns() > 0 => {
                Self::for_steps(20_000, 5, 0.04, rows, &units)
            }
            Machine::General(_) => Self::for_steps(8000, 5, 0.02, rows, &units),
        }
    }

    /// The same, for an RBM with hidden bits that is not built yet.
    pub fn suited_to_rbm(rows: usize, visible: &Units, hidden: usize) -> Self {
        // In additions of a weight. Discrete units mostly stay as they were, and then add nothing.
        let changing = if visible.any(Kind::is_real_valued) { 1.0 } else { 0.15 };
        let sweep = visible.columns() as f64 * (changing * hidden as f64 + WORK_OF_A_DRAW);
        let (steps, chains) = (rows.clamp(20_000, 45_000) as f64, 100.0);
        // The more rows, the sharper the model, and the more slowly its chains mix.
        let sweeps = (7.0 + rows as f64 / 20_000.0).min(10.0);
        let affordable = (LEAST_WORK + WORK_FOR_A_ROW * rows as f64).min(MOST_WORK) / sweep;
        // A large machine on few rows gets fewer of all three alike.
        let share = (affordable / (steps * chains * sweeps)).cbrt().min(1.0);
        let [steps, chains, sweeps] =
            [steps, chains, sweeps].map(|it| (share * it).ceil() as usize);
        let settings = Self {
            chains: chains.max(16),
            ..Self::for_steps(steps.max(2000), sweeps, 0.04, rows, visible)
        };
        if !visible.all(Kind::is_binary) {
            return settings;
        }
        // Among many bits some are rarely on, and Adam would give their weights as much noise as any.
        // It would also let the biases of saturated hidden units wander, and with them the modes' weights.
        let softness = 1.0 / (1.0 + (BITS_FOR_HALF_SOFTNESS / visible.columns() as f32).powi(3));
        // A spin has four times the variance of a bit.
        let soft_rate = if visible.any(Kind::is_signed) { 0.0165 / 4.0 } else { 0.0165 };
        Self {
            rate: settings.rate + softness * (soft_rate - settings.rate),
            softness,
            weight_cost: settings.weight_cost.max(5e-5 * softness),
            ..settings
        }
    }

    /// A long run, for an RBM that is worth the wait.
    pub fn best_for_rbm(rows: usize, visible: &Units, hidden: usize) -> Self {
        let suited = Self::suited_to_rbm(rows, visible, hidden);
        Self {
            epochs: 3 * suited.epochs,
            // Most of a wide machine's weights fit only chance correlations, which shrink as 1/√rows.
            weight_cost: (1.0 - suited.softness) * suited.weight_cost,
            l1_cost: suited.softness * 0.04 / (rows as f32).sqrt(),
            ..suited
        }
    }

    /// The settings of an RBM with hidden bits, for one with these hidden units.
    pub fn for_hidden(self, hidden: &Units) -> Self {
        // A rectified unit has up to four times the variance of a bit.
        let is_rectified = hidden.any(|kind| kind == Kind::Relu);
        Self { rate: if is_rectified { self.rate / 4.0 } else { self.rate }, ..self }
    }

    /// For an RBM that learns the hidden states of one with these units and this many hidden.
    pub fn suited_to_upper_rbm(rows: usize, below: (&Units, usize), hidden: usize) -> Self {
        let suited = Self::suited_to_rbm(rows, &Units::new(Kind::Bernoulli, below.1), hidden);
        if below.1 < HIDDEN_UNITS_WORTH_KEEPING || !can_mirror(below.0, hidden) {
            return suited;
        }
        // It starts out good, and a weight cost or noisy steps would lose more than it has to gain.
        let epochs = budget::epochs(7000, rows, suited.batch_size, 1..=1000);
        Self { epochs, rate: 0.001, softness: 0.0, weight_cost: 0.0, steps: 15, ..suited }
    }

    fn for_steps(steps: usize, sweeps: usize, rate: f32, rows: usize, units: &Units) -> Self {
        let batch_size = budget::batch_size(rows, 16..=100);
        // Families of sequences hold near copies. A weaker penalty gives them narrow modes that no
        // chain finds.
        let least_cost = if units.any(Kind::is_categorical) { 1e-3 } else { 2e-5 };
        let units =
            units.spans().map(|span| span.columns.len() / span.kind.columns() * span.kind.draws());
        let units = units.sum::<usize>() as f32;
        Self {
            epochs: budget::epochs(steps, rows, batch_size, 1..=1000),
            batch_size,
            // A hidden unit sums the changes to all its weights.
            rate: (rate / units.sqrt()).min(0.01),
            // A fixed prior on each weight, shared among the rows.
            weight_cost: (0.5 / rows as f32).max(least_cost),
            l1_cost: 0.0,
            softness: 0.0,
            sampler: Sampler::Pcd,
            steps: sweeps,
            chains: 100,
            learns_std_devs: false,
            precision: Precision::Auto,
        }
    }

    /// A run of a few hundredths of this one's work on this many rows, to try a setting with. A short
    /// run has none.
    pub fn trial(&self, rows: usize) -> Option<Self> {
        let most = budget::epochs(MOST_TRIAL_STEPS, rows, self.batch_size, 1..=1000);
        let epochs = (self.epochs / 8).min(most);
        (epochs > 0).then_some(Self { epochs, steps: 1, ..*self })
    }

    /// With a stronger L2 penalty. If the weights then settle sooner on this many rows, it has fewer epochs.
    pub fn with_weight_cost(self, weight_cost: f32, rows: usize) -> Self {
        let steps = self.epochs as f32 * rows.div_ceil(self.batch_size) as f32;
        let share = SETTLING / (weight_cost * steps);
        let share = share.max(self.weight_cost / weight_cost).clamp(0.25, 1.0);
        Self { epochs: (share * self.epochs as f32).ceil() as usize, weight_cost, ..self }
    }

    /// The temperatures of an annealing run after training on this many rows, at which a few
    /// hundred runs take at most a few hundredths of the time that training did.
    pub fn temperatures_after(&self, rows: usize) -> usize {
        ((self.sweeps(rows) / 15_000.0) as usize).clamp(FEWEST_TEMPERATURES, 1000)
    }

    /// The sweeps of all its chains together, in a run on this many rows.
    pub fn sweeps(&self, rows: usize) -> f64 {
        let updates = self.epochs as f64 * rows.div_ceil(self.batch_size) as f64;
        updates * (self.steps * self.chains) as f64
    }

    /// Enough temperatures for parallel tempering to accept swaps.
    pub fn temperatures_for(state: &Units) -> usize {
        state.each().count().isqrt().clamp(6, 20)
    }
}

/// Whether a hidden layer of this size can stand for the units two layers below it.
pub(super) fn can_mirror(units: &Units, size: usize) -> bool {
    units.columns() <= size && units.all(Kind::is_logistic)
}
