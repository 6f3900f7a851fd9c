//! Rows as lists of the values that are not zero.

use std::sync::Arc;

use anyhow::{Result, ensure};

use crate::MOST_COLUMNS;

/// A matrix as compressed sparse rows.
#[derive(Clone)]
pub struct Sparse {
    /// The index of the first column. In a file it is 1, unless the file uses 0.
    pub first_index: usize,
    /// One past the largest index.
    pub end_index: usize,
    /// Of each row, if the file has them.
    pub labels: Option<Vec<String>>,
    /// The line of each row, if it is text.
    pub lines: Option<Vec<u32>>,
    pub(crate) entries: Arc<Vec<(u32, f32)>>,
    /// Where each row's entries start, and where the last ones end.
    pub(crate) bounds: Arc<Vec<usize>>,
}

impl Sparse {
    /// From the parts of a compressed sparse row matrix.
    pub fn from_csr(bounds: Vec<usize>, entries: Vec<(u32, f32)>, columns: usize) -> Result<Self> {
        ensure!(
            (1..=MOST_COLUMNS).contains(&columns),
            "it has {columns} columns, where 1 to {MOST_COLUMNS} are allowed"
        );
        ensure!(
            (2..=u32::MAX as usize).contains(&bounds.len())
                && (bounds[0], bounds[bounds.len() - 1]) == (0, entries.len())
                && bounds.is_sorted(),
            "the row pointers must rise from 0 to the number of values, with one more than there are rows"
        );
        ensure!(
            entries.iter().all(|&(index, _)| (index as usize) < columns),
            "the column indices must be below the number of columns, {columns}"
        );
        let (entries, bounds) = (entries.into(), bounds.into());
        Ok(Self { first_index: 0, end_index: columns, labels: None, lines: None, entries, bounds })
    }

    /// From a row, a column and a value for each entry, in any order. Repeated entries add up.
    pub(crate) fn from_coordinates(
        mut entries: Vec<(u32, u32, f32)>,
        [rows, columns]: [usize; 2],
    ) -> Result<Self> {
        // Empty rows take no room in a file, so nothing else bounds what a header can promise.
        ensure!(
            rows <= 100 * (entries.len() + 10),
            "it has {rows} rows and only {} values; leave out the empty rows, or check that the \
             file is not damaged",
            entries.len()
        );
        entries.sort_by_key(|&(row, column, _)| (row, column));
        ensure!(
            entries.last().is_none_or(|&(row, ..)| (row as usize) < rows),
            "the row indices must be below the number of rows, {rows}"
        );
        let start = |row| entries.partition_point(|entry| (entry.0 as usize) < row);
        let bounds = (0..=rows).map(start).collect();
        Self::from_csr(bounds, entries.into_iter().map(|it| (it.1, it.2)).collect(), columns)
    }

    /// Its height.
    pub fn rows(&self) -> usize {
        self.bounds.len() - 1
    }

    /// Its width.
    pub fn columns(&self) -> usize {
        self.end_index - self.first_index
    }

    /// Whether its columns are known only from the indices that occur, as in a file of text.
    pub fn lacks_width(&self) -> bool {
        self.lines.is_some()
    }

    /// With rows for columns.
    pub fn transposed(&self) -> Result<Self> {
        let mut rows = vec![Vec::new(); self.columns()];
        for (column, bounds) in (0..).zip(self.bounds.windows(2)) {
            for &(index, value) in &self.entries[bounds[0]..bounds[1]] {
                rows[index as usize - self.first_index].push((column, value));
            }
        }
        let mut bounds = vec![0];
        rows.iter().for_each(|row| bounds.push(bounds[bounds.len() - 1] + row.len()));
        Self::from_csr(bounds, rows.concat(), self.rows())
    }

    /// Fills `out` with one whole row, without any index past the end.
    pub fn read(&self, row: usize, out: &mut [f64]) {
        out.fill(0.0);
        for &(index, value) in &self.entries[self.bounds[row]..self.bounds[row + 1]] {
            if let Some(cell) = out.get_mut(index as usize - self.first_index) {
                *cell += f64::from(value);
            }
        }
    }
}
