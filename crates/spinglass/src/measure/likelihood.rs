//! log P(row) = −F(row) − log Z, where each term is exact or annealed.

use std::collections::{HashMap, HashSet};

use candle_core::{DType, Device, Tensor};

use super::ais::{self, Estimate};
use super::{Annealing, conditioned, exact};
use crate::error::require;
use crate::model::{Gibbs, Machine};
use crate::progress::{Meter, Task, track};
use crate::rows::{Batch, Rows, batch_count, for_each_batch, random_rows, weighted_mean};
use crate::sample::{Enumeration, Routes, pick};
use crate::units::Kind;
use crate::{Error, Key, Result, streams};

/// Nanoseconds that count as a few seconds, and as all that anyone would wait.
pub(super) const QUICK: f64 = 1e10;
pub(super) const LONGEST_WAIT: f64 = 3e11;
/// Nanoseconds for which enumerating one row beats annealing it.
pub(super) const QUICK_FOR_A_ROW: f64 = 2e6;
/// Sweeps that find a state for a row to start reverse AIS from.
const SETTLING_SWEEPS: usize = 200;

/// How the partition function is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// By enumerating states.
    Exact,
    /// By annealed importance sampling.
    Ais,
}

/// A model's mean log-likelihood, in nats for a scaled row.
#[derive(Clone, Copy, Debug)]
pub struct LogLikelihood {
    /// AIS tends to overestimate it.
    pub value: f64,
    /// The log partition function.
    pub log_z: f64,
    /// If it is not exact.
    pub annealed: Option<Annealed>,
}

/// How far an annealed likelihood can be trusted.
#[derive(Clone, Copy, Debug)]
pub struct Annealed {
    /// Of the forward estimate.
    pub standard_error: f64,
    /// The likelihood by reverse AIS, which errs the other way.
    pub reverse: Estimate,
}

impl LogLikelihood {
    /// Whether forward and reverse AIS differ by more than two standard errors plus a tenth of a
    /// nat.
    pub fn estimates_disagree(&self) -> bool {
        self.annealed.is_some_and(|Annealed { standard_error, reverse }| {
            (self.value - reverse.value).abs()
                > 0.1 + 2.0 * standard_error.hypot(reverse.standard_error)
        })
    }
}

/// The mean log-likelihood of the rows' observed values. With no `method`, it is exact where that
/// takes seconds.
pub fn log_likelihood(
    gibbs: &Gibbs,
    rows: &dyn Rows,
    method: Option<Method>,
    effort: Annealing,
    key: Key,
) -> Result<LogLikelihood> {
    streams! { enum Stream { Rows = 0, StartRows = 1, Normaliser = 2 } }
    let method = choose(gibbs, cost_of_rows(&gibbs.machine, rows)?, method)?;
    let budget = if method == Method::Exact { LONGEST_WAIT } else { QUICK_FOR_A_ROW };
    let log_weight =
        weighted_mean(rows, &row_log_weights(gibbs, rows, budget, key.fold(Stream::Rows))?);
    normalise(
        gibbs,
        log_weight,
        &random_rows(rows, effort.runs, key.fold(Stream::StartRows))?,
        method,
        effort,
        key.fold(Stream::Normaliser),
    )
}

/// The method for a machine whose rows take `other_cost` nanoseconds to sum exactly.
pub(super) fn choose(gibbs: &Gibbs, other_cost: f64, method: Option<Method>) -> Result<Method> {
    gibbs.machine.ensure_normalisable()?;
    let cost = exact::cost(&gibbs.machine)? + other_cost;
    match method {
        Some(Method::Exact) if cost > LONGEST_WAIT => Err(Error::TooManyStates),
        _ => Ok(method.unwrap_or(if cost <= QUICK { Method::Exact } else { Method::Ais })),
    }
}

/// Takes log Z off a mean log weight. Reverse AIS starts from the `typical` rows.
pub(super) fn normalise(
    gibbs: &Gibbs,
    log_weight: f64,
    typical: &Tensor,
    method: Method,
    effort: Annealing,
    key: Key,
) -> Result<LogLikelihood> {
    streams! { enum Stream { Forward = 0, StartStates = 1, Reverse = 2 } }
    if method == Method::Exact {
        let log_z = exact::log_z(&gibbs.machine)?;
        return Ok(LogLikelihood { value: log_weight - log_z, log_z, annealed: None });
    }
    require!(
        effort.runs > 1 && effort.temperatures > 0,
        "AIS needs at least two chains and one step"
    );
    let starts = gibbs.complete(typical, SETTLING_SWEEPS, key.fold(Stream::StartStates))?;
    let keys = [key.fold(Stream::Forward), key.fold(Stream::Reverse)];
    let ais::Bounds { forward, reverse } = ais::bounds(gibbs, &starts, effort, keys)?;
    let reverse = Estimate { value: log_weight - reverse.value, ..reverse };
    Ok(LogLikelihood {
        value: log_weight - forward.value,
        log_z: forward.value,
        annealed: Some(Annealed { standard_error: forward.standard_error, reverse }),
    })
}

/// Each row's free energy, on the CPU.
///
/// A missing value is marginalised, and its entropy under the base model is added so that the row
/// can be compared with complete ones. A row with nothing observed gets NaN.
pub fn free_energies(gibbs: &Gibbs, rows: &dyn Rows, key: Key) -> Result<Tensor> {
    charged(gibbs, rows, row_log_weights(gibbs, rows, QUICK_FOR_A_ROW, key)?)
}

