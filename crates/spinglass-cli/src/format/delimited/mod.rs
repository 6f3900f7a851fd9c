//! Tables of text, parted by commas, semicolons, tabs, bars or spaces.

mod cell;
mod column;
mod dialect;
mod header;
mod write;

use std::io::Read;

use anyhow::{Result, ensure};

use super::{counted, memory};
pub use column::{Column, Sample};
use dialect::{Dialect, Row};
pub use write::Writer;

const MOST_COLUMNS: usize = 1_000_000;

/// Every column of a table, before anything is decided about it.
pub struct Sheet {
    pub header: Option<Vec<String>>,
    /// Whether the header leaves the first column unnamed, as pandas and R do for row names.
    pub has_index: bool,
    pub columns: Vec<Column>,
    /// The line of each row.
    pub lines: Vec<u32>,
}

/// Reads `whole`, of which `opening` is the first lines.
pub fn read(opening: &str, whole: impl Read, notes: &mut Vec<String>) -> Result<Sheet> {
    let (dialect, preview) = Dialect::detect(opening)?;
    let width = dialect.width;
    ensure!(width <= MOST_COLUMNS, "it has over a million columns; save such data as .npy");
    let top = header::find(&preview, width, notes)?;
    let mut columns: Vec<_> = (0..width).map(|index| Column::new(index == 0)).collect();
    let mut lines = Vec::new();
    let (mut rows, mut row) = (dialect.rows(whole), Row::default());
    while rows.read(&mut row)? {
        if row.line <= top.last_line || (row.starts_with_hash() && !row.fits(width)) {
            continue;
        }
        ensure!(
            row.fits(width),
            "line {} has {} where other rows have {width}; \
             write NA for a blank, and put quotes around text that holds the separator",
            row.line,
            counted(row.cells.len(), "cell"),
        );
        for (column, cell) in columns.iter_mut().zip(&row.cells) {
            column.push(cell, row.line);
        }
        lines.push(row.line);
        memory::ensure_fits(lines.len(), width, size_of::<f32>())?;
    }
    ensure!(!lines.is_empty(), "it has no rows of data");
    Ok(Sheet { header: top.names, has_index: top.has_index, columns, lines })
}
