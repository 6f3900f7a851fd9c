//! The values that a column of numbers can hold.

use serde::{Deserialize, Serialize};

use super::grid::Grid;
use super::tally::{Level, Tally, reaching, rows_in};
use crate::dataset::schema::rare::roundest;

/// A column with no more values than this, each of which recurs, has no others.
const FEW_VALUES: usize = 20;
const ROWS_FOR_EACH_VALUE: usize = 5;
/// A gap is twice as wide as this many rows take up, on its two sides together.
const ROWS_BESIDE_A_GAP: usize = 10;
/// The most of its range by which a bound moves inward to be round.
const ROUNDING: f64 = 0.02;
/// A bound lies among the last few rows only where there is room for it to be far from theirs.
const FEWEST_STEPS_TO_HIDE_IN: f64 = 20.0;
/// The share of the rows from which a value is very common.
const VERY_COMMON: f64 = 0.25;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Domain {
    #[serde(flatten)]
    pub grid: Grid,
    /// The least and the largest value of each stretch that has any, in rising order.
    pub ranges: Vec<[f64; 2]>,
    /// Values that stand alone far from the rest, as placeholders do. They are kept out of means.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub isolated: Vec<f64>,
    /// A very common value, and the distance within which a mean is written as that value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub common: Option<[f64; 2]>,
}

impl Domain {
    pub fn of(tally: &Tally) -> Self {
        let (grid, few) = (tally.grid, few_values(tally));
        let common = if few.is_some() { None } else { very_common(tally) };
        let ranges = few.unwrap_or_else(|| stretches(tally));
        let [low, high] = tally.fences();
        let isolated =
            ranges.iter().filter(|[from, to]| from == to && !(low..=high).contains(from));
        Self {
            grid,
            isolated: isolated.map(|range| grid.value(range[0])).collect(),
            ranges: ranges.iter().map(|range| range.map(|index| grid.value(index))).collect(),
            common: common.map(|indices| indices.map(|index| grid.value(index))),
        }
    }

    pub fn bounds(&self) -> [f64; 2] {
        [self.ranges[0][0], self.ranges[self.ranges.len() - 1][1]]
    }

    /// All of them, if they are few.
    pub fn values(&self) -> Option<Vec<f64>> {
        self.ranges.iter().map(|&[low, high]| (low == high).then_some(low)).collect()
    }

    /// The nearest value that the column can hold.
    pub fn nearest(&self, value: f64) -> f64 {
        let place =
            self.ranges.partition_point(|range| range[1] < value).min(self.ranges.len() - 1);
        let [low, high] = self.ranges[place];
        match place.checked_sub(1).map(|before| self.ranges[before][1]) {
            Some(below) if value <= (below + low) / 2.0 => below,
            _ => self.grid.nearest(value.clamp(low, high)),
        }
    }

    /// The value that stands for a mean.
    pub fn for_mean(&self, mean: f64) -> f64 {
        match self.common {
            Some([common, reach]) if (mean - common).abs() < reach => common,
            _ => self.nearest(mean),
        }
    }

    pub(crate) fn is_sound(&self) -> bool {
        let ends = self.ranges.as_flattened();
        !ends.is_empty()
            && ends.is_sorted()
            && self.grid.step > 0
            && (-300..300).contains(&self.grid.decimals)
    }
}

fn few_values(tally: &Tally) -> Option<Vec<[f64; 2]>> {
    let shared = Vec::from_iter(tally.levels.iter().copied().filter(|it| it.rows >= tally.fewest));
    let (rows, rare_rows) = (tally.rows(), tally.rows() - rows_in(&shared));
    // Rare values must be exceptions, and not the many different ones beside a common 0.
    let commonest = shared.iter().map(|level| level.rows).max()?;
    // A line of a histogram stands for as many rows as its weight.
    let weight: f64 = tally.levels.iter().map(|level| level.weight).sum();
    let are_few = shared.len() <= FEW_VALUES
        && rows.max(weight as usize) >= ROWS_FOR_EACH_VALUE * tally.levels.len()
        && 10 * rare_rows <= rows - commonest
        && (tally.fewest > 1
            || 10 * shared.iter().filter(|it| it.rows == 1).count() <= rows - commonest);
    are_few.then(|| shared.iter().map(|level| [level.index; 2]).collect())
}

