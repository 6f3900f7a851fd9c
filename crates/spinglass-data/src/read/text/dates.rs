//! Recognises dates and times.

use super::number::is_digits;

const MONTHS: &str =
    "january february march april may june july august september october november december";

/// Whether it is written like a date or a time, as some scores and versions also are.
pub fn is_date(cell: &str) -> bool {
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
    let words = cell.split(|letter: char| !letter.is_alphanumeric());
    let is_month = |word: &str| {
        let begins =
            |month: &str| month.get(..word.len()).is_some_and(|it| it.eq_ignore_ascii_case(word));
        word.len() >= 3 && MONTHS.split(' ').any(begins)
    };
    // As SAS and Stata write it: 24Jun2021.
    let is_joined = cell.len() == 9
        && cell.is_ascii()
        && is_digits(&cell[..2])
        && is_month(&cell[2..5])
        && is_digits(&cell[5..]);
    is_in_digits
        || is_joined
        || (words.clone().any(|word| is_digits(word) && word.len() % 2 == 0)
            && words.clone().any(is_month))
}

pub fn has_year(cell: &str) -> bool {
    cell.split(|letter: char| !letter.is_ascii_digit()).any(|digits| digits.len() == 4)
}

/// Whether it is a date such as 20180412.
pub fn is_compact_date(number: f64) -> bool {
    let digits = number as u32;
    f64::from(digits) == number
        && (1900..2100).contains(&(digits / 10_000))
        && (1..=12).contains(&(digits / 100 % 100))
        && (1..=31).contains(&(digits % 100))
}

/// The length of a duration such as `1:30:00` or `2 days 01:30:00.5`.
pub fn seconds_in(duration: &str) -> Option<f64> {
    let (days, time) = duration.split_once(" day").unwrap_or(("0", duration));
    let parts = time.trim_start_matches(['s', ',', ' ']).split(':').map(|part| part.parse().ok());
    let [hours, minutes, seconds]: [f64; 3] = parts.collect::<Option<Vec<_>>>()?.try_into().ok()?;
    Some(((days.parse::<f64>().ok()? * 24.0 + hours) * 60.0 + minutes) * 60.0 + seconds)
}
