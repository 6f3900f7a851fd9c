//! Annealed importance sampling, forward (Neal 2001) and in reverse (Burda and others 2015).

use candle_core::{DType, Tensor};

use crate::kernel::{Chains, cumulant};
use crate::model::Gibbs;
use crate::sample::{log_sum_exp, side_by_side};
use crate::units::Kind;
use crate::{Key, Result, streams};

streams! { enum Stream { Start = 0, Annealing = 1 } }

/// The length and number of AIS runs.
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

/// A Monte Carlo estimate.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// In nats.
    pub value: f64,
    /// From the variance of the runs. It does not account for a mode that every run missed.
    pub standard_error: f64,
}

impl Estimate {
    pub(super) fn exactly(value: f64) -> Self {
        Self { value, standard_error: 0.0 }
    }
}

/// log Z, by annealing from the base to the model. It tends to be an underestimate.
pub(super) fn forward(gibbs: &Gibbs, effort: Annealing, key: Key) -> Result<Estimate> {
    let chains = gibbs.start(effort.runs, key.fold(Stream::Start))?;
    let log_weights =
        gibbs.anneal(&chains, 0.0, 1.0, effort.temperatures, key.fold(Stream::Annealing))?;
    let log_mean = mean_weight(&log_weights);
    Ok(Estimate { value: base_log_z(gibbs)? + log_mean.value, ..log_mean })
}

/// The log of the mean of some weights.
pub(super) fn mean_weight(log_weights: &[f64]) -> Estimate {
    let log_mean = log_mean_exp(log_weights);
    let shares: Vec<f64> =
        log_weights.iter().map(|log_weight| (log_weight - log_mean).exp()).collect();
    Estimate { value: log_mean, ..mean(&shares) }
}

/// log Z, by annealing from states of the data back to the base. It tends to be an overestimate.
pub(super) fn reverse(
    gibbs: &Gibbs,
    states: &Tensor,
    temperatures: usize,
    key: Key,
) -> Result<Estimate> {
    let log_weights =
        gibbs.anneal(&Chains::free(states.force_contiguous()?), 1.0, 0.0, temperatures, key)?;
    let log_weight = mean(&log_weights);
    Ok(Estimate { value: base_log_z(gibbs)? - log_weight.value, ..log_weight })
}

/// For each row, the log normaliser of whatever it leaves free.
pub(super) fn clamped(gibbs: &Gibbs, known: &Tensor, key: Key) -> Result<Vec<f64>> {
    const EFFORT: Annealing = Annealing { runs: 12, temperatures: 500 };
    let (copies, streams) = side_by_side(known, 1, EFFORT.runs)?;
    let chains = gibbs.start_given(&copies, Some(streams), key.fold(Stream::Start))?;
    let log_weights =
        gibbs.anneal(&chains, 0.0, 1.0, EFFORT.temperatures, key.fold(Stream::Annealing))?;
    let log_z = base_log_z(gibbs)?;
    let rows =
        base_log_probabilities(gibbs, known)?.into_iter().zip(log_weights.chunks(EFFORT.runs));
    Ok(rows.map(|(log_probability, own)| log_z + log_probability + log_mean_exp(own)).collect())
}

fn base_log_z(gibbs: &Gibbs) -> Result<f64> {
    Ok(cumulant(&gibbs.machine.state(), &mut gibbs.base.to_vec1()?)
        + gibbs.machine.log_z_left_out())
}

/// Of each row's known values, under the base.
fn base_log_probabilities(gibbs: &Gibbs, known: &Tensor) -> Result<Vec<f64>> {
    let units = gibbs.machine.visible();
    let base = gibbs.base.narrow(0, 0, units.columns())?.broadcast_as(known.shape())?;
    let constants = units.by_column(Kind::loss_offset);
    let losses = units.loss(&base, known)?.to_dtype(DType::F64)?.to_vec2::<f64>()?;
    let known_part = |row: &Vec<f64>| -> f64 {
        row.iter()
            .zip(&constants)
            .map(|(loss, constant)| -(loss + constant))
            .filter(|term| !term.is_nan())
            .sum()
    };
    Ok(losses.iter().map(known_part).collect())
}

fn log_mean_exp(values: &[f64]) -> f64 {
    log_sum_exp(values.iter().copied()) - (values.len() as f64).ln()
}

fn mean(values: &[f64]) -> Estimate {
    let len = values.len() as f64;
    let value = values.iter().sum::<f64>() / len;
    let variance = values.iter().map(|x| (x - value).powi(2)).sum::<f64>() / (len - 1.0);
    Estimate { value, standard_error: (variance / len).sqrt() }
}
