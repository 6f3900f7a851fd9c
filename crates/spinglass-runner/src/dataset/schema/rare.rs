//! What too few people share is about those people, and is kept out of the model.

use crate::dataset::Dataset;

/// The word that stands for all the rare ones of its column.
pub const POOL: &str = "(other)";
/// The same among decoded numeric codes.
pub const POOLED_CODE: f64 = f64::INFINITY;

/// A smaller table cannot spare its rare values, and its model tells much of each row anyway.
const FEWEST_PROTECTED_ROWS: usize = 100;

fn fewest_sharing(rows: usize) -> usize {
    if rows >= FEWEST_PROTECTED_ROWS { 3 } else { 1 }
}

impl Dataset {
    /// The fewest people that must have a value for a model of these rows to store it.
    pub(crate) fn fewest_sharing(&self) -> usize {
        fewest_sharing(self.rows()).min(self.people().unwrap_or(usize::MAX))
    }
}

/// Which of a column's declared categories may be stored, given how many of the `rows` have each.
/// If one of them is too rare, so is any that has no rows, since it may be a person's too.
pub fn storable(counts: &[usize], rows: usize) -> Vec<bool> {
    let is_shared = |count: &usize| *count >= fewest_sharing(rows);
    let has_rare = counts.iter().any(|count| *count > 0 && !is_shared(count));
    counts.iter().map(|count| is_shared(count) || !has_rare).collect()
}

/// The whole number from `low` to `high` that ends in the most zeros. It says little about either.
pub fn roundest(low: f64, high: f64) -> f64 {
    let (middle, digits) = ((low + high) / 2.0, low.abs().max(high.abs()).max(1.0).log10() as i32);
    let mut rounded = (0..=digits + 1)
        .rev()
        .map(|power| 10f64.powi(power))
        .map(|unit| (middle / unit).round() * unit);
    rounded.find(|number| (low..=high).contains(number)).unwrap_or(middle.round()) + 0.0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_roundest_number_lies_between_its_bounds() {
        for ([low, high], expected) in [
            ([287.0, 312.0], 300.0),
            ([-40.0, 7.0], 0.0),
            ([1_700_000_041.0, 1_700_000_052.0], 1_700_000_050.0),
            ([-19.0, -19.0], -19.0),
        ] {
            assert_eq!(roundest(low, high), expected);
        }
    }
}
