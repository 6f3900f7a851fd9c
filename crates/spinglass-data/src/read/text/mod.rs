//! Tables of text, parted by commas, semicolons, tabs, bars or spaces. Only this module parses a cell.

pub(crate) mod cell;
mod column;
mod date_column;
mod dates;
mod dialect;
mod header;
mod kind;
mod missing;
mod moment;
mod notation;
mod number;
mod numeric_header;
mod totals;
mod transpose;
mod vocabulary;

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use encoding_rs::Encoding;

use super::lines;
use crate::wording::counted;
use crate::{Bytes, Columns, Hints, MOST_COLUMNS, Origin, Original, is_among, memory, unzip};
pub use cell::Cell;
pub(crate) use cell::unguarded;
pub(crate) use column::{ColumnReader, Sample, Tally};
pub use dialect::Expect;
pub(crate) use dialect::{Dialect, Row};
pub use header::Known;
pub use kind::FEW_WORDS;
pub use missing::Missing;
pub use moment::DateFormat;
pub(crate) use moment::Moment;
pub use number::{Mark, Style};
use totals::Totals;
pub(crate) use transpose::Transposed;
pub use vocabulary::{Vocabulary, truth};

/// A table's text.
pub(crate) struct Text {
    pub bytes: Bytes,
    /// That of the saved file, if `bytes` were converted from it.
    pub encoding: Option<&'static Encoding>,
    /// For the lines of a sheet, the cells that were numbers already, and NaN for the others.
    pub numbers: HashMap<u32, Vec<f64>>,
}

/// Reads a file, of which `opening` is the first lines.
pub(crate) fn read(
    opening: &str,
    text: Text,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Columns> {
    if !hints.transpose {
        return read_rows(Dialect::detect(opening, hints)?, text, None, hints, notes);
    }
    let (transposed, bytes) = Transposed::of(opening, &text.bytes, hints, notes)?;
    let start = Dialect::trial(&lines::opening(&mut &bytes[..])?, transpose::SEPARATOR)?;
    read_rows(start, Text { bytes, ..text }, Some(transposed), hints, notes)
        .context("once transposed")
}

fn read_rows(
    (dialect, preview): (Dialect, Vec<Row>),
    Text { bytes, encoding, numbers }: Text,
    transposed: Option<Transposed>,
    hints: Hints,
    notes: &mut Vec<String>,
) -> Result<Columns> {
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
    let mut columns = Vec::from_iter((0..width).map(|_| ColumnReader::default()));
    columns.iter_mut().take(1).for_each(|first| *first = ColumnReader::of_names());
    let listed = Vec::from_iter(missing.numbers());
    let typed_number = |line: u32, place: usize| {
        let (line, place) =
            transposed.as_ref().map_or(Some((line, place)), |it| it.locate(line, place))?;
        let number = *numbers.get(&line)?.get(place).filter(|number| !number.is_nan())?;
        Some(if is_among(number, &listed) { f64::NAN } else { number })
    };
    let (mut lines, mut rows) = (Vec::new(), dialect.rows(lines::decode(unzip(&bytes[..])?)));
    let mut keep = |row: &Row, columns: &mut [ColumnReader]| {
        let may_give_sizes =
            lines.is_empty() && row.cells.len() < width.min(5) && row.numbers() == row.cells.len();
        ensure!(
            !may_give_sizes,
            "line {} has {} where the rows below have {width}; if it gives the table's sizes, delete it or begin it with `# `, and otherwise write NA for each missing value",
            row.line,
            counted(row.cells.len(), "cell")
        );
        row.ensure_fits(width)?;
        for (place, (column, cell)) in columns.iter_mut().zip(&row.cells).enumerate() {
            match typed_number(row.line, place) {
                Some(number) => column.push_number(number),
                None => column.push_text(cell, row.line, missing),
            }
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
    let (bytes, lines, transposed) = (bytes.clone(), lines.into(), transposed.map(Into::into));
    Columns {
        header: top.names,
        has_index: top.has_index,
        all: columns.into_iter().map(ColumnReader::finish).collect(),
        missing: missing.clone(),
        origin: Origin::Text(Original { bytes, encoding, dialect, lines, transposed }),
    }
    .with_kinds()
}
