//! Annealed importance sampling, forward (Neal 2001) and in reverse (Burda and others 2015).

use candle_core::{DType, Tensor};
use nalgebra::{DMatrix, DVector};

use crate::kernel::Chains;
use crate::model::Gibbs;
use crate::sample::{Annealing, Population, log_sum_exp, pick, side_by_side};
use crate::units::Kind;
use crate::{Key, Result, streams};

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

/// From independent runs. It tends to be an underestimate.
pub(super) fn log_z(population: &Population) -> Estimate {
    let Estimate { value, .. } = mean_weight(&population.log_weights);
    // The bases differ by design, so only the spread among each one's runs is an error.
    let bases = population.traffic.nrows();
    let each = population.log_weights.chunks(population.log_weights.len() / bases);
    let errors = each
        .map(|own| mean(&Vec::from_iter(own.iter().map(|it| (it - value).exp()))).standard_error);
    Estimate { value, standard_error: errors.fold(0.0, f64::hypot) / bases as f64 }
}

/// The log of the mean of some weights.
pub(super) fn mean_weight(log_weights: &[f64]) -> Estimate {
    let log_mean = log_mean_exp(log_weights);
    let shares: Vec<f64> =
        log_weights.iter().map(|log_weight| (log_weight - log_mean).exp()).collect();
    Estimate { value: log_mean, ..mean(&shares) }
}

/// log Z, by annealing from states of the data back to the bases. It tends to be an overestimate.
///
/// Each state goes to one of the bases from which the `forward` runs reached its mode.
pub(super) fn reverse(
    gibbs: &Gibbs,
    states: &Tensor,
    forward: &Population,
    temperatures: usize,
    key: Key,
) -> Result<Estimate> {
    streams! { enum Stream { Bases = 0, Annealing = 1 } }
    let ((base_shares, attribution), modes) = (mixture_of_bases(forward), gibbs.modes_of(states)?);
    let choose = |(row, &mode): (usize, &usize)| {
        key.fold(Stream::Bases).fold(row).resample(attribution.column(mode).iter().copied(), 1)[0]
    };
    let mut chosen = Vec::from_iter(modes.iter().enumerate().map(choose).zip(0..));
    // A CPU takes together the adjacent chains that share a base.
    chosen.sort_unstable();
    let (bases, rows): (Vec<u32>, Vec<u32>) = chosen.into_iter().unzip();
    let ((to_bases, log_zs), chains) =
        (gibbs.with_bases(&bases)?, Chains::free(pick(states, &rows)?));
    let gains = to_bases.anneal(&chains, 1.0, 0.0, temperatures, key.fold(Stream::Annealing))?;
    let estimate = |run: usize| {
        let (base, mode) = (bases[run] as usize, modes[rows[run] as usize]);
        log_zs[run] - gains[run] + (attribution[(base, mode)] / base_shares[base]).ln()
    };
    Ok(mean(&Vec::from_iter((0..rows.len()).map(estimate))))
}

/// The shares of the bases whose unweighted runs would give the modes their weights, found by EM; and
/// for each base and mode, the probability that a run which ends in the mode came from that base.
fn mixture_of_bases(forward: &Population) -> (DVector<f64>, DMatrix<f64>) {
    let count = forward.traffic.nrows();
    let routes = &forward.traffic + DMatrix::identity(count, count) * 0.5;
    let weights = DVector::from_vec(forward.mode_shares()).add_scalar(1e-12);
    let origins = |shares: &DVector<f64>| {
        let mut joint = DMatrix::from_diagonal(shares) * &routes;
        joint.column_iter_mut().for_each(|mut column| column /= column.sum());
        joint
    };
    let shares = (0..20).fold(DVector::repeat(count, 1.0), |shares, _| origins(&shares) * &weights);
    let origins = origins(&shares);
    (shares, origins)
}

/// For each row, the log normaliser of whatever it leaves free.
pub(super) fn clamped(gibbs: &Gibbs, known: &Tensor, key: Key) -> Result<Vec<f64>> {
    streams! { enum Stream { Start = 0, Annealing = 1 } }
    const EFFORT: Annealing = Annealing { runs: 12, temperatures: 500 };
    let (copies, streams) = side_by_side(known, 1, EFFORT.runs)?;
    let chains = gibbs.start_given(&copies, Some(streams), key.fold(Stream::Start))?;
    let log_weights =
        gibbs.anneal(&chains, 0.0, 1.0, EFFORT.temperatures, key.fold(Stream::Annealing))?;
    let log_z = gibbs.base_log_z()?;
    let rows =
        base_log_probabilities(gibbs, known)?.into_iter().zip(log_weights.chunks(EFFORT.runs));
    Ok(rows.map(|(log_probability, own)| log_z + log_probability + log_mean_exp(own)).collect())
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
