//! Recognises columns that tell rows apart and do not describe them.

use std::collections::HashSet;

use crate::format::delimited::{Column, Sheet};

const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Fewer whole numbers than this may rise by chance.
const SHORTEST_COUNTER: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Identifier {
    Names,
    Dates,
    Counter,
}

impl Identifier {
    pub fn of(sheet: &Sheet, index: usize) -> Option<Self> {
        let column = &sheet.columns[index];
        let heading = sheet.header.as_ref().map(|header| header[index].to_lowercase());
        let is_headed_as_one =
            index == 0 && (sheet.has_index || matches!(heading.as_deref(), Some("id" | "name")));
        if is_headed_as_one && column.numbers + column.texts > 0 {
            Some(Self::Names)
        } else if matches!(heading.as_deref(), Some("date" | "timestamp")) {
            Some(Self::Dates)
        } else if column.texts > column.numbers {
            Self::of_text(column)
        } else {
            let is_long = column.numbers >= SHORTEST_COUNTER;
            (is_long && column.counts_upward()).then_some(Self::Counter)
        }
    }

    fn of_text(column: &Column) -> Option<Self> {
        let mut cells = column.cells()?.filter(|cell| !cell.is_empty());
        if cells.clone().filter(|cell| is_date(cell)).count() >= column.texts {
            return Some(Self::Dates);
        }
        // Prices and weights are often unique too, and must not vanish from the inputs.
        let unit = cells.clone().next().and_then(unit_of);
        let are_amounts = unit.is_some() && cells.clone().all(|cell| unit_of(cell) == unit);
        let mut seen = HashSet::new();
        (!are_amounts && cells.all(|cell| seen.insert(cell))).then_some(Self::Names)
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Names => "identifiers",
            Self::Dates => "dates or times",
            Self::Counter => "unique whole numbers in order",
        }
    }
}

/// The `kg` of `12.5 kg`, or the `$` of `$1,200`.
fn unit_of(cell: &str) -> Option<String> {
    let is_of_number = |it: char| it.is_numeric() || it.is_whitespace() || ".,'’+-()".contains(it);
    let is_amount = !cell.starts_with(char::is_alphabetic) && cell.contains(char::is_numeric);
    is_amount.then(|| cell.replace(is_of_number, ""))
}

fn is_date(cell: &str) -> bool {
    let is_digits = |part: &str| !part.is_empty() && part.bytes().all(|it| it.is_ascii_digit());
    let first_word = cell.split([' ', 'T']).next().unwrap_or_default();
    let parts: Vec<_> = first_word.split(['-', '/', '.', ':']).collect();
    let is_in_digits = match parts[..] {
        [first, middle, _, ..] => is_digits(first) && is_digits(middle) && middle.len() <= 2,
        [hours, minutes] if first_word.contains(':') => is_digits(hours) && is_digits(minutes),
        [year, month] if first_word.contains('-') => is_digits(year) && month.len() == 2,
        _ => false,
    };
    let lower = cell.to_lowercase();
    let mut words = lower.split(|letter: char| !letter.is_alphanumeric());
    let has_month = words.clone().any(|word| MONTHS.iter().any(|month| word.starts_with(month)));
    is_in_digits || (has_month && words.any(|word| is_digits(word) && word.len() % 2 == 0))
}
