//! Writes CSV.

use std::io::{self, Write};

use crate::read::text::cell::guarded;
use crate::{Column, is_single};

/// The shortest digits that read back as the same number, and none for NaN. A fraction that f32
/// holds exactly was almost surely worked out in f32, and gets only the digits that tell it there.
pub fn digits(number: f64) -> String {
    let is_plain = matches!(number.abs(), 0.0 | 1e-5..1e16);
    match (is_single(number), is_plain) {
        _ if number.is_nan() => String::new(),
        (true, true) if number.fract() != 0.0 => format!("{}", number as f32),
        (true, false) => format!("{:e}", number as f32),
        (_, true) => format!("{number}"),
        (_, false) => format!("{number:e}"),
    }
}

/// Writes CSV a cell at a time.
pub struct Writer<'a> {
    csv: csv::Writer<&'a mut dyn Write>,
}

impl<'a> Writer<'a> {
    /// With nothing written yet.
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { csv: csv::WriterBuilder::new().flexible(true).from_writer(out) }
    }

    /// Text that a spreadsheet would run as a formula is kept from that.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        self.csv.write_field(guarded(text)).map_err(into_io)
    }

    /// Writes a cell with a number.
    pub fn number(&mut self, number: f64) -> io::Result<()> {
        self.csv.write_field(digits(number)).map_err(into_io)
    }

    /// Ends the line.
    pub fn end_row(&mut self) -> io::Result<()> {
        self.csv.write_record(None::<&[u8]>).map_err(into_io)
    }

    /// Writes a whole line of text.
    pub fn row(&mut self, cells: &[String]) -> io::Result<()> {
        cells.iter().try_for_each(|cell| self.text(cell))?;
        self.end_row()
    }

    /// Writes a whole table, with its header.
    pub fn columns(mut self, columns: &[(String, Column)]) -> io::Result<()> {
        columns.iter().try_for_each(|(name, _)| self.text(name))?;
        self.end_row()?;
        for row in 0..columns[0].1.len() {
            columns.iter().try_for_each(|(_, column)| self.text(&column.text(row)))?;
            self.end_row()?;
        }
        self.finish()
    }

    /// Flushes what is left.
    pub fn finish(mut self) -> io::Result<()> {
        self.csv.flush()
    }
}

/// The crate's own conversion hides the kind, by which callers know a closed pipe.
fn into_io(error: csv::Error) -> io::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    }
}
