//! One column of a table, with its type.

use crate::read::text::Tally;
use crate::{Style, Values, Words};

/// What a column holds. A typed source says, and otherwise its text shows it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Kind {
    /// No known value.
    #[default]
    Empty,
    /// Or text that was meant as numbers, such as `12 kg`, which is refused if it is used.
    Numbers,
    /// Yes and no.
    Truths,
    /// Text.
    Words,
    /// Such as `02139` and `PC 17599`.
    Codes,
    /// For e-mail.
    Addresses,
    /// Or times.
    Dates,
    /// Lists or maps.
    Nested,
}

/// One column, with the type that its cells have.
#[derive(Default)]
pub struct TypedColumn {
    /// That type.
    pub kind: Kind,
    /// NaN where a cell is not a number.
    pub values: Values,
    /// The cells that are not missing.
    pub known: usize,
    /// How many different words those are, if they are text.
    pub distinct_words: Option<usize>,
    /// Whether its source calls it a category, even if it holds numbers.
    pub is_category: bool,
    /// Whether it holds lengths of time, in seconds.
    pub is_duration: bool,
    /// How its numbers are written, once they are [settled](crate::Columns::settle_numbers).
    pub style: Style,
    /// Kept where it may be needed, and otherwise read again on demand.
    pub(crate) words: Option<Words>,
    pub(crate) tally: Tally,
}

impl TypedColumn {
    /// Whether any cell is a word, such as `yes`, and not a number.
    pub fn has_text(&self) -> bool {
        self.tally.texts + self.tally.truths > 0
    }

    /// Whether it has text, or numbers with leading zeros.
    pub fn may_be_words(&self) -> bool {
        self.has_text() || self.tally.has_padding
    }

    /// Whether it has just whole numbers, with no sign such as `$` and no thousands separator.
    pub fn is_integers(&self) -> bool {
        !self.may_be_words()
            && self.style.is_plain()
            && self.values.iter().all(|value| value.is_nan() || value.fract() == 0.0)
    }
}
