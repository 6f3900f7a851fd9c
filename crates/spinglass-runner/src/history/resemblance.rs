//! Samples beside real rows: the one comparison that training, evaluation and reports all make.

use anyhow::Result;
use candle_core::Tensor;
use serde::{Deserialize, Serialize};
use spinglass::Key;
use spinglass::measure::{Difference, Resemblance, Statistic};
use spinglass::rows::effective_rows;

use crate::Monitor;
use crate::dataset::{Schema, TableRows, Variable};
use crate::wording::{listed, quoted};

/// With fewer real rows or samples, nothing could be shown to be wrong.
const FEWEST_ROWS: usize = 20;

/// The check that training ended with, as a model file keeps it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum StoredCheck {
    /// The result of today's check.
    Current(Resemblance),
    /// The figures of an earlier test, which `info` shows and no verdict relies on.
    Earlier(serde_json::Value),
}

impl StoredCheck {
    pub(crate) fn current(&self) -> Option<&Resemblance> {
        if let Self::Current(found) = self { Some(found) } else { None }
    }
}

/// A group's example is numbered as in the whole table.
pub fn compare_samples(
    samples: &Tensor,
    rows: &TableRows,
    key: Key,
    monitor: &dyn Monitor,
) -> Result<Option<Resemblance>> {
    if samples.dim(0)?.min(effective_rows(rows) as usize) < FEWEST_ROWS {
        monitor.note(format!(
            "The samples are not checked, since that takes {FEWEST_ROWS} of them and as many rows."
        ));
        return Ok(None);
    }
    let mut found = Resemblance::of(
        samples,
        rows,
        rows.units_of_inputs(),
        &|row| rows.round_to_values(row),
        key,
    )?;
    for difference in found.faults.iter_mut().chain(&mut found.worst_group) {
        if let Statistic::Group(Some(row)) = &mut difference.statistic {
            *row = rows.dataset().source_number(*row as usize) as u32;
        }
    }
    Ok(Some(found))
}

/// What a comparison found, in terms of a model's inputs.
pub struct Findings<'a> {
    found: &'a Resemblance,
    /// The name and the variable of each unit.
    units: Vec<(String, &'a Variable)>,
    noun: &'static str,
}

impl<'a> Findings<'a> {
    pub fn new(found: &'a Resemblance, schema: &'a Schema) -> Self {
        let inputs = schema.unit_names().into_iter().zip(schema.variables());
        let units = inputs.filter(|(_, variable)| variable.width() > 0).collect();
        Self { found, units, noun: if schema.alphabet().is_some() { "site" } else { "column" } }
    }

    /// With the worst first.
    pub fn mismatched_columns(&self) -> Vec<&str> {
        let units = self.found.mismatched_units().into_iter();
        units.filter_map(|unit| Some(&*self.units.get(unit)?.0)).collect()
    }

    /// The clearest fault of the worst column, and then any of whole rows that a column or two hardly explain.
    pub fn main_faults(&self) -> Vec<&'a Difference> {
        let (faults, units) = (&self.found.faults, self.found.mismatched_units());
        let worst = units.first().copied();
        let of_column =
            worst.and_then(|unit| faults.iter().find(|it| it.statistic.units().contains(&unit)));
        let least = of_column.filter(|_| units.len() <= 2).map_or(0.0, |fault| 0.9 * fault.z);
        let of_rows = faults.iter().filter(|it| it.statistic.units().is_empty() && it.z >= least);
        of_column.into_iter().chain(of_rows).collect()
    }

    /// What is wrong with the samples, as clauses.
    pub fn faults(&self) -> Vec<String> {
        let columns = self.mismatched_columns();
        let clause = |fault: &Difference| match fault.statistic.units().is_empty() {
            true => self.describe(fault),
            false => format!(
                "the samples differ from the rows in {}{} {}: {}",
                self.noun,
                if columns.len() == 1 { "" } else { "s" },
                listed(columns.iter().map(|name| quoted(name))),
                self.describe(fault)
            ),
        };
        self.main_faults().into_iter().map(clause).collect()
    }

    fn describe(&self, &Difference { statistic, real, sampled, .. }: &Difference) -> String {
        let name = |unit: usize| self.units.get(unit).map_or(String::new(), |it| quoted(&it.0));
        let shares =
            format!("{:.0}% of the rows and {:.0}% of the samples", 100.0 * real, 100.0 * sampled);
        let correlations = format!("{real:.2} in the rows and {sampled:.2} in the samples");
        match statistic {
            Statistic::State(unit, state) => {
                let states = self.units.get(unit).and_then(|it| it.1.state_names());
                let state =
                    states.and_then(|it| Some(quoted(it.get(state)?))).unwrap_or("on".into());
                format!("{} is {state} in {shares}", name(unit))
            }
            Statistic::Above(unit) => {
                let way = if sampled > real { "high" } else { "low" };
                let (name, real, sampled) = (name(unit), 100.0 * real, 100.0 * sampled);
                format!(
                    "{name} is too often {way}, with {sampled:.0}% of the samples in the range of the top {real:.0}% of the rows"
                )
            }
            Statistic::Blanks(unit) => format!("{} is missing in {shares}", name(unit)),
            Statistic::Ties(unit) => {
                format!(
                    "the correlation of {} with the other {}s is {correlations}",
                    name(unit),
                    self.noun
                )
            }
            Statistic::Pair(first, second) => {
                format!(
                    "the correlation of {} with {} is {correlations}",
                    name(first),
                    name(second)
                )
            }
            Statistic::Spread => format!(
                "where the {}s vary together, the samples spread {:.2} times as widely as the rows",
                self.noun,
                sampled / real
            ),
            Statistic::Group(Some(row)) => {
                format!("a group of rows like row {} is {shares}", row + 1)
            }
            Statistic::Group(None) => {
                format!("{:.0}% of the samples form a cluster that the data lacks", 100.0 * sampled)
            }
            Statistic::Strays => format!("{shares} lie far from every cluster"),
        }
    }
}

/// The verdict, in a sentence. `rows` says which rows it is about.
pub fn summary(
    Resemblance { samples, rows: count, faults, .. }: &Resemblance,
    rows: &str,
) -> String {
    match faults.is_empty() {
        true => format!(
            "{samples} samples match the clusters, columns and correlations of {count} {rows}."
        ),
        false => format!("{samples} samples do not match {count} {rows}."),
    }
}
