//! The one rule that says what a column is for, from its type and its heading: to describe rows by
//! numbers or by words, or to tell them apart.

use std::collections::HashSet;

use spinglass_data::{Columns, FEW_WORDS, Kind, TypedColumn, is_single};

/// Fewer whole numbers than this may be consecutive by chance.
const SHORTEST_COUNTER: usize = 8;
/// More than this are too many for a category.
const MOST_WORDS: usize = 1000;

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Numbers,
    Words,
    /// Numbers that stand for categories, by their source's own word.
    Codes,
    Empty,
    OneWord,
    FreeText,
    Nested,
    Names,
    /// Identifiers that several rows share. Only a search of the whole training table finds them.
    People,
    Dates,
    /// What looks like dates, but could not be read.
    UnclearDates,
    Counter,
    /// Each of some consecutive numbers once, anywhere else than as row numbers. It is an input.
    Ranks,
}

impl Role {
    /// The order of the rows matters only to row numbers.
    pub fn of(columns: &Columns, place: usize) -> Self {
        let column = &columns.all[place];
        let role = match column.kind {
            Kind::Empty => Self::Empty,
            Kind::Nested => Self::Nested,
            _ if place == 0 && columns.has_index => Self::Names,
            _ if is_headed_id(columns, place) => Self::under_id(distinct(column), column.known),
            Kind::Dates => Self::Dates,
            Kind::Addresses => Self::Names,
            Kind::Truths => Self::Words,
            Kind::Words | Kind::Codes => Self::of_words(column),
            Kind::Numbers if !is_consecutive(column) => Self::Numbers,
            Kind::Numbers if place == 0 && column.values.iter().is_sorted() => Self::Counter,
            Kind::Numbers => Self::Ranks,
        };
        let are_codes = column.is_category && column.known > 0 && !column.may_be_words();
        // A model keeps codes as f32, and any that are too long for that as words.
        let is_short = |code: f64| code.fract() != 0.0 || is_single(code);
        match are_codes && role != Self::Names {
            true if column.values.iter().all(is_short) => Self::Codes,
            true => Self::Words,
            false => role,
        }
    }

    fn of_words(column: &TypedColumn) -> Self {
        match (distinct(column), column.known) {
            (distinct, known) if distinct == known => Self::Names,
            (1, known) if known == column.values.len() => Self::OneWord,
            (distinct, known) if distinct <= FEW_WORDS || 3 * distinct <= 2 * known => Self::Words,
            (distinct, known) if column.kind == Kind::Codes || 10 * distinct >= 9 * known => {
                Self::Names
            }
            _ => Self::FreeText,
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

    pub fn tells_rows_apart(self) -> bool {
        matches!(self, Self::Names | Self::Dates | Self::UnclearDates | Self::Counter | Self::Ranks)
    }

    /// What the column holds, if that is a reason for it to be no input.
    pub fn reason_to_leave_out(self) -> Option<&'static str> {
        match self {
            Self::Numbers | Self::Words | Self::Codes | Self::Ranks | Self::Dates => None,
            Self::Empty => Some("nothing"),
            Self::OneWord => Some("only one word"),
            Self::FreeText => Some("free text"),
            Self::Nested => Some("uneven lists or other nested values"),
            Self::Names => Some("identifiers"),
            Self::People => Some("repeated identifiers"),
            Self::UnclearDates => Some("dates or times that cannot be read"),
            Self::Counter => Some("row numbers"),
        }
    }
}

pub fn is_headed_id(columns: &Columns, place: usize) -> bool {
    let (column, heading) = (&columns.all[place], columns.headings().name(place).unwrap_or(""));
    (ends_in_id(heading) || (place == 0 && heading.eq_ignore_ascii_case("name")))
        && (column.distinct_words.is_some() || column.is_integers())
}

fn distinct(column: &TypedColumn) -> usize {
    let numbers = column.values.iter().filter(|value| !value.is_nan()).map(f64::to_bits);
    column.distinct_words.unwrap_or_else(|| HashSet::<_>::from_iter(numbers).len())
}

/// Whether it has each number that counting its rows would give, in any order.
fn is_consecutive(column: &TypedColumn) -> bool {
    let [low, high] = [f64::min, f64::max].map(|pick| column.values.iter().fold(f64::NAN, pick));
    let rows = column.values.len();
    // Years, ages and grades may be consecutive too, but start in between.
    (column.known == rows && rows >= SHORTEST_COUNTER)
        && (low == 0.0 || low == 1.0 || low > 9999.0)
        && high - low + 1.0 == rows as f64
        && column.is_integers()
        && distinct(column) == rows
}

fn ends_in_id(heading: &str) -> bool {
    let start = heading.strip_suffix("Id").or(heading.strip_suffix("ID"));
    heading.rsplit([' ', '_', '-', '.']).next().is_some_and(|it| it.eq_ignore_ascii_case("id"))
        || start.is_some_and(|start| start.ends_with(char::is_lowercase))
}
