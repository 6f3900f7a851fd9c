//! Which cells are missing values. An empty one always is.

use serde::{Deserialize, Serialize};

use super::cell::Cell;

/// Spellings of the usual markers that no name or symbol shares, as `Na`, `Nan` and `Null` would.
const AMONG_WORDS: [&str; 6] = ["NA", "na", "NaN", "nan", "NULL", "null"];

/// Which words stand for a missing value.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    /// Markers such as `NA`: in any letter case among numbers, and as programs write them among words.
    Usual,
    /// Those markers in any letter case everywhere, as in models of format version 1.
    AnyCase,
    /// These words, and these numbers however they are written.
    Listed(Vec<String>),
}

impl Default for &Missing {
    fn default() -> Self {
        &Missing::Usual
    }
}

impl Missing {
    /// What a cell is, if its column may hold numbers.
    pub fn cell(&self, text: &str) -> Cell {
        let cell = Cell::parse(text);
        let Self::Listed(words) = self else { return cell };
        match cell {
            _ if text.is_empty() || words.iter().any(|word| word == text) => Cell::Missing,
            Cell::Number(it) if self.numbers().any(|listed| listed == it.value) => Cell::Missing,
            Cell::Missing => Cell::Text,
            cell => cell,
        }
    }

    /// Whether a cell is missing, in a column of words.
    pub fn has_word(&self, text: &str) -> bool {
        let may_be_word =
            || text.starts_with(char::is_alphabetic) && !text.contains('/') && *self == Self::Usual;
        self.cell(text) == Cell::Missing && (AMONG_WORDS.contains(&text) || !may_be_word())
    }

    /// The numbers that stand for a missing value.
    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        let words = if let Self::Listed(words) = self { &words[..] } else { &[] };
        words.iter().filter_map(|word| word.parse().ok())
    }
}
