//! log P(row) = −F(row) − log Z, where each term is exact or annealed.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use candle_core::{DType, Device, Tensor};

use super::ais::{self, Annealing, Estimate};
use super::exact;
use crate::error::require;
use crate::model::Machine;
use crate::rows::{Batches, Rows, for_each_batch, map, shuffled_visits, weighted_mean};
use crate::sample::{Enumeration, Gibbs};
use crate::units::Kind;
use crate::{Error, Key, Result};

/// Nanoseconds that count as a few seconds, and as all that anyone would wait.
const QUICK: f64 = 1e10;
const BEARABLE: f64 = 3e11;
/// Nanoseconds for which enumerating one row beats annealing it.
const QUICK_FOR_A_ROW: f64 = 2e6;
/// Sweeps that find a state for a row to start reverse AIS from.
const SETTLING_SWEEPS: usize = 200;

/// How the normaliser is found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// By listing states.
    Exact,
    /// By annealed importance sampling.
    Ais,
}

/// A model's mean log-likelihood, in nats for a scaled row.
#[derive(Clone, Copy, Debug)]
pub struct LogLikelihood {
    /// Under AIS, this tends to flatter.
    pub value: f64,
    /// The log normaliser.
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
    /// Whether forward and reverse AIS are further apart than chance and a tenth of a nat.
    pub fn is_disputed(&self) -> bool {
        self.annealed.is_some_and(|Annealed { standard_error, reverse }| {
            (self.value - reverse.value).abs()
                > 0.1 + 2.0 * standard_error.hypot(reverse.standard_error)
        })
    }
}

/// Of each row's known values. With no `method`, it is exact where that takes seconds.
pub fn log_likelihood(
    gibbs: &Gibbs,
    rows: &dyn Rows,
    method: Option<Method>,
    effort: Annealing,
    key: Key,
) -> Result<LogLikelihood> {
    gibbs.machine.ensure_normalisable()?;
    require!(effort.runs > 1 && effort.temperatures > 0, "AIS needs two runs and a temperature");
    let cost = exact::cost(&gibbs.machine)? + cost_of_rows(&gibbs.machine, rows)?;
    let method = method.unwrap_or(if cost <= QUICK { Method::Exact } else { Method::Ais });
    if method == Method::Exact && cost > BEARABLE {
        return Err(Error::TooManyStates);
    }
    let mut sums = RowSums::new(
        gibbs,
        if method == Method::Exact { f64::INFINITY } else { QUICK_FOR_A_ROW },
        key.fold(0),
    );
    let mut log_weights = Vec::new();
    for_each_batch(rows, |batch| sums.of(&batch.values).map(|part| log_weights.extend(part)))?;
    let log_weight = weighted_mean(rows, &log_weights);
    if method == Method::Exact {
        let log_z = exact::log_z(&gibbs.machine)?;
        return Ok(LogLikelihood { value: log_weight - log_z, log_z, annealed: None });
    }
    let Estimate { value: log_z, standard_error } = ais::forward(gibbs, effort, key.fold(1))?;
    let starts = shuffled_visits(rows, key.fold(2)).into_iter().cycle().take(effort.runs).collect();
    let starts = gibbs.complete(
        &Batches::new(rows, starts, effort.runs)?.get(0)?.values,
        SETTLING_SWEEPS,
        key.fold(3),
    )?;
    let reverse = ais::reverse(gibbs, &starts, effort.temperatures, key.fold(4))?;
    let reverse = Estimate { value: log_weight - reverse.value, ..reverse };
    Ok(LogLikelihood {
        value: log_weight - log_z,
        log_z,
        annealed: Some(Annealed { standard_error, reverse }),
    })
}

