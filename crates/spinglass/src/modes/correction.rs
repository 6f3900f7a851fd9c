//! The last step of training a Boltzmann machine: giving each separate mode the data's share.
//!
//! Training mostly holds their weights to within a nat or two. Rounds of annealing from each of them
//! measure what is left, and small changes to the biases correct it.

use candle_core::{DType, Tensor};
use nalgebra::DVector;

use super::directions::Directions;
use super::sample_of;
use super::separation::Modes;
use crate::model::{Clusters, Gibbs, Machine, parameter_count};
use crate::progress::{Meter, Task};
use crate::rows::{Adjusted, Rows};
use crate::sample::{Annealing, Population, log_sum_exp};
use crate::{Key, Result, streams};

/// In each of a round's two populations.
const RUNS: usize = 256;
const RUNS_FOR_EACH_MODE: usize = 40;
const MOST_ROUNDS: usize = 16;
/// The temperatures grow with the length of training. For each so many there is one more round, and the runs
/// are that many times as long. Two halves may agree by luck, so no round is saved by their agreeing.
const TEMPERATURES_TO_A_ROUND: usize = 100;
const LONGEST_RUN: usize = 1000;
/// Sweeps × parameters, in all the rounds of one half.
const MOST_WORK: f64 = 3e11;
/// A step that adds this variance to the rows' log weights shows that some mode was far off.
const FAR: f64 = 1.0;
/// One with so many times the variance of its noise is checked by another round, whatever that costs.
const CLEAR: f64 = 10.0;
/// Sweeps that impute what the rows leave unobserved.
const BURN_IN: usize = 20;

/// Joins those of a machine's modes that lie together, and corrects the weights of the rest. Each
/// annealing run has at least this many `temperatures`. The modes stay with the machine, for sampling and AIS to start from.
pub fn correct_mode_weights(
    gibbs: &Gibbs,
    rows: &dyn Rows,
    temperatures: usize,
    key: Key,
) -> Result<Gibbs> {
    streams! { enum Stream { Sample = 0, Probes = 1, States = 2, Rounds = 3 } }
    let Some(clusters) = &gibbs.modes else { return Ok(gibbs.clone()) };
    let rows = &Adjusted::divided(rows, gibbs.std_devs.as_ref());
    let sample = sample_of(rows, key.fold(Stream::Sample))?;
    let shares = clusters.shares_of(&sample)?;
    let states = match rows.has_missing() || !gibbs.machine.rows_are_states() {
        true => gibbs.complete(&sample, BURN_IN, key.fold(Stream::States))?,
        false => sample,
    };
    let (mut gibbs, mut halves) = (gibbs.clone(), [Evidence::default(), Evidence::default()]);
    let (meter, mut rounds) = (Meter::start(Task::Annealing, MOST_ROUNDS)?, 0..MOST_ROUNDS);
    let planned = temperatures.div_ceil(TEMPERATURES_TO_A_ROUND);
    // A mode that is far too heavy can hide others, so they are sought again after a large step.
    while !rounds.is_empty() {
        let Modes { clusters: modes, .. } =
            Modes::among(&gibbs, clusters, &shares, temperatures, key.fold(Stream::Probes))?;
        if modes.count() == 1 {
            return Ok(Gibbs { modes: None, ..gibbs });
        }
        // Runs from the data's overall means find any mode that the data lacks.
        let means = Tensor::cat(&[modes.means(), &gibbs.means().unsqueeze(0)?], 0)?;
        gibbs.modes = Some(Clusters::new(rows.units(), means)?);
        let effort = Annealing {
            runs: RUNS.max(RUNS_FOR_EACH_MODE * modes.count()),
            temperatures: (planned * temperatures).min(LONGEST_RUN).max(temperatures),
        };
        let work = effort.runs * effort.temperatures * parameter_count(&gibbs.machine.tensors());
        let affordable = planned.min((MOST_WORK / work as f64) as usize);
        let (start, mut taken) = (gibbs.machine.clone(), DVector::zeros(modes.count()));
        let directions = Directions::new(&start, &states, &modes)?;
        for (done, round) in (1..).zip(&mut rounds) {
            let [first, second] = [0, 1].map(|half| {
                let key = key.fold(Stream::Rounds).fold(round).fold(half);
                let population = gibbs.population(effort, true, key)?;
                halves[half].0.push((gibbs.machine.clone(), population));
                halves[half].best_step(&directions)
            });
            let (first, second) = (first?, second?);
            let (further, noise) =
                ((&first + &second) / 2.0, directions.variance(&((first - second) / 2.0)));
            // Only as much of the whole step is taken as the halves agree on, so later rounds undo an early error.
            let whole = taken + &further;
            taken = &whole * (1.0 - noise / directions.variance(&whole)).max(0.0);
            gibbs.machine = directions.shift(&start, &taken)?;
            meter.advance(1)?;
            if directions.variance(&taken) > FAR {
                break;
            } else if done >= affordable && directions.variance(&further) < CLEAR * noise {
                return Ok(gibbs);
            }
        }
    }
    Ok(gibbs)
}

/// A population from each round, with the machine as it then stood.
#[derive(Default)]
struct Evidence(Vec<(Machine, Population)>);

impl Evidence {
    /// For the last machine. Each round answers for a state in proportion to the probability that its
    /// machine gave it, so a step never forgets a mode that was once too heavy.
    fn best_step(&self, directions: &Directions) -> Result<DVector<f64>> {
        let states = Tensor::cat(&Vec::from_iter(self.0.iter().map(|it| &it.1.states)), 0)?;
        let mut log_probabilities = Vec::new();
        for (machine, Population { log_weights, .. }) in &self.0 {
            let log_z = log_sum_exp(log_weights.iter().copied()) - (log_weights.len() as f64).ln();
            let own = (machine.log_weights(&states)?.to_dtype(DType::F64)? - log_z)?;
            log_probabilities.push(own.to_vec1::<f64>()?);
        }
        let last = self.0.len() - 1;
        let log_weight = |(state, share): (usize, f64)| {
            let each = log_probabilities.iter().map(|it| it[state]);
            share.ln() + log_probabilities[last][state] - log_sum_exp(each)
        };
        let shares = self.0.iter().flat_map(|it| it.1.shares());
        directions.best_step(&self.0[last].0, &states, shares.enumerate().map(log_weight).collect())
    }
}
