//! The last step of training a Boltzmann machine: giving each separate mode the data's share.
//!
//! Training holds their weights to within a nat or two. Longer annealing from each of them measures
//! what is left, and a small change to the biases corrects it.

use candle_core::{DType, Tensor};
use nalgebra::{DMatrix, DVector};

use super::likelihood::FEWEST_TEMPERATURES;
use super::modes::Modes;
use crate::kernel::multiply;
use crate::measure::sample_of;
use crate::model::{Clusters, Gibbs, Machine, from_matrix, membership, parameter_count, to_matrix};
use crate::progress::{Meter, Task};
use crate::rows::{Adjusted, Rows};
use crate::sample::{Annealing, Population, log_sum_exp};
use crate::{Key, Result, streams};

/// In each of two populations.
const RUNS: usize = 256;
const RUNS_FOR_EACH_MODE: usize = 40;
const MOST_ROUNDS: usize = 6;
/// While the rows' log weights are less sure than this standard error, the runs may double in length.
const TOLERANCE: f64 = 0.12;
const MOST_DOUBLINGS: u32 = 2;
/// Nor do they double past this many sweeps × parameters for a population, which takes some seconds.
const MOST_WORK: f64 = 7.5e10;
/// Nats of estimated likelihood, past the noise of annealing, for which corrections are taken back.
const CLEAR_LOSS: f64 = 0.3;
/// Sweeps that impute what the rows leave unobserved.
const BURN_IN: usize = 20;
/// No unit is taken to vary less than this within a mode, so none bears a whole correction.
const LEAST_VARIANCE: f64 = 0.005;
/// The most that one round moves a mode, in its own standard deviations.
const LONGEST_MOVE: f64 = 2.0;

/// Joins those of a machine's modes that lie together, and corrects the weights of the rest. Each annealing run has at least this many
/// `temperatures`. The modes stay with the machine, for sampling and AIS to start from.
pub fn correct_mode_weights(
    gibbs: &Gibbs,
    rows: &dyn Rows,
    temperatures: usize,
    key: Key,
) -> Result<Gibbs> {
    streams! { enum Stream { Sample = 0, Probes = 1, States = 2, Rounds = 3, Check = 4 } }
    let Some(clusters) = &gibbs.modes else { return Ok(gibbs.clone()) };
    let (rows, units) = (&Adjusted::divided(rows, gibbs.std_devs.as_ref()), rows.units());
    let sample = sample_of(rows, key.fold(Stream::Sample))?;
    let modes =
        Modes::among(gibbs, clusters, &clusters.shares_of(&sample)?, key.fold(Stream::Probes))?
            .clusters;
    if modes.count() == 1 {
        return Ok(Gibbs { modes: None, ..gibbs.clone() });
    }

    let states = match rows.has_missing() || !gibbs.machine.rows_are_states() {
        true => gibbs.complete(&sample, BURN_IN, key.fold(Stream::States))?,
        false => sample,
    };
    let members = membership(&modes.of_states(&states)?, modes.count())?;
    // Runs from the data's overall means find any mode that the data lacks.
    let means = Tensor::cat(&[modes.means(), &gibbs.means().unsqueeze(0)?], 0)?;
    let mut gibbs = Gibbs { modes: Some(Clusters::new(units, means)?), ..gibbs.clone() };
    let mut effort =
        Annealing { runs: RUNS.max(RUNS_FOR_EACH_MODE * members.dim(0)?), temperatures };
    let affordable =
        (MOST_WORK / (effort.runs * parameter_count(&gibbs.machine.tensors())) as f64) as usize;
    // After a very short run, even the fewest temperatures cost about as much as training did.
    let longest = if temperatures > FEWEST_TEMPERATURES {
        affordable.min(temperatures << MOST_DOUBLINGS)
    } else {
        temperatures
    };
    let meter = Meter::start(Task::Annealing, 2 * MOST_ROUNDS)?;
    let mut tried = Vec::new();
    for round in 0..MOST_ROUNDS {
        let directions = Directions::new(&gibbs.machine, &states, &members)?;
        let [first, second] = [0usize, 1].map(|half| {
            let key = key.fold(Stream::Rounds).fold(round).fold(half);
            let population = gibbs.population(effort, true, key)?;
            meter.advance(1)?;
            Result::Ok(population)
        });
        let (first, second) = (first?, second?);
        tried.push((likelihood(&gibbs.machine, &states, &[&first, &second])?, gibbs.clone()));
        let [first, second] = [first, second].map(|it| directions.best_step(&gibbs.machine, &it));
        let (first, second) = (first?, second?);
        // Only as much of the step is taken as the two populations agree on.
        let (sum, gap) = (&first + &second, &first - &second);
        let [signal, noise] = [&sum, &gap].map(|it| it.dot(&(&directions.total * it)) / 4.0);
        let trust = 1.0 - noise / signal;
        if trust > 0.0 {
            gibbs.machine = directions.shift(&gibbs.machine, &(sum * (trust / 2.0)))?;
        }
        if trust >= 0.9 {
            continue;
        }
        if noise.is_nan() || noise.sqrt() < TOLERANCE || 2 * effort.temperatures > longest {
            break;
        }
        effort.temperatures *= 2;
    }
    // A step can also raise a narrow false mode that no run had found.
    let population = gibbs.population(effort, true, key.fold(Stream::Check))?;
    let last = likelihood(&gibbs.machine, &states, &[&population])?;
    let best = tried.into_iter().max_by(|a, b| a.0.total_cmp(&b.0));
    Ok(best.filter(|it| it.0 > last + CLEAR_LOSS).map_or(gibbs, |it| it.1))
}

