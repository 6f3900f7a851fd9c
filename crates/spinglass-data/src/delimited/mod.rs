//! Tables of text, parted by commas, semicolons, tabs, bars or spaces.

mod cell;
mod column;
mod dialect;
mod header;
mod missing;
mod number;
mod numeric_header;
mod patch;
mod spellings;
mod totals;
mod transpose;
mod write;

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;

use super::bytes::Bytes;
use super::{Hints, MOST_COLUMNS, text, unzip};
use crate::frame::Frame;
use crate::memory;
use crate::wording::counted;
pub use cell::{Cell, is_padded};
pub use column::{Sample, TextColumn};
pub use dialect::Expect;
use dialect::{Dialect, Row};
pub use header::Known;
pub use missing::Missing;
pub(crate) use number::Number;
pub use number::{Mark, Style};
pub use patch::{Filling, Patcher};
pub use spellings::{Spellings, is_code};
use totals::Totals;
use transpose::Transposed;
pub use write::{Writer, digits};

/// Every column of a table, before anything is decided about it.
pub struct Sheet {
    pub header: Option<Vec<String>>,
    /// Whether the header leaves the first column unnamed, as pandas and R do for row names.
    pub has_index: bool,
    pub columns: Vec<TextColumn>,
    pub missing: Missing,
    origin: Origin,
}

/// Where a table's cells are, as the user gave them.
#[derive(Clone)]
pub enum Origin {
    File(Original),
    Memory(Frame),
}

impl Origin {
    /// That of a file with no byte-order mark, unless it is UTF-8.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        if let Self::File(original) = self { original.encoding } else { None }
    }
}

/// The file itself, and how it is written.
#[derive(Clone)]
pub struct Original {
    bytes: Bytes,
    /// That of the saved file, if `bytes` were converted from it.
    encoding: Option<&'static Encoding>,
    dialect: Dialect,
    /// The line of each row.
    lines: Arc<[u32]>,
    /// Of each column's numbers.
    styles: Arc<[Style]>,
    /// The file that `bytes` were made from, if it was transposed.
    transposed: Option<Arc<Transposed>>,
}

impl Original {
    fn as_saved(&self) -> (&Bytes, Dialect) {
        self.transposed.as_ref().map_or((&self.bytes, self.dialect), |it| (&it.bytes, it.dialect))
    }
}

/// Reads a file, of which `opening` is the first lines.
pub fn read(
    opening: &str,
    bytes: &Bytes,
    encoding: Option<&'static Encoding>,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Sheet> {
    if !hints.transpose {
        return read_rows(Dialect::detect(opening, hints)?, bytes, encoding, None, hints, notes);
    }
    let (transposed, bytes) = Transposed::of(opening, bytes, hints, notes)?;
    let start = Dialect::trial(&text::opening(&mut &bytes[..])?, transpose::SEPARATOR)?;
    read_rows(start, &bytes, encoding, Some(transposed.into()), hints, notes)
        .context("once transposed")
}

fn read_rows(
    (dialect, preview): (Dialect, Vec<Row>),
    bytes: &Bytes,
    encoding: Option<&'static Encoding>,
    transposed: Option<Arc<Transposed>>,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Sheet> {
    let Hints { expect, missing, .. } = hints;
    let width = dialect.width;
    ensure!(width <= MOST_COLUMNS, "it has {width} columns, past the limit of {MOST_COLUMNS}");
    ensure!(
        expect == Expect::List || !dialect.may_cut_numbers(&preview),
        "it may be one column with decimal commas, or two columns; \
         save it with decimal points, or give each column a name"
    );
    let top = match expect {
        Expect::Table => header::find(&preview, width, hints, notes)?,
        Expect::List => header::Top::default(),
    };
    let mut columns: Vec<_> = (0..width).map(|index| TextColumn::new(index == 0)).collect();
    let (mut lines, mut rows) = (Vec::new(), dialect.rows(text::decode(unzip(&bytes[..])?)));
    let mut keep = |row: &Row, columns: &mut [TextColumn]| {
        let may_give_sizes =
            lines.is_empty() && row.cells.len() < width.min(5) && row.numbers() == row.cells.len();
        ensure!(
            !may_give_sizes,
            "line {} has {} where the rows below have {width}; if it gives the table's sizes, delete it or begin it with `# `, and otherwise write NA for each missing value",
            row.line,
            counted(row.cells.len(), "cell")
        );
        row.ensure_fits(width)?;
        for (column, cell) in columns.iter_mut().zip(&row.cells) {
            column.push(cell, row.line, missing);
        }
        lines.push(row.line);
        memory::ensure_fits(lines.len(), width, size_of::<f64>())
    };
    let mut totals = Totals::default();
    rows.each(|row| {
        let is_skipped = row.line <= top.last_line || (row.starts_with_hash() && !row.fits(width));
        if is_skipped || (expect == Expect::Table && totals.hold(row)) {
            return Ok(());
        }
        totals.release().iter().chain([row]).try_for_each(|row| keep(row, &mut columns))
    })?;
    totals.into_data(&columns, notes).iter().try_for_each(|row| keep(row, &mut columns))?;
    ensure!(!lines.is_empty(), "it has no rows of data");
    if rows.last_empty > top.last_line {
        let line = rows.last_empty;
        notes.push(format!("skipped empty rows, such as line {line}; write NA in one to keep it"));
    }
    if rows.last_comment > lines[0] {
        notes.push(format!("skipped rows that begin with `#`, such as line {}", rows.last_comment));
    }
    let (bytes, lines, styles) = (bytes.clone(), lines.into(), Arc::default());
    let origin = Origin::File(Original { bytes, encoding, dialect, lines, styles, transposed });
    Sheet::new(top.names, top.has_index, columns, missing.clone(), origin)
}

impl Sheet {
    pub(crate) fn new(
        header: Option<Vec<String>>,
        has_index: bool,
        columns: Vec<TextColumn>,
        missing: Missing,
        origin: Origin,
    ) -> Result<Self> {
        let words = Vec::from_iter((0..columns.len()).filter(|&it| columns[it].may_be_words()));
        let mut sheet = Self { header, has_index, columns, missing, origin };
        sheet.keep_text_of(&words)?;
        Ok(sheet)
    }

    pub fn rows(&self) -> usize {
        self.columns[0].values.len()
    }

    /// The line of each row, if it is a file whose lines are rows.
    pub fn lines(&self) -> Option<&[u32]> {
        match &self.origin {
            Origin::File(Original { lines, transposed: None, .. }) => Some(lines),
            _ => None,
        }
    }

    pub fn is_transposed(&self) -> bool {
        matches!(&self.origin, Origin::File(original) if original.transposed.is_some())
    }

    /// What `fill` needs to write it back.
    pub fn origin(&self) -> Origin {
        let mut origin = self.origin.clone();
        if let Origin::File(original) = &mut origin {
            original.styles = self.columns.iter().map(|column| column.style).collect();
        }
        origin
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
                    let given = &frame.fields()[column];
                    let cells = (0..given.values.len()).map(|row| given.text(row));
                    cells.for_each(|it| self.columns[column].keep(it.unwrap_or_default().trim()));
                }
            }
        }
        Ok(())
    }
}
