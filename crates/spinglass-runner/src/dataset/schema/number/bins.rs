//! A column of numbers, cut into bins. They follow from its map, and so say no more of any row.

use spinglass::Result;
use spinglass::units::{Bin, Bins, normal};

use super::Number;

/// Of a bin, in normal scores.
const WIDTH: f64 = 0.05;
/// A value is common if it has this share of the rows, this many rows, and this many times the
/// share of its neighbours.
const COMMON_SHARE: f64 = 0.02;
const COMMON_ROWS: f64 = 10.0;
const COMMON_RATIO: f64 = 1.5;

impl Number {
    /// Bins of about equal width in normal scores, which makes them finer in the tails. Each is a
    /// whole number of steps of the grid, and a common value or a gap is a bin by itself.
    pub fn bins(&self, rows: usize) -> Result<Bins> {
        let (grid, map) = (self.domain.grid, &self.map);
        // Places are in steps of the grid, so that edges lie at the halves.
        let end_at = |place: f64| [map.forward(grid.value(place)), grid.value(place)];
        let least_common = COMMON_SHARE.max(COMMON_ROWS / rows as f64);
        let share = |[from, to]: [f64; 2]| {
            normal::share_below(end_at(to)[0]) - normal::share_below(end_at(from)[0])
        };
        let is_common = |[low, high]: [f64; 2]| {
            let beside = (share([low - 1.0, low]) + share([high, high + 1.0])) / 2.0;
            high - low == 1.0 && share([low, high]) >= least_common.max(COMMON_RATIO * beside)
        };

        let ranges = self.domain.ranges.iter().map(|range| range.map(|end| grid.index(end)));
        let mut places = Vec::from_iter(ranges.flat_map(|[low, high]| [low - 0.5, high + 0.5]));
        let [low, high] = [places[0], places[places.len() - 1]];
        for mark in (end_at(low)[0] / WIDTH).ceil() as i32..=(end_at(high)[0] / WIDTH) as i32 {
            let place =
                (map.inverse(f64::from(mark) * WIDTH) * grid.steps_per_unit()).clamp(low, high);
            let around = [place.round() - 0.5, place.round() + 0.5];
            places.extend(if is_common(around) { around } else { [place.floor() + 0.5; 2] });
        }
        places.retain(|place| (low..=high).contains(place));
        places.sort_unstable_by(f64::total_cmp);
        places.dedup();

        let bins = places.windows(2).map(|ends| {
            let nearest = self.domain.nearest(grid.value((ends[0] + ends[1]) / 2.0));
            let is_inside = (ends[0]..=ends[1]).contains(&grid.index(nearest));
            Bin {
                end: end_at(ends[1]),
                is_common: is_common([ends[0], ends[1]]),
                is_isolated: !is_inside || self.domain.isolated.contains(&nearest),
            }
        });
        Bins::new(end_at(low), &Vec::from_iter(bins))
    }
}
