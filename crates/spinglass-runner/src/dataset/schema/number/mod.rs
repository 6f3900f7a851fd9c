//! A column of numbers as a Gaussian unit: the values that it can hold, and a map to the unit's.

mod bins;
mod domain;
mod grid;
mod map;
mod normal_scores;
mod ordinal;
mod tally;

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use spinglass::units::normal;

use super::rare::roundest;
pub use domain::Domain;
pub use map::Map;
pub use ordinal::Ordinal;
pub use tally::Tally;

/// From a log-normal column with a σ of 1.6: how many times further the top decile lies from the
/// median than the bottom one does. Beyond that, a linear map would lose the smaller values.
const VERY_SKEWED: f64 = 8.0;
/// A column this many standard deviations from 0 is moved there, since f32 would blur it.
const FAR_FROM_ZERO: f64 = 1000.0;
/// The normal score that a tenth of the dates are later than.
const RECENT: f64 = 1.28;

/// An isolated value may be a placeholder, so it is imputed only from this probability up.
pub const ALL_BUT_SURE: f64 = 0.9;

/// Equally likely values of a standard normal.
static QUANTILES: LazyLock<[f64; 32]> =
    LazyLock::new(|| std::array::from_fn(|place| normal::quantile((place as f64 + 0.5) / 32.0)));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Number {
    #[serde(flatten)]
    pub domain: Domain,
    #[serde(flatten)]
    pub map: Map,
    /// Whether the unit is a density, of values that are each spread over their step of the grid.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dequantised: bool,
    /// For dates, the one that any later than the domain's counts as.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub latest: Option<f64>,
}

impl Number {
    /// A probability model gets normal scores, and a network as nearly the column itself as is safe.
    pub fn new(tally: &Tally, domain: Domain, is_density: bool) -> Self {
        let grid = tally.grid;
        let ranges =
            Vec::from_iter(domain.ranges.iter().map(|range| range.map(|it| grid.index(it))));
        let inside = tally.moved(|index| grid.index(domain.nearest(grid.value(index))));
        // A constant gets a small scale, so that any other value scores high.
        let std_dev = match inside.std_dev() {
            _ if inside.levels.len() == 1 && ranges[0][0] == 0.0 => 0.01 * grid.steps_per_unit(),
            _ if inside.levels.len() == 1 => 0.01 * ranges[0][0].abs(),
            std_dev => std_dev.max(0.01),
        };
        let width =
            grid.value(roundest((99.0 * std_dev).round(), (101.0 * std_dev).round())) / 100.0;
        let map = if is_density || is_very_skewed(&inside) {
            let knots = normal_scores::knots(&inside, &ranges).into_iter();
            let rounded =
                knots.map(|[index, score]| [grid.value(index), (score * 1e9).round() / 1e9]);
            Map { knots: rounded.collect(), tails: [width, 1.0] }
        } else {
            Map { knots: linear_knots(&inside, &domain, width), tails: [width; 2] }
        };
        Self { domain, map, dequantised: is_density, latest: None }
    }

    /// New rows are usually later than all the old ones. A network takes such a date for the last.
    /// To a density the very last is strange too, so it takes it for a recent one.
    pub fn of_dates(self) -> Self {
        let recent = if self.dequantised { self.drawn(RECENT) } else { self.domain.bounds()[1] };
        Self { latest: Some(recent), ..self }
    }

    /// What a model learns from: the nearest possible value, so that a wild one does no harm.
    /// `noise` is uniform between −½ and ½.
    pub(crate) fn for_training(&self, value: f64, noise: f64) -> f64 {
        self.spread(self.domain.nearest(value), noise)
    }

    /// The image of a value, or of a point in its step of the grid if the unit is a density.
    pub fn spread(&self, value: f64, noise: f64) -> f64 {
        let shift = if self.dequantised { self.domain.grid.value(noise) } else { 0.0 };
        self.map.forward(self.exact(value) + shift)
    }

