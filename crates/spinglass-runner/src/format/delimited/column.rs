//! One column of a table, and the evidence of what it is.

use super::cell::{Cell, Mark, unguarded};
use crate::format::values::Values;

/// A cell to show in a message.
pub struct Sample {
    /// Its line, or in memory its row, from 1.
    pub line: u32,
    pub text: String,
}

#[derive(Default)]
pub struct TextColumn {
    /// NaN where a cell is not a number.
    pub values: Values,
    /// With `TRUE` and `FALSE`, which are also counted apart.
    pub numbers: usize,
    pub truths: usize,
    pub texts: usize,
    pub first_text: Option<Sample>,
    /// Text with bytes that were not UTF-8.
    pub first_not_utf8: Option<Sample>,
    pub first_point: Option<Sample>,
    pub first_comma: Option<Sample>,
    /// Whether some comma cannot be parting thousands.
    pub has_decimal_comma: bool,
    last_number: Option<f64>,
    out_of_order: bool,
    /// The cells as written, each ended by a line feed; only where they may be needed.
    written: Option<String>,
}

impl TextColumn {
    pub fn new(keep_text: bool) -> Self {
        Self { written: keep_text.then(String::new), ..Self::default() }
    }

    pub fn push(&mut self, text: &str, line: u32) {
        let sample = || Sample { line, text: text.to_owned() };
        let cell = Cell::parse(text);
        match cell {
            Cell::Number(number, mark) => {
                self.count_number(number);
                self.has_decimal_comma |= mark == Mark::Comma;
                match mark {
                    Mark::None => {}
                    Mark::Point => _ = self.first_point.get_or_insert_with(sample),
                    _ => _ = self.first_comma.get_or_insert_with(sample),
                }
            }
            Cell::Truth(_) => {
                (self.numbers, self.truths) = (self.numbers + 1, self.truths + 1);
                self.out_of_order = true;
            }
            Cell::Text => {
                self.texts += 1;
                if text.contains(char::REPLACEMENT_CHARACTER) {
                    self.first_not_utf8.get_or_insert_with(sample);
                }
                self.first_text.get_or_insert_with(sample);
            }
            Cell::Missing => {}
        }
        if self.written.is_none() && self.numbers == self.truths && self.may_be_words() {
            self.written = Some("\n".repeat(self.values.len()));
        }
        if self.written.is_some() {
            self.keep(text);
        }
        self.values.push(cell.number().unwrap_or(f64::NAN));
    }

    /// Adds a number that was never text. NaN is a missing value.
    pub fn push_number(&mut self, number: f64) {
        if !number.is_nan() {
            self.count_number(number);
        }
        self.values.push(number);
    }

    fn count_number(&mut self, number: f64) {
        self.numbers += 1;
        self.out_of_order |= number.fract() != 0.0 || self.last_number >= Some(number);
        self.last_number = Some(number);
    }

    pub(super) fn keep(&mut self, text: &str) {
        let written = self.written.get_or_insert_default();
        written.extend(unguarded(text).chars().map(|it| if it == '\n' { ' ' } else { it }));
        written.push('\n');
    }

    pub fn may_be_words(&self) -> bool {
        self.texts + self.truths > 0
    }

    /// Whether every cell is a whole number above the one before.
    pub fn counts_upward(&self) -> bool {
        self.numbers == self.values.len() && !self.out_of_order
    }

    /// The cells as written, if this is the first column, may be words or has had its text kept.
    pub fn cells(&self) -> Option<impl Iterator<Item = &str> + Clone> {
        Some(self.written.as_ref()?.split_terminator('\n'))
    }
}
