//! Rows as a reader gives them.

pub(crate) mod array;
mod column;
mod columns;
pub(crate) mod frame;
mod headings;
pub(crate) mod origin;
mod picture;
mod plain;
mod sparse;
mod values;
pub(crate) mod words;

use anyhow::Result;

use crate::{Alignment, digits};
pub use array::Array;
pub use column::{Kind, TypedColumn};
pub use columns::Columns;
pub use frame::{ColumnType, Field, Frame};
pub use headings::{Headings, folded};
pub use origin::{Origin, Original};
pub use picture::{Fit, Picture};
pub use plain::Column;
pub use sparse::Sparse;
pub use values::{Values, is_among, is_single};
pub use words::{Words, is_code};

/// Of any table.
pub const MOST_COLUMNS: usize = 1_000_000;

/// What one file holds.
pub enum Table {
    /// Typed columns, from text, a workbook, Parquet or a frame.
    Columns(Columns),
    /// Dense numbers of one type.
    Array(Array),
    /// Numbers that are mostly zeros.
    Sparse(Sparse),
    /// Aligned sequences.
    Alignment(Alignment),
}

impl Table {
    /// Without any header.
    pub fn rows(&self) -> usize {
        match self {
            Self::Columns(columns) => columns.rows(),
            Self::Array(array) => array.rows,
            Self::Sparse(sparse) => sparse.rows(),
            Self::Alignment(alignment) => alignment.lines.len(),
        }
    }

    /// The line of each row, if the file is text.
    pub fn lines(&self) -> Option<&[u32]> {
        match self {
            Self::Columns(columns) => columns.lines(),
            Self::Array(_) => None,
            Self::Sparse(sparse) => sparse.lines.as_deref(),
            Self::Alignment(alignment) => Some(&alignment.lines),
        }
    }

    /// For finding and naming columns.
    pub fn headings(&self) -> Headings<'_> {
        let width = match self {
            Self::Columns(columns) => return columns.headings(),
            Self::Array(array) => array.columns,
            Self::Sparse(sparse) => sparse.columns(),
            Self::Alignment(alignment) => alignment.sites,
        };
        Headings { names: None, width }
    }

    /// One column, if the table has typed ones.
    pub fn column(&self, place: usize) -> Option<&TypedColumn> {
        if let Self::Columns(columns) = self { Some(&columns.all[place]) } else { None }
    }

    /// One column, as it is written.
    pub fn cells(&mut self, place: usize) -> Result<Vec<String>> {
        Ok(match self {
            Self::Columns(columns) => columns.words(place)?.iter().map(String::from).collect(),
            _ => self.pick(&[place]).iter().map(digits).collect(),
        })
    }

    /// The numbers in these columns, row by row. Any text there is an error.
    pub fn numbers(&mut self, places: &[usize]) -> Result<Values> {
        if let Self::Columns(columns) = self {
            columns.settle_numbers(&Vec::from_iter(places.iter().map(|&place| (place, None))))?;
        }
        Ok(self.pick(places))
    }

    /// The values in these columns, row by row.
    pub fn pick(&self, places: &[usize]) -> Values {
        let (mut values, mut whole) = (Values::default(), vec![0.0; self.headings().width]);
        for row in 0..self.rows() {
            self.read(row, &mut whole);
            places.iter().for_each(|&place| values.push(whole[place]));
        }
        values
    }

    /// Fills `out` with one whole row. A letter of an alignment is its ASCII code.
    pub fn read(&self, row: usize, out: &mut [f64]) {
        match self {
            Self::Columns(columns) => {
                out.iter_mut().zip(&columns.all).for_each(|(cell, it)| *cell = it.values.get(row));
            }
            Self::Array(array) => array.read(row, out),
            Self::Sparse(sparse) => sparse.read(row, out),
            Self::Alignment(alignment) => {
                let letters = &alignment.letters[row * alignment.sites..];
                out.iter_mut().zip(letters).for_each(|(cell, &letter)| *cell = letter.into());
            }
        }
    }
}