/// The states' mean log-probability, with log Z from the populations.
fn likelihood(machine: &Machine, states: &Tensor, populations: &[&Population]) -> Result<f64> {
    let runs = Vec::from_iter(populations.iter().flat_map(|it| it.log_weights.iter().copied()));
    let log_z = log_sum_exp(runs.iter().copied()) - (runs.len() as f64).ln();
    let log_weight = machine.log_weights(states)?.to_dtype(DType::F64)?.mean_all()?;
    Ok(log_weight.to_scalar::<f64>()? - log_z)
}

/// For each mode, the change to the biases that raises it most and disturbs the modes' shapes least.
/// This is Fisher's discriminant, and it falls mostly on units that hardly vary within a mode.
struct Directions {
    /// `[biases, modes]`.
    changes: Tensor,
    /// The data's mean along each.
    target: DVector<f64>,
    /// The data's covariance along them: within a mode, and in all.
    within: DMatrix<f64>,
    total: DMatrix<f64>,
}

impl Directions {
    /// `members` is `[modes, states]`.
    fn new(machine: &Machine, states: &Tensor, members: &Tensor) -> Result<Self> {
        let (slopes, len) = (machine.bias_slopes(states)?, states.dim(0)? as f64);
        let sizes = members.sum_keepdim(1)?.maximum(1f32)?;
        let means = multiply(members, &slopes)?.broadcast_div(&sizes)?;
        let residuals = (&slopes - multiply(&members.t()?, &means)?)?;
        let variances =
            ((residuals.sqr()?.mean(0)? + machine.hidden_variances(&slopes)?)? + LEAST_VARIANCE)?;
        let centre = slopes.mean(0)?;
        let changes = means.broadcast_sub(&centre)?.broadcast_div(&variances)?.t()?.contiguous()?;
        let covariance = |rows: &Tensor| -> Result<_> {
            let along = to_matrix(&multiply(rows, &changes)?)?;
            Ok(along.transpose() * along / len)
        };
        let own = to_matrix(&changes.broadcast_mul(&variances.sqrt()?.unsqueeze(1)?)?)?;
        Ok(Self {
            target: to_matrix(&multiply(&centre.unsqueeze(0)?, &changes)?)?.row(0).transpose(),
            within: covariance(&residuals)? + own.transpose() * own,
            total: covariance(&slopes.broadcast_sub(&centre)?)?,
            changes,
        })
    }

