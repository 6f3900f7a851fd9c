//! Writes CSV.

use std::fmt::Write as _;
use std::io::{self, Write};

use super::cell::is_formula;

pub struct Writer<'a> {
    csv: csv::Writer<&'a mut dyn Write>,
    digits: String,
}

impl<'a> Writer<'a> {
    pub fn new(out: &'a mut dyn Write) -> Self {
        Self { csv: csv::Writer::from_writer(out), digits: String::new() }
    }

    /// An apostrophe keeps a spreadsheet from running the text as a formula.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        let guard = if is_formula(text) { "'" } else { "" };
        self.csv.write_field(format!("{guard}{text}")).map_err(into_io)
    }

    /// The shortest digits that read back as the same f32, and none for NaN.
    pub fn number(&mut self, number: f32) -> io::Result<()> {
        self.digits.clear();
        match number.abs() {
            size if size.is_nan() => Ok(()),
            0.0 | 1e-5..1e16 => write!(self.digits, "{number}"),
            _ => write!(self.digits, "{number:e}"),
        }
        .map_err(io::Error::other)?;
        self.csv.write_field(&self.digits).map_err(into_io)
    }

    pub fn end_row(&mut self) -> io::Result<()> {
        self.csv.write_record(None::<&[u8]>).map_err(into_io)
    }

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
