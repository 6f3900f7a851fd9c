//! Tables of text, parted by commas, semicolons, tabs, bars or spaces.

mod cell;
mod column;
mod dialect;
mod header;
mod patch;
mod write;

use anyhow::{Result, ensure};

use super::bytes::Bytes;
use super::{Hints, MOST_COLUMNS, text, unzip};
use crate::memory;
use crate::terminal::counted;
pub use cell::Cell;
pub use column::{Column, Sample};
pub use dialect::Expect;
use dialect::{Dialect, Row};
pub use patch::{Filling, Patcher};
pub use write::Writer;

/// Every column of a table, before anything is decided about it.
pub struct Sheet {
    pub header: Option<Vec<String>>,
    /// Whether the header leaves the first column unnamed, as pandas and R do for row names.
    pub has_index: bool,
    pub columns: Vec<Column>,
    /// The line of each row.
    pub lines: Vec<u32>,
    pub original: Original,
}

/// The file itself, and how it is written.
#[derive(Clone)]
pub struct Original {
    bytes: Bytes,
    dialect: Dialect,
    /// Whether its columns of numbers have decimal commas.
    pub has_commas: bool,
}

/// Reads a file, of which `opening` is the first lines.
pub fn read(
    opening: &str,
    bytes: &Bytes,
    Hints { expect, words, .. }: Hints,
    notes: &mut Vec<String>,
) -> Result<Sheet> {
    let (dialect, preview) = Dialect::detect(opening, expect)?;
    let width = dialect.width;
    ensure!(width <= MOST_COLUMNS, "it has {width} columns, past the limit of {MOST_COLUMNS}");
    ensure!(
        expect == Expect::List || !dialect.may_cut_numbers(&preview),
        "it may be one column with decimal commas, or two columns; \
         save it with decimal points, or give each column a name"
    );
    let top = match expect {
        Expect::Table => header::find(&preview, width, words, notes)?,
        Expect::List => header::Top::default(),
    };
    let mut columns: Vec<_> = (0..width).map(|index| Column::new(index == 0)).collect();
    let (mut lines, mut rows) = (Vec::new(), dialect.rows(text::decode(unzip(&bytes[..])?)));
    let mut keep = |row: &Row| {
        ensure!(
            row.fits(width),
            "line {} has {} where other rows have {width}; \
             write NA for a blank, and put quotes around text that holds the separator",
            row.line,
            counted(row.cells.len(), "cell"),
        );
        columns.iter_mut().zip(&row.cells).for_each(|(column, cell)| column.push(cell, row.line));
        lines.push(row.line);
        memory::ensure_fits(lines.len(), width, size_of::<f32>())
    };
    // What looks like totals is data after all if other rows follow it.
    let (mut totals, mut may_be_totals) = (Vec::<Row>::new(), expect == Expect::Table);
    let (mut row, mut next) = (Row::default(), Row::default());
    let mut has_next = rows.read(&mut next)?;
    while has_next {
        std::mem::swap(&mut row, &mut next);
        has_next = rows.read(&mut next)?;
        ensure!(
            (has_next || !row.ends_in_quotes) && !row.swallows_rows(dialect),
            "line {} opens a quote; close it",
            row.line
        );
        if row.line <= top.last_line || (row.starts_with_hash() && !row.fits(width)) {
            continue;
        } else if may_be_totals && row.is_total() {
            totals.push(row.clone());
        } else {
            may_be_totals &= totals.is_empty();
            std::mem::take(&mut totals).iter().chain([&row]).try_for_each(&mut keep)?;
        }
    }
    ensure!(!lines.is_empty(), "it has no rows of data");
    notes.extend(
        totals
            .iter()
            .map(|row| format!("line {} holds totals, so it is not read as data", row.line)),
    );
    if rows.last_empty > top.last_line {
        let line = rows.last_empty;
        notes.push(format!("skipped empty rows, such as line {line}; write NA in one to keep it"));
    }
    if rows.last_comment > lines[0] {
        notes.push(format!("skipped rows that begin with `#`, such as line {}", rows.last_comment));
    }
    let has_commas = columns.iter().any(|column| column.has_decimal_comma && column.texts == 0);
    let original = Original { bytes: bytes.clone(), dialect, has_commas };
    let mut sheet = Sheet { header: top.names, has_index: top.has_index, columns, lines, original };
    sheet.spell_out(&Vec::from_iter((0..width).filter(|&it| sheet.columns[it].may_be_words())))?;
    Ok(sheet)
}

impl Sheet {
    /// Gives these columns their [`cells`](Column::cells). Those that began with a number kept no
    /// text, and take another pass over the file.
    pub fn spell_out(&mut self, wanted: &[usize]) -> Result<()> {
        let lacking = wanted.iter().filter(|&&column| self.columns[column].cells().is_none());
        let lacking: std::collections::BTreeSet<usize> = lacking.copied().collect();
        if lacking.is_empty() {
            return Ok(());
        }
        let Original { bytes, dialect, .. } = &self.original;
        let (mut rows, mut row) = (dialect.rows(text::decode(unzip(&bytes[..])?)), Row::default());
        for &line in &self.lines {
            while row.line < line && rows.read(&mut row)? {}
            for &column in &lacking {
                self.columns[column].keep(row.cells.get(column).unwrap_or_default());
            }
        }
        Ok(())
    }
}