/// Minus the rows' log weights, with the entropies of their missing values added.
pub(super) fn charged(gibbs: &Gibbs, rows: &dyn Rows, log_weights: Vec<f64>) -> Result<Tensor> {
    let (entropies, mut log_weights) = (base_entropies(gibbs)?, log_weights.into_iter());
    let mut energies = Vec::new();
    for_each_batch(rows, |batch| {
        for (row, log_weight) in batch.values.to_vec2::<f32>()?.iter().zip(&mut log_weights) {
            let missing = row.iter().zip(&entropies).filter(|(value, _)| value.is_nan());
            let charge: f64 = missing.clone().map(|(_, entropy)| entropy).sum();
            energies.push(if missing.count() == row.len() {
                f64::NAN
            } else {
                charge - log_weight
            });
        }
        Ok(())
    })?;
    Ok(Tensor::new(energies, &Device::Cpu)?)
}

/// Each visible column's share of the base's entropy.
fn base_entropies(gibbs: &Gibbs) -> Result<Vec<f64>> {
    let units = gibbs.machine.visible();
    let base = gibbs.base.narrow(0, 0, units.columns())?.unsqueeze(0)?;
    let losses = units.loss(&base, &units.mean(&base)?)?.squeeze(0)?.to_dtype(DType::F64)?;
    let offsets = units.by_column(Kind::entropy_offset);
    Ok(losses.to_vec1::<f64>()?.iter().zip(offsets).map(|(loss, offset)| loss + offset).collect())
}

fn bits(row: &[f32]) -> Vec<u32> {
    row.iter().map(|value| value.to_bits()).collect()
}

/// Of summing exactly over what each distinct row leaves free.
pub(super) fn cost_of_rows(machine: &Machine, rows: &dyn Rows) -> Result<f64> {
    let (mut seen, mut total) = (HashSet::new(), 0.0);
    let meter = Meter::start(Task::Enumerating, batch_count(rows))?;
    for_each_batch(rows, |batch| {
        let rows = batch.values.to_vec2::<f32>()?;
        for (row, cost) in rows
            .iter()
            .zip(Routes::plan(machine, &rows, Enumeration::cost_of_log_z, f64::INFINITY)?.costs)
        {
            if cost > 0.0 && total <= LONGEST_WAIT && seen.insert(bits(row)) {
                total += cost;
            }
        }
        meter.advance(1)
    })?;
    Ok(total)
}

/// −F(row): the log weight of each row with all that it leaves free summed out, exactly if that
/// takes at most `budget` nanoseconds.
pub(super) fn row_log_weights(
    gibbs: &Gibbs,
    rows: &dyn Rows,
    budget: f64,
    key: Key,
) -> Result<Vec<f64>> {
    let (machine, mut all, mut found) = (&gibbs.machine, Vec::new(), HashMap::new());
    let meter = Meter::start(Task::Enumerating, batch_count(rows))?;
    for_each_batch(rows, |Batch { values: known, .. }| {
        let rows = known.to_vec2::<f32>()?;
        let mut routes = Routes::plan(machine, &rows, Enumeration::cost_of_log_z, budget)?;
        let key_of = |number: &u32| bits(&rows[*number as usize]);
        let open: Vec<u32> = [&routes.enumerated[..], &routes.mixed, &routes.sampled].concat();
        for route in [&mut routes.enumerated, &mut routes.mixed, &mut routes.sampled] {
            route.retain(|number| {
                !found.contains_key(&key_of(number)) && found.insert(key_of(number), 0.0).is_none()
            });
        }
        let log_zs = track(Task::Enumerating, &routes.enumerated, |&number| {
            Enumeration::new(machine, &rows[number as usize]).log_z()
        })?;
        found.extend(routes.enumerated.iter().map(key_of).zip(log_zs));
        if let Some((mixture, known)) = routes.mixture(machine, known)? {
            found.extend(
                routes.mixed.iter().map(key_of).zip(mixture.posterior(&known)?.log_weights),
            );
        }
        if !routes.sampled.is_empty() {
            meter.switch_to(Task::Annealing);
        }
        if let Machine::Restricted(rbm) = machine {
            let suits =
                |number: &mut u32| conditioned::suits(&rbm.visible, &rows[*number as usize]);
            let suited = Vec::from_iter(routes.sampled.extract_if(.., suits));
            if !suited.is_empty() {
                let log_weights =
                    conditioned::log_weights(rbm, gibbs.means(), &pick(known, &suited)?, key)?;
                found.extend(suited.iter().map(key_of).zip(log_weights));
            }
        }
        if !routes.sampled.is_empty() {
            found.extend(routes.sampled.iter().map(key_of).zip(ais::clamped(
                gibbs,
                &pick(known, &routes.sampled)?,
                key,
            )?));
        }
        let mut sums = match machine.rows_are_states() {
            true => machine.log_weights(known)?.to_dtype(DType::F64)?.to_vec1()?,
            false => vec![f64::NAN; rows.len()],
        };
        open.iter().for_each(|number| sums[*number as usize] = found[&key_of(number)]);
        all.extend(sums);
        meter.advance(1)
    })?;
    Ok(all)
}
