//! Reads one column a cell at a time, and gathers the evidence of what it is.

use super::cell::{Cell, is_padded, unguarded};
use super::number::{Mark, Number, Style};
use crate::table::words::WordsBuilder;
use crate::{Missing, TypedColumn};

/// A cell to show in a message.
pub struct Sample {
    /// Its line, or in memory its row, from 1.
    pub line: u32,
    pub text: String,
}

/// What a column's text shows.
#[derive(Default)]
pub struct Tally {
    /// The cells that are `TRUE` or `FALSE`.
    pub truths: usize,
    /// Those that are neither that nor numbers.
    pub texts: usize,
    pub first_text: Option<Sample>,
    /// Text with bytes that were not UTF-8.
    pub first_not_utf8: Option<Sample>,
    /// The first number with each [`Mark`].
    pub first_marked: [Option<Sample>; 5],
    /// The first number that is not a bare 0, and the first after it with another symbol or none.
    pub first_amount: Option<Sample>,
    pub first_odd_amount: Option<Sample>,
    /// Whether some number has leading zeros.
    pub has_padding: bool,
    /// Whether some number never was text.
    pub has_typed_numbers: bool,
}

impl Tally {
    pub fn first_with(&self, mark: Mark) -> Option<&Sample> {
        self.first_marked[mark as usize].as_ref()
    }
}

#[derive(Default)]
pub struct ColumnReader {
    pub column: TypedColumn,
    words: Option<WordsBuilder>,
    /// For each distinct word, whether it has been found to be text. Its repeats are not parsed.
    are_text: Vec<bool>,
    /// Whether a cell that was not empty has gone by without being kept.
    has_lost_text: bool,
}

impl ColumnReader {
    /// For a column that may name the rows, so that even its whole numbers are kept as text.
    pub fn of_names() -> Self {
        Self { words: Some(WordsBuilder::new()), ..Self::default() }
    }

    pub fn push_text(&mut self, written: &str, line: u32, missing: &Missing) {
        let place = self.words.as_mut().map(|words| words.push(unguarded(written)));
        if place.is_some_and(|place| self.are_text.get(place) == Some(&true)) {
            self.column.tally.texts += 1;
            return self.push_value(f64::NAN, true);
        }
        let text = written.trim();
        let cell = missing.cell(text);
        self.count(cell, text, line);
        if let Some(place) = place {
            self.are_text.resize(self.are_text.len().max(place + 1), false);
            self.are_text[place] = cell == Cell::Text;
        } else if !self.has_lost_text && self.column.may_be_words() {
            let words = self.words.insert(WordsBuilder::new());
            (0..self.column.values.len()).for_each(|_| _ = words.push(""));
            words.push(unguarded(written));
        }
        let value = cell.number().unwrap_or(f64::NAN);
        if value.fract().abs() > 0.0 && !self.column.may_be_words() {
            self.words = None;
        }
        self.has_lost_text |= self.words.is_none() && !written.is_empty();
        self.push_value(value, cell != Cell::Missing);
    }

    /// Adds a number that never was text. NaN is a missing value.
    pub fn push_number(&mut self, number: f64) {
        (self.words, self.has_lost_text) = (None, true);
        self.column.tally.has_typed_numbers |= !number.is_nan();
        self.push_value(number, !number.is_nan());
    }

    fn push_value(&mut self, value: f64, is_known: bool) {
        self.column.known += usize::from(is_known);
        self.column.values.push(value);
    }

    fn count(&mut self, cell: Cell, text: &str, line: u32) {
        let (tally, sample) = (&mut self.column.tally, || Sample { line, text: text.to_owned() });
        match cell {
            Cell::Number(number) => {
                tally.has_padding |= is_padded(text);
                self.count_number(number, sample);
            }
            Cell::Truth(_) => tally.truths += 1,
            Cell::Text => {
                tally.texts += 1;
                if text.contains(char::REPLACEMENT_CHARACTER) {
                    tally.first_not_utf8.get_or_insert_with(sample);
                }
                tally.first_text.get_or_insert_with(sample);
            }
            Cell::Missing => {}
        }
    }

    fn count_number(&mut self, Number { value, mark, style }: Number, sample: impl Fn() -> Sample) {
        let TypedColumn { tally, style: shared, .. } = &mut self.column;
        let fewest =
            if tally.first_marked.iter().any(Option::is_some) { shared.decimals } else { u8::MAX };
        shared.decimals = fewest.min(style.decimals);
        shared.thousands = shared.thousands.or(style.thousands);
        tally.first_marked[mark as usize].get_or_insert_with(&sample);
        let sign = |style: Style| style.symbol.map(|symbol| symbol.sign);
        if value != 0.0 || style.symbol.is_some() {
            if tally.first_amount.is_none() {
                (tally.first_amount, shared.symbol) = (Some(sample()), style.symbol);
            } else if sign(style) != sign(*shared) {
                tally.first_odd_amount.get_or_insert_with(&sample);
            }
        }
    }

    pub fn finish(self) -> TypedColumn {
        TypedColumn { words: self.words.map(WordsBuilder::finish), ..self.column }
    }
}
