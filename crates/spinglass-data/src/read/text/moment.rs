//! One date or time, as seconds since 1970 began, and how it is written.

use std::fmt::Write;

use chrono::{DateTime, Month, NaiveDate, NaiveTime, Weekday};
use serde::{Deserialize, Serialize};

use super::number::is_digits;

pub const DAY: f64 = 86_400.0;
/// A year of two digits is in the 1900s from here up, as in POSIX.
const FIRST_OLD_YEAR: u32 = 69;

/// How a column's dates or times are written, as a `strftime` pattern.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct DateFormat(pub(super) String);

impl DateFormat {
    pub(crate) fn iso(has_time: bool) -> Self {
        Self(if has_time { "%Y-%m-%d %H:%M:%S%.f" } else { "%Y-%m-%d" }.into())
    }

    /// NaN is an empty cell.
    pub fn spell(&self, seconds: f64) -> String {
        let moment = DateTime::from_timestamp_micros((seconds * 1e6).round() as i64);
        let mut text = String::new();
        if let Some(moment) = moment.filter(|_| !seconds.is_nan()) {
            // Only the pattern of a damaged model can fail.
            _ = write!(text, "{}", moment.format(&self.0));
        }
        text
    }

    /// Whether it has more than a time of day.
    pub fn has_date(&self) -> bool {
        self.0.contains("%Y") || self.0.contains("%y")
    }

    pub(crate) fn has_time(&self) -> bool {
        self.0.contains("%M")
    }

    /// Its day, month and year in turn, such as `dmy`.
    pub(super) fn order(&self) -> String {
        let fields = self.0.split('%').filter_map(|it| it.trim_start_matches('-').chars().next());
        fields.filter(|field| "dmyY".contains(*field)).collect::<String>().to_lowercase()
    }
}

#[derive(Default)]
pub struct Moment {
    /// In UTC, if it has an offset. A bare time is on the first day.
    pub seconds: f64,
    /// With every field padded.
    pub pattern: String,
    /// The fields that have just one digit, such as `dH`.
    pub unpadded: String,
    /// Whether another order of day, month and year would change it.
    pub needs_order: bool,
}

/// The parts of a date and a time, as they are met.
#[derive(Default)]
struct Fields {
    year: Option<u32>,
    month: Option<u32>,
    day: Option<u32>,
    clock: Vec<u32>,
    /// A fraction, less any offset from UTC.
    more_seconds: f64,
    is_afternoon: Option<bool>,
}

impl Moment {
    /// `order` is `dmy`, `mdy` or `ymd`, and applies only where the cell does not show its own.
    pub fn parse(cell: &str, order: &str) -> Option<Self> {
        let tokens = tokens(cell);
        let clock = tokens.windows(2).position(|pair| is_digits(pair[0]) && pair[1] == ":");
        let clock = clock.map_or(0..0, |start| start..start + clock_length(&tokens[start..]));
        let outside = tokens.iter().enumerate().filter(|(place, _)| !clock.contains(place));
        let numbers = Vec::from_iter(outside.map(|it| *it.1).filter(|it| is_digits(it)));
        let has_name = tokens.iter().any(|token| month_of(token).is_some());
        let (mut moment, mut fields) = (Self::default(), Fields::default());
        let mut roles = moment.roles(&numbers, has_name, order, cell)?.chars();
        for (place, &token) in tokens.iter().enumerate() {
            if place == clock.start && !clock.is_empty() {
                moment.read_clock(&tokens[clock.clone()], &mut fields)?;
            } else if clock.contains(&place) {
                continue;
            } else if is_digits(token) {
                moment.read_number(token, roles.next()?, &mut fields)?;
            } else {
                moment.read_word(token, &mut fields)?;
            }
        }
        moment.seconds = fields.seconds()?;
        Some(moment)
    }

