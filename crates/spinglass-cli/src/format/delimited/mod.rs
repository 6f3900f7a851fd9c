//! Tables of text, parted by commas, semicolons, tabs, bars or spaces.

mod cell;
mod column;
mod dialect;
mod header;
mod write;

use std::io::Read;

use anyhow::{Result, ensure};

use super::counted;
use crate::memory;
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
    ensure!(
        !dialect.may_cut_numbers(&preview),
        "it may be one column with decimal commas, or two columns; \
         save it with decimal points, or give each column a name"
    );
    let top = header::find(&preview, width, notes)?;
    let mut columns: Vec<_> = (0..width).map(|index| Column::new(index == 0)).collect();
    let mut lines = Vec::new();
    let (mut rows, mut row) = (dialect.rows(whole), Row::default());
    let mut next = Row::default();
    let mut has_next = rows.read(&mut next)?;
    while has_next {
        std::mem::swap(&mut row, &mut next);
        has_next = rows.read(&mut next)?;
        ensure!(has_next || !row.ends_in_quotes, "line {} opens a quote; close it", row.line);
        if !has_next && row.is_total() {
            notes.push(format!("line {} holds totals, so it is not read as data", row.line));
            break;
        }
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
    if rows.last_empty > lines[0] {
        let line = rows.last_empty;
        notes.push(format!("skipped empty rows, such as line {line}; write NA in one to keep it"));
    }
    Ok(Sheet { header: top.names, has_index: top.has_index, columns, lines })
}
