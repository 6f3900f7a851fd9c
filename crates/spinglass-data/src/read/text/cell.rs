//! What the text of one cell stands for.

use super::number::{Number, is_digits};

const MISSING_MARKS: [&str; 9] = ["", "na", "n/a", "#n/a", "<na>", "nan", "-nan", "null", "?"];

/// What the text of one cell means.
#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    /// A number, in any of the ways that people write one.
    Number(Number),
    /// `TRUE` or `FALSE`.
    Truth(bool),
    /// A missing value.
    Missing,
    /// Anything else.
    Text,
}

impl Cell {
    /// Reads a cell that has no spaces around it, with the usual markers of a missing value.
    pub fn parse(text: &str) -> Self {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        match Number::parse(text) {
            Some(number) => Self::Number(number),
            _ if MISSING_MARKS.into_iter().any(is) => Self::Missing,
            _ if is("true") || is("false") => Self::Truth(is("true")),
            _ => Self::Text,
        }
    }

    /// Its value, if it has one.
    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(number) => Some(number.value),
            Self::Truth(truth) => Some(truth.into()),
            _ => None,
        }
    }
}

/// Whether it is digits with a leading zero, as a postcode may be and a quantity is not.
pub fn is_padded(text: &str) -> bool {
    text.len() > 1 && text.starts_with('0') && is_digits(text)
}

/// Whether a spreadsheet would run this text as a formula.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
        && text != "-"
        && text.parse::<f64>().is_err()
}

/// An apostrophe keeps it from doing so.
pub fn guarded(text: &str) -> String {
    format!("{}{text}", if is_formula(text) { "'" } else { "" })
}

/// Removes that apostrophe.
pub fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}