/// Each row's free energy, on the CPU.
///
/// A blank is summed out, and then charged its entropy under the base so that the row can be
/// compared with whole ones. A row with nothing known gets NaN.
pub fn free_energies(gibbs: &Gibbs, rows: &dyn Rows, key: Key) -> Result<Tensor> {
    let entropies = base_entropies(gibbs)?;
    let sums = RefCell::new(RowSums::new(gibbs, QUICK_FOR_A_ROW, key));
    map(rows, &Device::Cpu, |known| {
        let rows = known.to_vec2::<f32>()?.into_iter().zip(sums.borrow_mut().of(known)?);
        let energies = rows.map(|(row, log_weight)| {
            let blanks = row.iter().zip(&entropies).filter(|(value, _)| value.is_nan());
            if blanks.clone().count() == row.len() {
                f64::NAN
            } else {
                blanks.map(|(_, entropy)| entropy).sum::<f64>() - log_weight
            }
        });
        Ok(Tensor::from_iter(energies, &Device::Cpu)?)
    })
}

/// Each visible column's share of the base's entropy.
fn base_entropies(gibbs: &Gibbs) -> Result<Vec<f64>> {
    let units = gibbs.machine.visible();
    let base = gibbs.base.narrow(0, 0, units.columns())?.unsqueeze(0)?;
    let mut entropies =
        units.loss(&base, &units.mean(&base)?)?.squeeze(0)?.to_dtype(DType::F64)?.to_vec1()?;
    for span in units.spans().filter(|span| span.kind == Kind::Gaussian) {
        entropies[span.columns].fill(0.5 * (std::f64::consts::TAU.ln() + 1.0));
    }
    Ok(entropies)
}

fn is_whole_state(machine: &Machine, row: &[f32]) -> bool {
    machine.rows_are_states() && !row.iter().any(|value| value.is_nan())
}

fn bits(row: &[f32]) -> Vec<u32> {
    row.iter().map(|value| value.to_bits()).collect()
}

/// Of enumerating what each distinct row leaves free.
fn cost_of_rows(machine: &Machine, rows: &dyn Rows) -> Result<f64> {
    let (mut seen, mut cost) = (HashSet::new(), 0.0);
    for_each_batch(rows, |batch| {
        for row in batch.values.to_vec2::<f32>()? {
            if cost <= BEARABLE && !is_whole_state(machine, &row) && seen.insert(bits(&row)) {
                cost += Enumeration::new(machine, &row).cost();
            }
        }
        Ok(())
    })?;
    Ok(cost)
}

/// −F(row): the log weight of a row with all that it leaves free summed out.
struct RowSums<'a> {
    gibbs: &'a Gibbs,
    /// The most that a row's enumeration may cost.
    budget: f64,
    key: Key,
    enumerated: HashMap<Vec<u32>, f64>,
}

impl<'a> RowSums<'a> {
    fn new(gibbs: &'a Gibbs, budget: f64, key: Key) -> Self {
        Self { gibbs, budget, key, enumerated: HashMap::new() }
    }

    fn of(&mut self, known: &Tensor) -> Result<Vec<f64>> {
        let machine = &self.gibbs.machine;
        let mut sums = match machine.rows_are_states() {
            true => machine.log_weights(known)?.to_dtype(DType::F64)?.to_vec1()?,
            false => vec![f64::NAN; known.dim(0)?],
        };
        let mut hard = Vec::new();
        for (number, row) in known
            .to_vec2::<f32>()?
            .iter()
            .enumerate()
            .filter(|(_, row)| !is_whole_state(machine, row))
        {
            let enumeration = Enumeration::new(machine, row);
            if enumeration.cost() > self.budget {
                hard.push(number as u32);
            } else if let Some(&sum) = self.enumerated.get(&bits(row)) {
                sums[number] = sum;
            } else {
                sums[number] = enumeration.log_z()?;
                self.enumerated.insert(bits(row), sums[number]);
            }
        }
        if !hard.is_empty() {
            machine.ensure_normalisable()?;
            let rows = known.index_select(&Tensor::new(hard.as_slice(), known.device())?, 0)?;
            hard.iter()
                .zip(ais::clamped(self.gibbs, &rows, self.key)?)
                .for_each(|(&row, sum)| sums[row as usize] = sum);
        }
        Ok(sums)
    }
}
