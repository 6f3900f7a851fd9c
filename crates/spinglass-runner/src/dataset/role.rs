//! What a column of a table is for: to describe rows by numbers or by words, or to tell them apart.

use std::collections::HashSet;

use super::dates::{has_year, is_compact_date, is_date};
use super::vocabulary::{Vocabulary, doubtful_marker, truth};
use spinglass_data::delimited::{Cell, Missing, Sheet, TextColumn};

/// Fewer whole numbers than this may be consecutive by chance.
const SHORTEST_COUNTER: usize = 8;
/// So few distinct cells are categories, however seldom they recur.
const FEW_WORDS: usize = 12;
/// More than this are too many for a category.
const MOST_WORDS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Numbers,
    Words,
    Empty,
    OneWord,
    FreeText,
    Nested,
    Names,
    Dates,
    Counter,
    /// Each of some consecutive numbers once, anywhere else than as row numbers. It is an input.
    Ranks,
}

impl Role {
    /// The order of the rows matters only to row numbers.
    pub fn of(sheet: &Sheet, index: usize) -> Self {
        let column = &sheet.columns[index];
        let heading = sheet.header.as_ref().map_or("", |header| &header[index]);
        let is_headed_id =
            ends_in_id(heading) || (index == 0 && heading.eq_ignore_ascii_case("name"));
        if column.numbers + column.texts == 0 {
            Self::Empty
        } else if column.is_nested {
            Self::Nested
        } else if index == 0 && sheet.has_index {
            Self::Names
        } else if column.may_be_words() {
            Self::of_text(column, &sheet.missing, is_headed_id)
        } else {
            Self::of_numbers(column, is_headed_id, index == 0)
        }
    }

    fn of_numbers(column: &TextColumn, is_headed_id: bool, is_first: bool) -> Self {
        let numbers = || column.values.iter().filter(|value| !value.is_nan());
        let distinct = || HashSet::<_>::from_iter(numbers().map(f64::to_bits)).len();
        if !column.style.is_plain() || numbers().any(|number| number.fract() != 0.0) {
            return Self::Numbers;
        }
        if is_headed_id {
            Self::under_id(distinct(), column.numbers)
        } else if numbers().all(is_compact_date) {
            Self::Dates
        } else if spans_its_rows(column) && distinct() == column.numbers {
            if is_first && numbers().is_sorted() { Self::Counter } else { Self::Ranks }
        } else {
            Self::Numbers
        }
    }

    /// A heading such as `store_id` may stand over a category.
    fn under_id(distinct: usize, count: usize) -> Self {
        let are_many = distinct > MOST_WORDS || (distinct > FEW_WORDS && 2 * distinct >= count);
        match distinct {
            _ if distinct == count || are_many => Self::Names,
            1 => Self::OneWord,
            _ => Self::Words,
        }
    }

    /// Text that was meant as numbers is called so, and then refused: it must not vanish from the
    /// inputs, or turn into categories.
    fn of_text(column: &TextColumn, missing: &Missing, is_headed_id: bool) -> Self {
        let all = column.cells().into_iter().flatten();
        // A marker that may be a word is refused later, if the column turns out to be an input.
        let doubtful = doubtful_marker(all.clone(), &Vocabulary::default(), missing);
        let cells =
            all.filter(|&cell| !missing.has_word(cell) || doubtful.is_some_and(|it| it.1 == cell));
        let mut vocabulary = Vocabulary::default();
        let count = cells.clone().filter_map(|cell| vocabulary.place(cell)).count();
        let distinct = vocabulary.words();
        let (numbers, texts): (Vec<_>, Vec<_>) =
            distinct.iter().partition(|it| matches!(Cell::parse(it), Cell::Number(_)));
        let are_few = distinct.len() <= FEW_WORDS && 2 * distinct.len() <= count;
        let are_most =
            |is: fn(&str) -> bool| 2 * texts.iter().filter(|it| is(it)).count() > texts.len();
        let are_codes = !numbers.is_empty()
            && numbers.iter().all(|it| it.bytes().all(|byte| byte.is_ascii_digit()))
            && (column.has_padding || (texts.len() > 1 && are_most(is_code)));
        let is_mostly_text = column.texts + column.truths > column.numbers - column.truths;
        let are_amounts = !is_mostly_text
            || 2 * numbers.len() > distinct.len()
            || (!are_few && distinct.iter().all(|it| is_amount(it)));
        let dates = cells.filter(|cell| is_date(cell) && (!are_few || has_year(cell))).count();
        if is_headed_id {
            Self::under_id(distinct.len(), count)
        } else if is_mostly_text && column.texts > 0 && dates >= column.texts {
            Self::Dates
        } else if is_mostly_text && are_most(is_email) {
            Self::Names
        } else if are_amounts && !are_codes {
            Self::Numbers
        } else if distinct.iter().all(|word| word.len() > 1 && truth(word).is_some()) {
            Self::Words
        } else if distinct.len() == count {
            Self::Names
        } else if distinct.len() == 1 {
            Self::OneWord
        } else if distinct.len() <= FEW_WORDS || 3 * distinct.len() <= 2 * count {
            Self::Words
        } else if are_codes || 10 * distinct.len() >= 9 * count {
            Self::Names
        } else {
            Self::FreeText
        }
    }

