//! Samples beside real rows: the one comparison that training, evaluation and reports all make.

use anyhow::Result;
use candle_core::Tensor;
use spinglass::Key;
use spinglass::measure::{Group, Resemblance};
use spinglass::rows::{Adjusted, Rows, effective_rows};

use crate::Monitor;
use crate::dataset::TableRows;

/// With fewer real rows, no share could be shown to be wrong.
const FEWEST_ROWS: usize = 20;

/// A group's example is numbered as in the whole table.
pub fn compare_samples(
    samples: &Tensor,
    rows: &TableRows,
    others: Option<&TableRows>,
    key: Key,
) -> Result<Option<Resemblance>> {
    if effective_rows(rows) < FEWEST_ROWS as f64 {
        return Ok(None);
    }
    // A constant's unit holds only the noise that spreads it over its step.
    let divisors = &rows.constant_divisors()?;
    let samples = samples.to_device(rows.device())?.broadcast_div(divisors)?;
    let (real, others) = (
        Adjusted::divided(rows, Some(divisors)),
        others.map(|it| Adjusted::divided(it, Some(divisors))),
    );
    let mut found =
        Resemblance::of(&samples, &real, others.as_ref().map(|it| it as &dyn Rows), key)?;
    if let Some(Group { example: Some(row), .. }) = &mut found.group {
        *row = rows.dataset().source_number(*row as usize) as u32;
    }
    Ok(Some(found))
}

/// What is wrong with the samples, as clauses.
pub fn faults(resemblance: &Resemblance) -> Vec<String> {
    let percent = |share: f64| format!("{:.0}%", 100.0 * share);
    let group = resemblance.group.as_ref().filter(|group| group.is_wrong).map(|group| {
        let fault = match group.sampled / group.real {
            ..0.2 => "has lost a mode",
            ..1.0 => "gives a mode too little weight",
            _ => "has a swollen mode",
        };
        let example = group.example.map_or(String::new(), |row| format!(" like row {}", row + 1));
        let (real, sampled) = (percent(group.real), percent(group.sampled));
        format!("the model {fault}: a group of rows{example} is {real} of the data and {sampled} of the samples")
    });
    let strays = resemblance.strays.filter(|_| resemblance.has_strays()).map(|share| {
        format!(
            "{} of the samples lie far from every cluster of the data, as 1% of real rows do",
            percent(share)
        )
    });
    let correlations = resemblance.misses_correlations();
    let correlations =
        correlations.then(|| "the samples miss much of the data's correlations".into());
    [group, strays, correlations].into_iter().flatten().collect()
}

/// The figures, in a sentence or two. `rows` says which rows they are of.
pub fn summary(resemblance: &Resemblance, rows: &str) -> String {
    let Resemblance { samples, rows: count, correlations, group, .. } = resemblance;
    let verdict = match (faults(resemblance).is_empty(), group, correlations) {
        (false, ..) => "do not match",
        (_, Some(_), Some(_)) => "match the clusters and correlations of",
        (_, Some(_), None) => "match the clusters of",
        (_, None, Some(_)) => "match the correlations of",
        (_, None, None) => "could not be checked, for want of clusters or correlations in",
    };
    let correlations = correlations.map_or(String::new(), |[sampled, real]| {
        format!(" Their pair correlations agree with r = {sampled:.2}, where as many real rows would give {real:.2}.")
    });
    format!("{samples} samples {verdict} {count} {rows}.{correlations}")
}

pub fn warn_of_faults(resemblance: &Resemblance, monitor: &dyn Monitor) {
    faults(resemblance).into_iter().for_each(|fault| monitor.warn(fault));
}
