//! The precision that a column is written to.

use serde::{Deserialize, Serialize};

use spinglass_data::is_single;

/// With fewer different values, a common divisor may be chance.
const FEWEST_FOR_A_STEP: usize = 8;

/// The multiples of `step` × 10^−`decimals`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub decimals: i32,
    pub step: u64,
}

impl Grid {
    /// The coarsest that holds all but `exceptions` of some sorted values. Where they have more
    /// digits than tell anything, it keeps about seven.
    pub fn of(sorted: &[f64], exceptions: usize) -> Self {
        let mut distinct = sorted.to_vec();
        distinct.dedup();
        let spacings = distinct
            .windows(1 + distinct.len().div_ceil(20))
            .map(|run| run[run.len() - 1] - run[0]);
        let largest = sorted[exceptions].abs().max(sorted[sorted.len() - 1 - exceptions].abs());
        let detail = spacings.reduce(f64::min).unwrap_or(largest);
        // Half a step must still tell in f64.
        let decimals_for = |size: f64, digits: i32| {
            digits - if size > 0.0 { size.max(1e-40) } else { 1.0 }.log10().floor() as i32
        };
        let most = decimals_for(detail, 5).max(0).min(decimals_for(largest, 14));
        let plain = |decimals| Self { decimals, step: 1 };
        let holds_most =
            |grid: &Self| sorted.iter().filter(|&&it| !grid.holds(it)).nth(exceptions).is_none();
        let Some(grid) = (0..=most).map(plain).find(holds_most) else { return plain(most) };
        let indices =
            distinct.iter().filter(|&&it| grid.holds(it)).map(|&it| grid.index(it).abs() as u64);
        let step = indices.fold(0, greatest_common_divisor);
        Self { step: if distinct.len() < FEWEST_FOR_A_STEP { 1 } else { step.max(1) }, ..grid }
    }

    /// The number of steps from 0 to the nearest point.
    pub fn index(self, value: f64) -> f64 {
        (value * self.steps_per_unit()).round_ties_even() + 0.0
    }

    pub fn steps_per_unit(self) -> f64 {
        10f64.powi(self.decimals) / self.step as f64
    }

    /// The point so many steps from 0. Dividing gives the number that its digits would parse as.
    pub fn value(self, index: f64) -> f64 {
        let (units, power) = (index * self.step as f64, 10f64.powi(self.decimals.abs()));
        if self.decimals >= 0 { units / power } else { units * power }
    }

    pub fn nearest(self, value: f64) -> f64 {
        self.value(self.index(value))
    }

    /// Whether a value is a point, but for the rounding of f32 or of a little arithmetic.
    fn holds(self, value: f64) -> bool {
        is_same_number(self.nearest(value), value)
    }
}

/// Whether `given` is how a file or a program may well hold `exact`.
pub fn is_same_number(exact: f64, given: f64) -> bool {
    (exact - given).abs() <= 1e-15 * exact.abs()
        || (is_single(given) && exact as f32 == given as f32)
}

fn greatest_common_divisor(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { greatest_common_divisor(b, a % b) }
}
