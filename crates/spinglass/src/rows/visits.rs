//! Weighted rows. A row of weight 2 is visited twice, so nothing downstream needs to know.

use super::Rows;
use crate::Key;

/// Whole weights are taken as counts, unless they add up to more than this and to many times the rows.
const MOST_COUNTED: usize = 100_000;

/// How many rows an epoch shows.
pub fn visits_per_epoch(rows: &dyn Rows) -> usize {
    let Some(weights) = rows.weights() else { return rows.len() };
    let total = weights.iter().map(|&weight| f64::from(weight)).sum::<f64>().round() as usize;
    let fewest = if weights.iter().all(|weight| weight.fract() == 0.0) { 1 } else { rows.len() };
    total.clamp(fewest, MOST_COUNTED.max(4 * rows.len()))
}

/// An epoch's row numbers in rising order, each as often as its weight says, to within one.
pub fn visits(rows: &dyn Rows, key: Key) -> Vec<u32> {
    match rows.weights() {
        Some(weights) => {
            key.resample(weights.iter().map(|&weight| weight.into()), visits_per_epoch(rows))
        }
        None => (0..rows.len() as u32).collect(),
    }
}

/// The same, in a random order.
pub fn shuffled_visits(rows: &dyn Rows, key: Key) -> Vec<u32> {
    let visits = visits(rows, key);
    key.permutation(visits.len()).into_iter().map(|place| visits[place as usize]).collect()
}

/// The mean of a number for each row, with each row counting as its weight says, and NaN left out.
pub fn weighted_mean(rows: &dyn Rows, values: &[f64]) -> f64 {
    let weight = |row: usize| rows.weights().map_or(1.0, |weights| f64::from(weights[row]));
    let known = (0..values.len()).filter(|&row| !values[row].is_nan());
    known.clone().map(|row| weight(row) * values[row]).sum::<f64>() / known.map(weight).sum::<f64>()
}

/// Whether the rows have whole weights, which count the times that each occurred.
fn has_counts(rows: &dyn Rows) -> bool {
    rows.weights().is_some_and(|weights| weights.iter().all(|weight| weight.fract() == 0.0))
}

/// As many unweighted rows as would be as noisy.
pub fn effective_rows(rows: &dyn Rows) -> f64 {
    let Some(weights) = rows.weights() else { return rows.len() as f64 };
    let sum_of = |power| weights.iter().map(|&weight| f64::from(weight).powi(power)).sum::<f64>();
    if has_counts(rows) { sum_of(1) } else { sum_of(1).powi(2) / sum_of(2) }
}
