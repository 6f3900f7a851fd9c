//! One column of a table, and the evidence of what it is.

use super::cell::{Cell, is_padded, unguarded};
use super::missing::Missing;
use super::number::{Mark, Number, Style};
use crate::values::Values;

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
    /// The first number with each [`Mark`].
    first_marked: [Option<Sample>; 5],
    /// The first number that is not a bare 0, and the first after it with another symbol or none.
    pub first_amount: Option<Sample>,
    pub first_odd_amount: Option<Sample>,
    /// As far as its own cells show it.
    pub style: Style,
    /// Whether some number has leading zeros.
    pub has_padding: bool,
    /// Whether its cells stand for lists or maps.
    pub is_nested: bool,
    /// Whether a cell that was not empty has gone by without being kept.
    has_lost_text: bool,
    /// The cells as written, each ended by a line feed; only where they may be needed.
    written: Option<String>,
}

impl TextColumn {
    pub fn new(keep_text: bool) -> Self {
        Self { written: keep_text.then(String::new), ..Self::default() }
    }

    pub fn push(&mut self, text: &str, line: u32, missing: &Missing) {
        let sample = || Sample { line, text: text.to_owned() };
        let cell = missing.cell(text);
        match cell {
            Cell::Number(number) => {
                self.has_padding |= is_padded(text);
                self.count_number(number, sample);
            }
            Cell::Truth(_) => (self.numbers, self.truths) = (self.numbers + 1, self.truths + 1),
            Cell::Text => {
                self.texts += 1;
                if text.contains(char::REPLACEMENT_CHARACTER) {
                    self.first_not_utf8.get_or_insert_with(sample);
                }
                self.first_text.get_or_insert_with(sample);
            }
            Cell::Missing => {}
        }
        if self.written.is_none() && !self.has_lost_text && self.may_be_words() {
            self.written = Some("\n".repeat(self.values.len()));
        }
        match self.written {
            Some(_) => self.keep(text),
            None => self.has_lost_text |= !text.is_empty(),
        }
        self.values.push(cell.number().unwrap_or(f64::NAN));
    }

    /// Adds a number that was never text. NaN is a missing value.
    pub fn push_number(&mut self, number: f64) {
        self.numbers += usize::from(!number.is_nan());
        self.values.push(number);
    }

    fn count_number(&mut self, Number { value, mark, style }: Number, sample: impl Fn() -> Sample) {
        self.first_marked[mark as usize].get_or_insert_with(&sample);
        let sign = |style: Style| style.symbol.map(|symbol| symbol.sign);
        if value != 0.0 || style.symbol.is_some() {
            if self.first_amount.is_none() {
                (self.first_amount, self.style.symbol) = (Some(sample()), style.symbol);
            } else if sign(style) != sign(self.style) {
                self.first_odd_amount.get_or_insert_with(&sample);
            }
        }
        let fewest = if self.numbers == self.truths { u8::MAX } else { self.style.decimals };
        self.style.decimals = fewest.min(style.decimals);
        self.style.thousands = self.style.thousands.or(style.thousands);
        self.numbers += 1;
    }

    pub fn first_with(&self, mark: Mark) -> Option<&Sample> {
        self.first_marked[mark as usize].as_ref()
    }

    /// Reads its kept cells again, where the separator of each with this `mark` parts thousands.
    pub fn read_thousands(&mut self, mark: Mark, missing: &Missing) {
        let value = |text| match missing.cell(text) {
            Cell::Number(number) if number.mark == mark => (1000.0 * number.value).round(),
            cell => cell.number().unwrap_or(f64::NAN),
        };
        self.values = self.cells().into_iter().flatten().map(value).collect();
        self.style.thousands = Some(if mark == Mark::CommaOrThousands { ',' } else { '.' });
        self.style.decimals = 0;
    }

    pub(super) fn keep(&mut self, text: &str) {
        let written = self.written.get_or_insert_default();
        written.extend(unguarded(text).chars().map(|it| if it == '\n' { ' ' } else { it }));
        written.push('\n');
    }

    pub fn may_be_words(&self) -> bool {
        self.texts + self.truths > 0 || self.has_padding
    }

    /// The cells as written, if this is the first column, may be words or has had its text kept.
    pub fn cells(&self) -> Option<impl Iterator<Item = &str> + Clone> {
        Some(self.written.as_ref()?.split_terminator('\n'))
    }
}
