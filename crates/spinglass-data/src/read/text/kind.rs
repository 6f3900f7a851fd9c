//! Tells what a column holds from its cells.

use std::collections::HashSet;

use super::dates::{has_year, is_compact_date, is_date};
use super::number::is_digits;
use super::vocabulary::key;
use crate::{Cell, Kind, Missing, TypedColumn, Vocabulary, Words, truth};

/// So few distinct cells are categories, whatever they look like and however seldom they recur.
pub const FEW_WORDS: usize = 12;

impl TypedColumn {
    /// It must have its words if it [may be words](Self::may_be_words).
    pub(crate) fn find_kind(&mut self, missing: &Missing) {
        let Some(words) = self.words.as_ref().filter(|_| self.may_be_words()) else {
            let may_be_date = |value: f64| value.is_nan() || is_compact_date(value);
            let are_dates = self.values.iter().all(may_be_date) && self.is_integers();
            self.kind = if are_dates { Kind::Dates } else { Kind::Numbers };
            return;
        };
        let (kind, known, distinct) = self.kind_of_text(words, missing);
        (self.kind, self.known, self.distinct_words) = (kind, known, Some(distinct));
    }

    /// With the numbers of known cells and of different words. Text that was meant as numbers is called
    /// so, and then refused: it must not vanish from the inputs, or turn into categories.
    fn kind_of_text(&self, words: &Words, missing: &Missing) -> (Kind, usize, usize) {
        // A marker that may be a word is refused later, if the column turns out to be an input.
        let doubtful = Vocabulary::default().doubtful_marker(words, missing);
        let is_known = |word: &str| !missing.has_word(word) || doubtful == Some(word);
        let counted = Vec::from_iter(words.counted().filter(|(word, _)| is_known(word)));
        let known: usize = counted.iter().map(|(_, rows)| rows).sum();
        let mut keys = HashSet::with_capacity(counted.len());
        let distinct =
            Vec::from_iter(counted.iter().map(|it| it.0).filter(|it| keys.insert(key(it))));
        let (numbers, texts): (Vec<&str>, Vec<&str>) =
            distinct.iter().partition(|word| matches!(Cell::parse(word), Cell::Number(_)));

        let are_few = distinct.len() <= FEW_WORDS && 2 * distinct.len() <= known;
        let are_most =
            |is: fn(&str) -> bool| 2 * texts.iter().filter(|it| is(it)).count() > texts.len();
        let are_codes = !numbers.is_empty()
            && numbers.iter().all(|it| is_digits(it))
            && (self.tally.has_padding || (texts.len() > 1 && are_most(mixes_letters_and_digits)));
        let is_mostly_text = 2 * (self.tally.texts + self.tally.truths) > self.known;
        let are_amounts = !is_mostly_text
            || 2 * numbers.len() > distinct.len()
            || (!are_few && distinct.iter().all(|it| is_amount(it)));
        let dates = counted.iter().filter(|(it, _)| is_date(it) && (!are_few || has_year(it)));
        let dates: usize = dates.map(|(_, rows)| rows).sum();
        let kind = if is_mostly_text && dates > 0 && 10 * dates >= 9 * self.tally.texts {
            Kind::Dates
        } else if is_mostly_text && are_most(is_email) {
            Kind::Addresses
        } else if are_amounts && !are_codes {
            Kind::Numbers
        } else if distinct.iter().all(|word| word.len() > 1 && truth(word).is_some()) {
            Kind::Truths
        } else if are_codes {
            Kind::Codes
        } else {
            Kind::Words
        };
        (kind, known, distinct.len())
    }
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
fn mixes_letters_and_digits(cell: &str) -> bool {
    cell.contains(char::is_numeric) && cell.contains(char::is_alphabetic) && !is_amount(cell)
}

fn is_email(cell: &str) -> bool {
    let is_domain = |domain: &str| {
        domain.split_once('.').is_some_and(|(_, end)| end.contains(char::is_alphabetic))
            && !domain.contains(char::is_whitespace)
    };
    cell.split_once('@').is_some_and(|(user, domain)| !user.is_empty() && is_domain(domain))
}
