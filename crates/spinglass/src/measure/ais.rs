//! Annealed importance sampling, forward (Neal 2001) and in reverse (Burda and others 2015).

use candle_core::{DType, Tensor};
use nalgebra::DVector;

use crate::kernel::Chains;
use crate::model::Gibbs;
use crate::sample::{Annealing, Population, attribution, log_sum_exp, pick, side_by_side};
use crate::units::Kind;
use crate::{Key, Result, streams};

/// Nats within which two estimates of log Z agree.
const CLOSE: f64 = 0.5;
/// How much shorter the runs from the modes are, if they only check those from the single base.
const SHORTENING: usize = 40;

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

/// Estimates of log Z that tend to lie below it and above it.
pub(super) struct Bounds {
    pub forward: Estimate,
    pub reverse: Estimate,
}

impl Bounds {
    fn gap(&self) -> f64 {
        (self.reverse.value - self.forward.value).abs()
    }
}

/// From the one base or from those of the modes, whichever is tighter. Reverse runs start from the `states`.
///
/// A single base is the more exact wherever it reaches every mode, since no run need then be attributed.
pub(super) fn bounds(
    gibbs: &Gibbs,
    states: &Tensor,
    effort: Annealing,
    [forward_key, reverse_key]: [Key; 2],
) -> Result<Bounds> {
    let both_ways = |gibbs: &Gibbs, temperatures: usize| {
        let runs = gibbs.population(Annealing { temperatures, ..effort }, false, forward_key)?;
        let reverse = reverse(gibbs, states, &runs, temperatures, reverse_key)?;
        Result::Ok(Bounds { forward: log_z(&runs), reverse })
    };
    let single = both_ways(&Gibbs { modes: None, ..gibbs.clone() }, effort.temperatures)?;
    if gibbs.modes.is_none() {
        return Ok(single);
    }
    // Both ways may agree and yet miss a heavy mode that none of the states is in. Short runs hint at that.
    let finds_more = |pooled: &Bounds| pooled.forward.value > single.reverse.value + CLOSE;
    let mut pooled = both_ways(gibbs, effort.temperatures.div_ceil(SHORTENING))?;
    if single.gap() > CLOSE || finds_more(&pooled) {
        pooled = both_ways(gibbs, effort.temperatures)?;
    }
    Ok(if finds_more(&pooled) || pooled.gap() < single.gap() { pooled } else { single })
}

/// From independent runs. It tends to be an underestimate.
fn log_z(population: &Population) -> Estimate {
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
fn reverse(
    gibbs: &Gibbs,
    states: &Tensor,
    forward: &Population,
    temperatures: usize,
    key: Key,
) -> Result<Estimate> {
    streams! { enum Stream { Bases = 0, Annealing = 1 } }
    let (attribution, modes) = (attribution(&forward.traffic), gibbs.modes_of(states)?);
    // Unweighted runs from the bases in these shares would give the modes about their weights.
    let base_shares = &attribution * DVector::from_vec(forward.mode_shares()).add_scalar(1e-12);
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
