//! One column of a table, and the evidence of what it is.

use super::cell::{Cell, Mark, unguarded};
use crate::format::values::Values;

/// A cell to show in a message.
pub struct Sample {
    pub line: u32,
    pub text: String,
}

#[derive(Default)]
pub struct Column {
    /// NaN where a cell is not a number.
    pub values: Values,
    pub numbers: usize,
    pub texts: usize,
    pub first_text: Option<Sample>,
    pub first_point: Option<Sample>,
    pub first_comma: Option<Sample>,
    /// Whether some comma cannot be parting thousands.
    pub has_decimal_comma: bool,
    /// Kept in f64, because long serial numbers collide in f32.
    last_number: Option<f64>,
    out_of_order: bool,
    /// The cells as written, each ended by a line feed; only where they may be row names.
    written: Option<String>,
}

impl Column {
    pub fn new(keep_text: bool) -> Self {
        Self { written: keep_text.then(String::new), ..Self::default() }
    }

    pub fn push(&mut self, text: &str, line: u32) {
        let sample = || Sample { line, text: text.to_owned() };
        let cell = Cell::parse(text);
        match cell {
            Cell::Number(number, mark) => {
                self.numbers += 1;
                self.out_of_order =
                    self.out_of_order || number.fract() != 0.0 || self.last_number >= Some(number);
                self.last_number = Some(number);
                self.has_decimal_comma |= mark == Mark::Comma;
                match mark {
                    Mark::None => {}
                    Mark::Point => _ = self.first_point.get_or_insert_with(sample),
                    _ => _ = self.first_comma.get_or_insert_with(sample),
                }
            }
            Cell::Text => {
                if self.numbers == 0 {
                    self.written.get_or_insert_with(|| "\n".repeat(self.values.len()));
                }
                self.texts += 1;
                self.first_text.get_or_insert_with(sample);
            }
            Cell::Blank => {}
        }
        if let Some(written) = &mut self.written {
            written.extend(unguarded(text).chars().map(|it| if it == '\n' { ' ' } else { it }));
            written.push('\n');
        }
        self.values.push(cell.number().map_or(f32::NAN, |number| number as f32));
    }

    /// Whether every cell is a whole number above the one before.
    pub fn counts_upward(&self) -> bool {
        self.numbers == self.values.len() && !self.out_of_order
    }

    /// The cells as written, if this is the first column or begins with text.
    pub fn cells(&self) -> Option<impl Iterator<Item = &str> + Clone> {
        Some(self.written.as_ref()?.split_terminator('\n'))
    }
}