/// The ranges between gaps.
fn stretches(tally: &Tally) -> Vec<[f64; 2]> {
    let levels = &tally.levels[..];
    let is_gap_before = |&place: &usize| {
        let (below, above) = levels.split_at(place);
        let ends = [
            reaching(below.iter().rev(), ROWS_BESIDE_A_GAP),
            reaching(above.iter(), ROWS_BESIDE_A_GAP),
        ];
        let (low, high) =
            (ends[0].unwrap_or(&below[0]), ends[1].unwrap_or(&levels[levels.len() - 1]));
        let gap = above[0].index - below[place - 1].index;
        ends.iter().any(Option::is_some) && gap > 1.0 && gap > 2.0 * (high.index - low.index - gap)
    };
    let cuts = Vec::from_iter(
        [0].into_iter().chain((1..levels.len()).filter(is_gap_before)).chain([levels.len()]),
    );
    let ranges = cuts.windows(2).filter_map(|cut| rounded_bounds(&levels[cut[0]..cut[1]], tally));
    let ranges = Vec::from_iter(ranges);
    if ranges.is_empty() { Vec::from_iter(rounded_bounds(levels, tally)) } else { ranges }
}

/// Round bounds that stop short of the most extreme rows, unless enough rows share their value.
fn rounded_bounds(levels: &[Level], tally: &Tally) -> Option<[f64; 2]> {
    let (fewest, [floor, ceiling]) = (tally.fewest, tally.fences());
    let (low, high) = (reaching(levels.iter(), fewest)?, reaching(levels.iter().rev(), fewest)?);
    let (least, largest) = (levels[0].index, levels[levels.len() - 1].index);
    let is_shared = |level: &Level| level.rows >= fewest.max(2);
    if low.index >= high.index && !is_shared(low) {
        return Some([roundest(least, largest); 2]);
    }
    // Each is measured outward, so that one rule serves both ends.
    let bound = |end: &Level, inner: Option<&Level>, outermost: f64, sign: f64| {
        let (at, room) = (sign * end.index, sign * (outermost - end.index));
        let slack = inner.filter(|_| !is_shared(end)).map_or(0.0, |inner| {
            (ROUNDING * (high.index - low.index)).min(at - sign * inner.index).floor()
        });
        sign * match room >= FEWEST_STEPS_TO_HIDE_IN {
            true => roundest((at + 0.6 * room).round(), (at + 0.9 * room).floor()),
            false => roundest(at - slack, at),
        } + 0.0
    };
    Some([
        bound(low, reaching(levels.iter(), 2 * fewest), least.max(floor), -1.0),
        bound(high, reaching(levels.iter().rev(), 2 * fewest), largest.min(ceiling), 1.0),
    ])
}

/// The more common the value and the further off the rest, the further it reaches.
fn very_common(tally: &Tally) -> Option<[f64; 2]> {
    let commonest = tally.levels.iter().max_by(|a, b| a.weight.total_cmp(&b.weight))?;
    let share = commonest.weight / tally.weight();
    let others = tally.levels.iter().filter(|level| level.index != commonest.index);
    let mut distances =
        Vec::from_iter(others.map(|it| Level { index: (it.index - commonest.index).abs(), ..*it }));
    distances.sort_unstable_by(|a, b| a.index.total_cmp(&b.index));
    let median = reaching(distances.iter(), rows_in(&distances).div_ceil(2))?.index;
    let reach = roundest(0.45 * share * median, 0.55 * share * median);
    let is_shared = commonest.rows >= ROWS_BESIDE_A_GAP && rows_in(&distances) >= tally.fewest;
    (share >= VERY_COMMON && is_shared).then_some([commonest.index, reach])
}
