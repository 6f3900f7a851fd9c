//! What a column of a table is for: to describe rows by numbers or by words, or to tell them apart.

use super::vocabulary::{Vocabulary, truth};
use crate::format::delimited::{Cell, Sheet, TextColumn};

const MONTHS: &str =
    "january february march april may june july august september october november december";

/// Fewer whole numbers than this may rise by chance.
const SHORTEST_COUNTER: usize = 8;
/// So few distinct cells are categories, however long they are and however seldom they recur.
const FEW_WORDS: usize = 12;
/// Letters in a cell, on average, beyond which it is a sentence.
const LONGEST_WORD: usize = 60;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Numbers,
    Words,
    Empty,
    OneWord,
    FreeText,
    Names,
    Dates,
    Counter,
}

impl Role {
    pub fn of(sheet: &Sheet, index: usize) -> Self {
        let column = &sheet.columns[index];
        let heading = sheet.header.as_ref().map_or("", |header| &header[index]);
        let lower = heading.to_lowercase();
        let ends_in_id = lower.rsplit([' ', '_', '-', '.']).next() == Some("id")
            || heading
                .strip_suffix("Id")
                .or(heading.strip_suffix("ID"))
                .is_some_and(|start| start.ends_with(char::is_lowercase));
        if column.numbers + column.texts == 0 {
            Self::Empty
        } else if ends_in_id || (index == 0 && (sheet.has_index || lower == "name")) {
            Self::Names
        } else if matches!(lower.as_str(), "date" | "timestamp") {
            Self::Dates
        } else if column.texts + column.truths > column.numbers - column.truths {
            Self::of_text(column)
        } else if column.numbers >= SHORTEST_COUNTER && column.counts_upward() {
            Self::Counter
        } else {
            Self::Numbers
        }
    }

    /// Text that was meant as numbers is called so, and then refused: it must not vanish from the
    /// inputs, or turn into categories.
    fn of_text(column: &TextColumn) -> Self {
        let cells =
            column.cells().into_iter().flatten().filter(|it| Cell::parse(it) != Cell::Missing);
        let mut vocabulary = Vocabulary::default();
        let count = cells.clone().filter_map(|cell| vocabulary.place(cell)).count();
        let distinct = vocabulary.words();
        let numbers =
            distinct.iter().filter(|it| matches!(Cell::parse(it), Cell::Number(..))).count();
        let are_few = distinct.len() <= FEW_WORDS && 2 * distinct.len() <= count;
        if column.texts > 0 && cells.clone().filter(|cell| is_date(cell)).count() >= column.texts {
            Self::Dates
        } else if 2 * numbers > distinct.len()
            || (!are_few && distinct.iter().all(|it| is_amount(it)))
        {
            Self::Numbers
        } else if distinct.iter().all(|word| word.len() > 1 && truth(word).is_some()) {
            Self::Words
        } else if distinct.len() == count {
            Self::Names
        } else if distinct.len() == 1 {
            Self::OneWord
        } else if distinct.len() > FEW_WORDS
            && (2 * distinct.len() > count
                || cells.map(str::len).sum::<usize>() > LONGEST_WORD * count)
        {
            Self::FreeText
        } else {
            Self::Words
        }
    }

    pub fn tells_rows_apart(self) -> bool {
        matches!(self, Self::Names | Self::Dates | Self::Counter)
    }

    /// What the column holds, if that is a reason for it to be no input.
    pub fn reason_to_leave_out(self) -> Option<&'static str> {
        match self {
            Self::Numbers | Self::Words => None,
            Self::Empty => Some("nothing"),
            Self::OneWord => Some("only one word"),
            Self::FreeText => Some("free text"),
            Self::Names => Some("identifiers"),
            Self::Dates => Some("dates or times"),
            Self::Counter => Some("unique whole numbers in order"),
        }
    }
}

/// Whether it is a number with something around it, as `12.5 kg` and `$1,200` are.
fn is_amount(cell: &str) -> bool {
    let number = cell.trim_start_matches(|it: char| !it.is_alphanumeric());
    let unit = number.trim_start_matches(|it: char| {
        it.is_numeric() || it.is_whitespace() || ".,'’".contains(it)
    });
    let is_unit = unit.chars().count() <= 8 && !unit.contains(|it: char| it.is_ascii_digit());
    number.starts_with(char::is_numeric) && is_unit && !cell.starts_with('#')
}

fn is_date(cell: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let first_word = cell.split([' ', 'T']).next().unwrap_or_default();
    let parts: Vec<_> = first_word.split(['-', '/', '.', ':']).collect();
    let is_in_digits = match parts[..] {
        [first, middle, _, ..] => is_digits(first) && is_digits(middle) && middle.len() <= 2,
        [hours, minutes] if first_word.contains(':') => is_digits(hours) && is_digits(minutes),
        [year, month] if first_word.contains('-') => {
            is_digits(year) && (year.len(), month.len()) == (4, 2)
        }
        _ => false,
    };
    let lower = cell.to_lowercase();
    let mut words = lower.split(|letter: char| !letter.is_alphanumeric());
    let has_month = words
        .clone()
        .any(|word| word.len() >= 3 && MONTHS.split(' ').any(|month| month.starts_with(word)));
    is_in_digits || (has_month && words.any(|word| is_digits(word) && word.len() % 2 == 0))
}