    /// A letter for each number of the date. `c` is a compact date, such as 20180412.
    fn roles<'a>(
        &mut self,
        numbers: &[&str],
        has_name: bool,
        order: &'a str,
        cell: &str,
    ) -> Option<&'a str> {
        Some(match (&Vec::from_iter(numbers.iter().map(|it| it.len()))[..], has_name) {
            ([], false) => "",
            ([8], false) => "c",
            ([4], true) => "y",
            ([4, 1 | 2], true) => "yd",
            ([1 | 2, 2 | 4], true) => "dy",
            ([4, 1 | 2], false) => "ym",
            ([1 | 2, 4], false) => "my",
            ([4, 1 | 2, 1 | 2], false) => "ymd",
            ([1 | 2, 1 | 2, last @ (2 | 4)], false) => {
                self.needs_order = true;
                let is_padded = numbers.iter().all(|it| it.len() == 2);
                let may_be_version = *last == 2 && !is_padded && cell.split('.').count() == 3;
                Some(order).filter(|&order| (order != "ymd" || is_padded) && !may_be_version)?
            }
            _ => return None,
        })
    }

    fn read_number(&mut self, digits: &str, role: char, fields: &mut Fields) -> Option<()> {
        let number: u32 = digits.parse().ok()?;
        match (role, digits.len()) {
            ('c', _) => {
                self.read_number(&digits[..4], 'y', fields)?;
                self.read_number(&digits[4..6], 'm', fields)?;
                return self.read_number(&digits[6..], 'd', fields);
            }
            ('y', 4) => fields.year = Some(number),
            ('y', _) => {
                fields.year = Some(number + if number < FIRST_OLD_YEAR { 2000 } else { 1900 })
            }
            ('m', _) => fields.month = Some(number),
            _ => fields.day = Some(number),
        }
        self.add_field(if digits.len() == 4 { 'Y' } else { role }, digits);
        Some(())
    }

    fn read_word(&mut self, word: &str, fields: &mut Fields) -> Option<()> {
        let is_short = word.len() <= 4 && !["june", "july"].contains(&&*word.to_lowercase());
        match &*word.to_lowercase() {
            _ if month_of(word).is_some() => {
                fields.month = month_of(word);
                self.pattern += if is_short { "%b" } else { "%B" };
            }
            _ if word.parse::<Weekday>().is_ok() => {
                self.pattern += if is_short { "%a" } else { "%A" };
            }
            half @ ("am" | "pm") => {
                fields.is_afternoon = Some(half == "pm");
                self.pattern =
                    self.pattern.replace("%H", "%I") + if half == word { "%P" } else { "%p" };
            }
            "st" | "nd" | "rd" | "th" => {}
            "t" | "z" | "utc" | "gmt" | " " | "-" | "/" | "." | "," => self.pattern += word,
            _ => return None,
        }
        Some(())
    }

    fn read_clock(&mut self, mut tokens: &[&str], fields: &mut Fields) -> Option<()> {
        for field in "HMS".chars() {
            let digits = tokens.split_off_first().filter(|it| it.len() == 2 || field == 'H')?;
            fields.clock.push(digits.parse().ok()?);
            self.add_field(field, digits);
            let [":", rest @ ..] = tokens else { break };
            self.pattern.push(':');
            tokens = rest;
        }
        if let ([".", digits, rest @ ..], 3) = (tokens, fields.clock.len()) {
            fields.more_seconds = format!("0.{digits}").parse().ok()?;
            self.pattern += "%.f";
            tokens = rest;
        }
        if let [" ", rest @ ..] = tokens {
            self.pattern.push(' ');
            tokens = rest;
        }
        let [sign @ ("+" | "-"), offset @ ..] = tokens else {
            return tokens.is_empty().then_some(());
        };
        let digits = format!("{:0<4}", offset.concat().replace(':', ""));
        let [hours, minutes] = [digits.get(..2)?, digits.get(2..)?].map(str::parse::<f64>);
        let ahead = 3600.0 * hours.ok()? + 60.0 * minutes.ok()?;
        fields.more_seconds += if *sign == "+" { -ahead } else { ahead };
        self.pattern += if offset.len() == 1 { "%z" } else { "%:z" };
        // With no date, it is more likely a span such as 9:00-17:00.
        fields.year.map(drop)
    }

    fn add_field(&mut self, field: char, digits: &str) {
        self.pattern.extend(['%', field]);
        self.unpadded.extend((digits.len() == 1).then_some(field));
    }
}

impl Fields {
    fn seconds(&self) -> Option<f64> {
        let date = match self.year {
            Some(year) => NaiveDate::from_ymd_opt(year as i32, self.month?, self.day.unwrap_or(1))?,
            None if self.clock.is_empty() => return None,
            None => NaiveDate::default(),
        };
        let [hour, minute, second] = [0, 1, 2].map(|it| self.clock.get(it).copied().unwrap_or(0));
        let hour =
            self.is_afternoon.map_or(hour, |is_afternoon| hour % 12 + 12 * u32::from(is_afternoon));
        let moment = date.and_time(NaiveTime::from_hms_opt(hour, minute, second)?).and_utc();
        Some(moment.timestamp() as f64 + self.more_seconds)
    }
}

/// Runs of digits, runs of letters, and every other character alone.
fn tokens(mut cell: &str) -> Vec<&str> {
    let mut tokens = Vec::new();
    while let Some(first) = cell.chars().next() {
        let is_alike = |it: char| {
            (it.is_ascii_digit() && first.is_ascii_digit())
                || (it.is_alphabetic() && first.is_alphabetic())
        };
        let end = cell.find(|it| !is_alike(it)).unwrap_or(cell.len()).max(first.len_utf8());
        tokens.push(&cell[..end]);
        cell = &cell[end..];
    }
    tokens
}

/// How many of these tokens are a time, with any fraction and offset.
fn clock_length(tokens: &[&str]) -> usize {
    let belongs = |place: &usize| match tokens[*place..] {
        [" ", "+" | "-", ..] | [":" | "." | "+" | "-", ..] => true,
        _ => is_digits(tokens[*place]),
    };
    (0..tokens.len()).take_while(belongs).count()
}

fn month_of(word: &str) -> Option<u32> {
    let word = if word.eq_ignore_ascii_case("sept") { "sep" } else { word };
    word.parse::<Month>().ok().map(|month| month.number_from_month())
}
