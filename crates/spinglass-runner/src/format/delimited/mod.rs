//! Tables of text, parted by commas, semicolons, tabs, bars or spaces.

mod cell;
mod column;
mod dialect;
mod frame;
mod header;
mod patch;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::bytes::Bytes;
use super::{Hints, MOST_COLUMNS, text, unzip};
use crate::memory;
use crate::wording::counted;
pub use cell::Cell;
pub use column::{Sample, TextColumn};
pub use dialect::Expect;
use dialect::{Dialect, Row};
pub use frame::{Column, Frame};
pub use patch::{Filling, Patcher};
pub use write::{Writer, digits};

/// Every column of a table, before anything is decided about it.
pub struct Sheet {
    pub header: Option<Vec<String>>,
    /// Whether the header leaves the first column unnamed, as pandas and R do for row names.
    pub has_index: bool,
    pub columns: Vec<TextColumn>,
    pub origin: Origin,
}

/// Where a table's cells are, as the user gave them.
#[derive(Clone)]
pub enum Origin {
    File(Original),
    Memory(Frame),
}

/// The file itself, and how it is written.
#[derive(Clone)]
pub struct Original {
    bytes: Bytes,
    dialect: Dialect,
    /// The line of each row.
    lines: Arc<[u32]>,
    /// Whether its columns of numbers have decimal commas.
    has_commas: bool,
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
    let mut columns: Vec<_> = (0..width).map(|index| TextColumn::new(index == 0)).collect();
    let (mut lines, mut rows) = (Vec::new(), dialect.rows(text::decode(unzip(&bytes[..])?)));
    let mut keep = |row: &Row| {
        ensure!(
            row.fits(width),
            "line {} has {} where other rows have {width}; \
             write NA for a missing value, and put quotes around text that holds the separator",
            row.line,
            counted(row.cells.len(), "cell"),
        );
        columns.iter_mut().zip(&row.cells).for_each(|(column, cell)| column.push(cell, row.line));
        lines.push(row.line);
        memory::ensure_fits(lines.len(), width, size_of::<f64>())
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
    let has_commas = has_decimal_commas(&columns);
    let original = Original { bytes: bytes.clone(), dialect, lines: lines.into(), has_commas };
    Sheet::new(top.names, top.has_index, columns, Origin::File(original))
}

fn has_decimal_commas(columns: &[TextColumn]) -> bool {
    columns.iter().any(|column| column.has_decimal_comma && column.texts == 0)
}

impl Sheet {
    fn new(
        header: Option<Vec<String>>,
        has_index: bool,
        columns: Vec<TextColumn>,
        origin: Origin,
    ) -> Result<Self> {
        let words = Vec::from_iter((0..columns.len()).filter(|&it| columns[it].may_be_words()));
        let mut sheet = Self { header, has_index, columns, origin };
        sheet.keep_text_of(&words)?;
        Ok(sheet)
    }

    pub fn rows(&self) -> usize {
        self.columns[0].values.len()
    }

    /// The line of each row, if it is a file.
    pub fn lines(&self) -> Option<&[u32]> {
        match &self.origin {
            Origin::File(original) => Some(&original.lines),
            Origin::Memory(_) => None,
        }
    }

    /// Whether some comma in its columns of numbers can only be a decimal mark.
    pub fn has_decimal_commas(&self) -> bool {
        has_decimal_commas(&self.columns)
    }

    /// Gives these columns their [`cells`](TextColumn::cells). Those that began with a number kept
    /// no text, and take another pass over the table.
    pub fn keep_text_of(&mut self, wanted: &[usize]) -> Result<()> {
        let lacking = wanted.iter().filter(|&&column| self.columns[column].cells().is_none());
        let lacking: BTreeSet<usize> = lacking.copied().collect();
        match &self.origin {
            _ if lacking.is_empty() => {}
            Origin::File(Original { bytes, dialect, lines, .. }) => {
                let mut rows = dialect.rows(text::decode(unzip(&bytes[..])?));
                let mut row = Row::default();
                for &line in lines.iter() {
                    while row.line < line && rows.read(&mut row)? {}
                    for &column in &lacking {
                        self.columns[column].keep(row.cells.get(column).unwrap_or_default());
                    }
                }
            }
            Origin::Memory(frame) => {
                for column in lacking {
                    let given = &frame.columns()[column].1;
                    (0..given.len()).for_each(|row| self.columns[column].keep(&given.text(row)));
                }
            }
        }
        Ok(())
    }
}
