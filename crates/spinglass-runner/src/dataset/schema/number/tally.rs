//! The values of one column, counted.

use super::grid::Grid;
use crate::dataset::schema::rare::roundest;

/// Interquartile ranges beyond the quartiles at which Tukey calls a value far out.
const FAR_OUT: f64 = 3.0;

/// One point of the grid that some rows are at.
#[derive(Clone, Copy)]
pub struct Level {
    /// In steps of the grid, as all places here are.
    pub index: f64,
    pub rows: usize,
    pub weight: f64,
}

pub struct Tally {
    pub grid: Grid,
    /// In rising order.
    pub levels: Vec<Level>,
    /// The rows that must share a value for it to be stored.
    pub fewest: usize,
}

impl Tally {
    /// From known values with their weights, unless they are too few to store anything of.
    pub fn new(mut cells: Vec<(f64, f32)>, fewest: usize) -> Option<Self> {
        if cells.len() < fewest {
            return None;
        }
        cells.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let values = Vec::from_iter(cells.iter().map(|cell| cell.0));
        let grid = Grid::of(&values, (fewest - 1).min(values.len() / 4));
        // A tiny value keeps its sign.
        let index = |value: f64| match grid.index(value) {
            0.0 if value != 0.0 => value.signum(),
            index => index,
        };
        let levels = cells.chunk_by(|a, b| index(a.0) == index(b.0)).map(|run| Level {
            index: index(run[0].0),
            rows: run.len(),
            weight: run.iter().map(|cell| f64::from(cell.1)).sum(),
        });
        Some(Self { grid, levels: levels.collect(), fewest })
    }

    pub fn rows(&self) -> usize {
        rows_in(&self.levels)
    }

    pub fn weight(&self) -> f64 {
        self.levels.iter().map(|level| level.weight).sum()
    }

    /// Of the distinct values, so that one very common value does not hide the spread of the rest.
    pub fn quantile(&self, share: f64) -> f64 {
        self.levels[(share * (self.levels.len() - 1) as f64).round() as usize].index
    }

    /// The bounds beyond which a value is far out.
    pub fn fences(&self) -> [f64; 2] {
        let [first, third] = [0.25, 0.75].map(|share| self.quantile(share));
        let [near, far] = [FAR_OUT, FAR_OUT + 0.5].map(|it| (it * (third - first).max(1.0)).ceil());
        [roundest(first - far, first - near), roundest(third + near, third + far)]
    }

    /// The standard deviation of the values, with those far out moved in to the fences.
    pub fn std_dev(&self) -> f64 {
        let ([low, high], total) = (self.fences(), self.weight());
        let mean_of = |term: &dyn Fn(f64) -> f64| {
            self.levels.iter().map(|it| it.weight * term(it.index.clamp(low, high))).sum::<f64>()
                / total
        };
        let mean = mean_of(&|index| index);
        mean_of(&|index| (index - mean).powi(2)).sqrt()
    }

    /// The same rows, each moved to the index that `to` gives, which must keep their order.
    pub fn moved(&self, to: impl Fn(f64) -> f64) -> Self {
        let moved =
            Vec::from_iter(self.levels.iter().map(|it| Level { index: to(it.index), ..*it }));
        let merged = moved.chunk_by(|a, b| a.index == b.index).map(|run| Level {
            index: run[0].index,
            rows: rows_in(run),
            weight: run.iter().map(|level| level.weight).sum(),
        });
        Self { levels: merged.collect(), ..*self }
    }
}

pub fn rows_in(levels: &[Level]) -> usize {
    levels.iter().map(|level| level.rows).sum()
}

/// The level at which a count of rows from the first one on reaches `rows`, if it does.
pub fn reaching<'a>(levels: impl Iterator<Item = &'a Level>, rows: usize) -> Option<&'a Level> {
    let mut counted = levels.scan(0, |count, level| {
        *count += level.rows;
        Some((*count, level))
    });
    counted.find(|&(count, _)| count >= rows).map(|(_, level)| level)
}