    pub fn tells_rows_apart(self) -> bool {
        matches!(self, Self::Names | Self::Dates | Self::Counter | Self::Ranks)
    }

    /// What the column holds, if that is a reason for it to be no input.
    pub fn reason_to_leave_out(self) -> Option<&'static str> {
        match self {
            Self::Numbers | Self::Words | Self::Ranks => None,
            Self::Empty => Some("nothing"),
            Self::OneWord => Some("only one word"),
            Self::FreeText => Some("free text"),
            Self::Nested => Some("uneven lists or other nested values"),
            Self::Names => Some("identifiers"),
            Self::Dates => Some("dates or times"),
            Self::Counter => Some("row numbers"),
        }
    }
}

/// Whether its whole numbers have just the range that counting its rows would give.
fn spans_its_rows(column: &TextColumn) -> bool {
    let (low, high) = column
        .values
        .iter()
        .fold((f64::MAX, f64::MIN), |(low, high), it| (low.min(it), high.max(it)));
    let (count, rows) = (column.numbers, column.values.len());
    // Years, ages and grades may be consecutive too, but start in between.
    (count == rows && count >= SHORTEST_COUNTER)
        && (low == 0.0 || low == 1.0 || low > 9999.0)
        && high - low + 1.0 == count as f64
}

/// Whether it is a number with something around it, as `12.5 kg` and `$1,200` are.
fn is_amount(cell: &str) -> bool {
    let number = cell.trim_start_matches(|it: char| !it.is_alphanumeric());
    let unit = number.trim_start_matches(|it: char| {
        it.is_numeric() || it.is_whitespace() || ".,'’".contains(it)
    });
    let is_unit = unit.chars().count() <= 8 && !unit.contains(|it: char| it.is_ascii_digit());
    let is_rank = cell.starts_with('#') || is_ordinal(cell);
    number.starts_with(char::is_numeric) && is_unit && !is_rank
}

/// Whether it is a place such as `1st`. But `11st` is a weight in stone.
fn is_ordinal(cell: &str) -> bool {
    let suffix = cell.trim_start_matches(|it: char| it.is_ascii_digit());
    let Ok(place) = cell[..cell.len() - suffix.len()].parse::<u32>() else { return false };
    suffix.eq_ignore_ascii_case(match (place / 10 % 10, place % 10) {
        (1, _) | (_, 0 | 4..) => "th",
        (_, 1) => "st",
        (_, 2) => "nd",
        _ => "rd",
    })
}

/// Whether it is a code such as `PC 17599`, and neither a word nor an amount.
fn is_code(cell: &str) -> bool {
    cell.contains(char::is_numeric) && cell.contains(char::is_alphabetic) && !is_amount(cell)
}

fn is_email(cell: &str) -> bool {
    let is_domain = |domain: &str| {
        domain.split_once('.').is_some_and(|(_, end)| end.contains(char::is_alphabetic))
            && !domain.contains(char::is_whitespace)
    };
    cell.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && is_domain(domain))
}

fn ends_in_id(heading: &str) -> bool {
    let start = heading.strip_suffix("Id").or(heading.strip_suffix("ID"));
    heading.rsplit([' ', '_', '-', '.']).next().is_some_and(|it| it.eq_ignore_ascii_case("id"))
        || start.is_some_and(|start| start.ends_with(char::is_lowercase))
}