    /// Maximum likelihood along these directions, by Newton's method on the reweighted population.
    fn best_step(&self, machine: &Machine, population: &Population) -> Result<DVector<f64>> {
        let mut along =
            to_matrix(&multiply(&machine.bias_slopes(&population.states)?, &self.changes)?)?;
        along.row_iter_mut().for_each(|mut run| run -= self.target.transpose());
        let (log_weights, modes) =
            (DVector::from_vec(population.log_weights.clone()), along.ncols());
        // This keeps the step finite if no run has ended in some mode.
        let ridge =
            0.01 * &self.within + DMatrix::identity(modes, modes) * (1e-9 * self.within.trace());
        let cost = |step: &DVector<f64>| {
            log_sum_exp((&log_weights + &along * step).iter().copied())
                + step.dot(&(&ridge * step)) / 2.0
        };
        let mut step = DVector::zeros(modes);
        for _ in 0..100 {
            let moved = &log_weights + &along * &step;
            let shares = moved.add_scalar(-log_sum_exp(moved.iter().copied())).map(f64::exp);
            let mean = along.transpose() * &shares;
            let weighted =
                DMatrix::from_fn(along.nrows(), modes, |run, it| shares[run] * along[(run, it)]);
            let curvature = along.transpose() * weighted - &mean * mean.transpose() + &ridge;
            let Some(newton) = curvature.lu().solve(&(mean + &ridge * &step)) else { break };
            let (mut trials, now) =
                ((0..30).map(|halvings| &step - &newton / 2f64.powi(halvings)), cost(&step));
            let Some(better) = trials.find(|trial| cost(trial) < now - 1e-9) else { break };
            step = better;
        }
        let length = step.dot(&(&self.within * &step)).sqrt();
        Ok(step * (LONGEST_MOVE / length).min(1.0))
    }

    fn shift(&self, machine: &Machine, step: &DVector<f64>) -> Result<Machine> {
        let step = from_matrix(
            &DMatrix::from_column_slice(step.len(), 1, step.as_slice()),
            machine.device(),
        )?;
        machine.with_biases_shifted(&multiply(&self.changes, &step)?.squeeze(1)?)
    }
}

impl Machine {
    /// For each state, the slope of its log weight in each bias: the visible ones, and then the hidden.
    fn bias_slopes(&self, states: &Tensor) -> Result<Tensor> {
        let Self::Restricted(rbm) = self else { return Ok(states.contiguous()?) };
        Ok(Tensor::cat(&[states, &rbm.upward().means(states)?], 1)?.contiguous()?)
    }

    /// For each bias, the mean variance that summing out an RBM's hidden units took from its slopes.
    fn hidden_variances(&self, slopes: &Tensor) -> Result<Tensor> {
        let Self::Restricted(rbm) = self else { return Ok(slopes.get(0)?.zeros_like()?) };
        let (visible, hidden) = (rbm.visible.columns(), rbm.hidden.columns());
        let variances = rbm.hidden.slope(&slopes.narrow(1, visible, hidden)?)?.mean(0)?;
        Ok(variances.pad_with_zeros(0, visible, 0)?)
    }

    fn with_biases_shifted(&self, by: &Tensor) -> Result<Self> {
        Ok(match self.clone() {
            Self::General(mut net) => {
                net.bias = (net.bias + by)?;
                Self::General(net)
            }
            Self::Restricted(mut rbm) => {
                let (visible, hidden) = (rbm.visible.columns(), rbm.hidden.columns());
                rbm.visible_bias = (rbm.visible_bias + by.narrow(0, 0, visible)?)?;
                rbm.hidden_bias = (rbm.hidden_bias + by.narrow(0, visible, hidden)?)?;
                Self::Restricted(rbm.with_bias_in_weights()?)
            }
        })
    }
}
