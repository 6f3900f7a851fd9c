//! A symmetric matrix as one value for each pair of columns from different units, row by row.

mod fold;
mod prior;

use std::ops::Range;

use candle_core::{Device, Tensor};

use super::cuda::Argument;
use crate::Result;
use crate::error::require;
use crate::units::Units;
pub use fold::{Fold, Unfold};
pub use prior::{Penalise, Prior};

/// Rows and columns at a time, so that a matrix is read both ways within the cache.
const TILE: usize = 64;

pub struct Pairs {
    pub columns: usize,
    pub len: usize,
    units: Units,
    /// For each column, its first partner and the place of that pair.
    starts: Vec<(usize, usize)>,
    /// The same, on the device.
    table: Tensor,
}

impl Pairs {
    pub fn new(units: &Units, device: &Device) -> Result<Self> {
        let (columns, mut starts, mut len) = (units.columns(), Vec::new(), 0);
        for unit in units.each() {
            for _ in unit.columns.clone() {
                starts.push((unit.columns.end, len));
                len += columns - unit.columns.end;
            }
        }
        require!(u32::try_from(len).is_ok(), "{columns} columns have too many pairs");
        let table = starts.iter().flat_map(|&(first, place)| [first as u32, place as u32]);
        let table = Tensor::from_iter(table, device)?;
        Ok(Self { columns, len, units: units.clone(), starts, table })
    }

    fn table(&self) -> Argument<'_> {
        Argument::InU32(&self.table, 2 * self.columns)
    }

    /// Each pair's cell above the diagonal of a flattened matrix.
    fn upper_cells(&self) -> Result<Tensor> {
        let mut cells = vec![0; self.len];
        self.for_each(|place, upper, _| cells[place] = upper as i64);
        Ok(Tensor::new(cells, self.table.device())?)
    }

    /// The places of one column's pairs with some later ones.
    fn places(&self, column: usize, partners: &Range<usize>) -> Range<usize> {
        let (first, place) = self.starts[column];
        place + partners.start - first..place + partners.end - first
    }

    /// Each column with all its partners.
    fn rows(&self) -> impl Iterator<Item = (usize, Range<usize>)> {
        self.starts.iter().map(|&(first, _)| first..self.columns).enumerate()
    }

    /// Shows `visit` the place of each pair, and its two cells in a flattened matrix.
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
