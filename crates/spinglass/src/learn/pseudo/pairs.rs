//! A symmetric matrix as one value for each pair of columns from different units, row by row.

use std::ops::Range;

use crate::units::Units;

/// Rows and columns at a time, so that a matrix is read both ways within the cache.
const TILE: usize = 64;

pub struct Pairs {
    pub columns: usize,
    /// Each unit's columns.
    pub units: Vec<Range<usize>>,
    /// For each column, its first partner and the place of that pair.
    starts: Vec<(usize, usize)>,
    pub len: usize,
}

impl Pairs {
    pub fn new(units: &Units) -> Self {
        let (columns, units) =
            (units.columns(), Vec::from_iter(units.each().map(|unit| unit.columns)));
        let (mut starts, mut len) = (Vec::new(), 0);
        for end in units.iter().flat_map(|unit| unit.clone().map(|_| unit.end)) {
            starts.push((end, len));
            len += columns - end;
        }
        Self { columns, units, starts, len }
    }

    /// The places of one column's pairs with some later ones.
    pub fn places(&self, column: usize, partners: &Range<usize>) -> Range<usize> {
        let (first, place) = self.starts[column];
        place + partners.start - first..place + partners.end - first
    }

    /// Each column with all its partners.
    pub fn rows(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.starts.iter().map(|&(first, _)| first..self.columns).enumerate()
    }

    /// The columns of each two units.
    pub fn blocks(&self) -> impl Iterator<Item = (&Range<usize>, &Range<usize>)> {
        let units = self.units.iter().enumerate();
        units.flat_map(|(number, first)| {
            self.units[number + 1..].iter().map(move |second| (first, second))
        })
    }

    pub fn to_matrix(&self, values: &[f32]) -> Vec<f32> {
        let mut matrix = vec![0.0; self.columns * self.columns];
        self.for_each(|place, upper, lower| {
            (matrix[upper], matrix[lower]) = (values[place], values[place])
        });
        matrix
    }

    /// The sum of each pair's two cells.
    pub fn fold(&self, matrix: &[f32], out: &mut [f32]) {
        self.for_each(|place, upper, lower| out[place] = matrix[upper] + matrix[lower]);
    }

    fn for_each(&self, mut visit: impl FnMut(usize, usize, usize)) {
        let n = self.columns;
        for (top, left) in
            (0..n).step_by(TILE).flat_map(|top| (top..n).step_by(TILE).map(move |it| (top, it)))
        {
            for i in top..n.min(top + TILE) {
                let (first, place) = self.starts[i];
                for j in left.max(first)..n.min(left + TILE) {
                    visit(place + j - first, i * n + j, j * n + i);
                }
            }
        }
    }
}