    /// A value that came by way of f32 is the same value.
    pub fn exact(&self, value: f64) -> f64 {
        let value = self.latest.filter(|_| value > self.domain.bounds()[1]).unwrap_or(value);
        let point = self.domain.grid.nearest(value);
        if grid::is_same_number(point, value) { point } else { value }
    }

    /// The value for a state that was drawn.
    pub fn drawn(&self, state: f64) -> f64 {
        self.domain.nearest(self.map.inverse(state))
    }

    /// The value for the unit's mean. A density's noise, of `std_dev`, is averaged over, since the
    /// mean of a skewed column is not the image of the unit's.
    pub fn expected(&self, mean: f64, std_dev: f64) -> f64 {
        if !self.dequantised || std_dev == 0.0 {
            return self.domain.for_mean(self.map.inverse(mean));
        }
        let draws = QUANTILES.iter().map(|noise| self.drawn(mean + std_dev * noise));
        let usual = Vec::from_iter(draws.filter(|value| !self.domain.isolated.contains(value)));
        match usual.len() as f64 >= (1.0 - ALL_BUT_SURE) * QUANTILES.len() as f64 {
            true => self.domain.for_mean(usual.iter().sum::<f64>() / usual.len() as f64),
            false => self.drawn(mean),
        }
    }

    /// Whether f32 would blur its values by more than a step and a ten-thousandth of their spread.
    pub(crate) fn needs_doubles(&self) -> bool {
        let [low, high] = self.domain.bounds();
        let blur = low.abs().max(high.abs()) * f64::from(f32::EPSILON);
        blur > self.domain.grid.value(1.0).max(1e-4 * self.map.tails[0])
    }

    pub(crate) fn is_sound(&self) -> bool {
        self.domain.is_sound() && self.map.is_sound()
    }
}

fn is_very_skewed(tally: &Tally) -> bool {
    let has_long_tail = |shares: [f64; 4]| {
        let [short, median, long, longer] = shares.map(|share| tally.quantile(share));
        let reach = (long - median).abs();
        // A second cluster lies as far off as a tail does, but ends there.
        reach > VERY_SKEWED * (short - median).abs() && (longer - long).abs() > reach / 4.0
    };
    tally.levels.len() >= 20
        && (has_long_tail([0.1, 0.5, 0.9, 0.97]) || has_long_tail([0.9, 0.5, 0.1, 0.03]))
}

/// The identity between the fences. An isolated value is put one `width` beyond its neighbour.
fn linear_knots(tally: &Tally, domain: &Domain, width: f64) -> Vec<[f64; 2]> {
    let mut ends = tally.fences().map(|index| tally.grid.value(index));
    let (below, above): (Vec<f64>, Vec<f64>) =
        domain.isolated.iter().partition(|&&it| it < ends[0]);
    let usual = || domain.ranges.iter().filter(|range| !domain.isolated.contains(&range[0]));
    let [least, largest] = [usual().next().map(|it| it[0]), usual().next_back().map(|it| it[1])];
    let (below, above) = (
        Vec::from_iter(below.into_iter().filter(|&it| Some(it) < least)),
        Vec::from_iter(above.into_iter().filter(|&it| largest.is_some_and(|largest| it > largest))),
    );
    if !below.is_empty() {
        ends[0] = least
            .map_or(ends[0], |least| least - width.min((least - below[below.len() - 1]) / 2.0));
    }
    if !above.is_empty() {
        ends[1] =
            largest.map_or(ends[1], |largest| largest + width.min((above[0] - largest) / 2.0));
    }
    let origin = if ends[0].abs() > FAR_FROM_ZERO * width { ends[0] } else { 0.0 };
    let before =
        below.iter().rev().zip(1..).map(|(&value, n)| [value, ends[0] - f64::from(n) * width]);
    let after = above.iter().zip(1..).map(|(&value, n)| [value, ends[1] + f64::from(n) * width]);
    let mut knots = Vec::from_iter(before.chain(ends.map(|end| [end; 2])).chain(after));
    knots.sort_by(|a, b| a[0].total_cmp(&b[0]));
    knots.into_iter().map(|[value, image]| [value, image - origin]).collect()
}
