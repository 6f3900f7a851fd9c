//! Numbers as people write them, with currency signs, per cent and thousands separators.

use serde::{Deserialize, Serialize};

use crate::digits;

const CURRENCIES: [char; 7] = ['$', '€', '£', '¥', '₹', '₩', '₽'];
const SPACES: [char; 3] = [' ', '\u{a0}', '\u{202f}'];

/// What a number shows of its decimal mark.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    /// As in `15`.
    None,
    /// As in `1.5` and `1,234,567`.
    Point,
    /// As in `1,5` and `1.234.567`.
    Comma,
    /// As in `1.234`.
    PointOrThousands,
    /// As in `1,234`.
    CommaOrThousands,
}

/// A currency sign, or `%`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Symbol {
    pub sign: char,
    leads: bool,
    spaced: bool,
}

/// How the numbers of a column are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Style {
    /// The sign that goes with each.
    pub symbol: Option<Symbol>,
    /// What separates groups of three digits.
    pub thousands: Option<char>,
    /// Whether the decimal mark is a comma.
    pub decimal_comma: bool,
    /// The fewest decimal places.
    pub decimals: u8,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Number {
    /// A separator that could be either is taken for a decimal mark. `16%` is 16.
    pub value: f64,
    pub mark: Mark,
    pub style: Style,
}

impl Number {
    pub fn parse(text: &str) -> Option<Self> {
        Self::plain(text).or_else(|| {
            let has_digits = text.bytes().any(|byte| byte.is_ascii_digit());
            has_digits.then(|| Self::formatted(&text.replace('−', "-")))?
        })
    }

    fn plain(text: &str) -> Option<Self> {
        let value = text.parse().ok().filter(|value: &f64| !value.is_nan())?;
        let Some((whole, fraction)) = text.split_once('.') else {
            return Some(Self { value, mark: Mark::None, style: Style::default() });
        };
        let is_doubtful =
            is_first_group(whole.trim_start_matches(['+', '-'])) && is_group(fraction);
        let mark = if is_doubtful { Mark::PointOrThousands } else { Mark::Point };
        let decimals = if is_digits(fraction) { fraction.len().min(20) as u8 } else { 0 };
        Some(Self { value, mark, style: Style { decimals, ..Style::default() } })
    }

    fn formatted(text: &str) -> Option<Self> {
        // Accountants put a debt in brackets.
        let debt = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        let debt = debt.filter(|amount| amount.contains(CURRENCIES));
        let (is_negative, rest) = debt.map_or_else(|| signed(text), |amount| (true, amount));
        let (symbol, rest) = without_symbol(rest);
        let (is_negative, rest) = match symbol {
            Some(_) if !is_negative => signed(rest),
            _ => (is_negative, rest),
        };
        if !rest.starts_with(|it: char| it.is_ascii_digit() || ".,".contains(it)) {
            return None;
        }
        let number = Self::plain(rest).or_else(|| with_comma(rest)).or_else(|| grouped(rest))?;
        let value = if is_negative { -number.value } else { number.value };
        Some(Self { value, mark: number.mark, style: Style { symbol, ..number.style } })
    }

    /// Whether it has neither a symbol nor anything that may part thousands with a comma.
    pub fn is_bare(self) -> bool {
        let Style { symbol, thousands, .. } = self.style;
        symbol.is_none() && thousands.is_none() && self.mark != Mark::CommaOrThousands
    }
}

pub fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_group(text: &str) -> bool {
    text.len() == 3 && is_digits(text)
}

fn is_first_group(text: &str) -> bool {
    text.len() <= 3 && is_digits(text) && !text.starts_with('0')
}

fn signed(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['-', '+']).unwrap_or(text))
}

fn without_symbol(text: &str) -> (Option<Symbol>, &str) {
    let leading = text.chars().next().filter(|sign| CURRENCIES.contains(sign));
    let trailing = text.chars().next_back().filter(|&it| it == '%' || CURRENCIES.contains(&it));
    let (sign, rest) = match (leading, trailing) {
        (Some(sign), _) => (sign, &text[sign.len_utf8()..]),
        (_, Some(sign)) => (sign, &text[..text.len() - sign.len_utf8()]),
        _ => return (None, text),
    };
    let number = rest.trim_matches(SPACES);
    (Some(Symbol { sign, leads: leading.is_some(), spaced: number != rest }), number)
}

fn with_comma(text: &str) -> Option<Number> {
    let (whole, fraction) = text.split_once(',').filter(|(_, fraction)| !fraction.is_empty())?;
    let number = Number::plain(&format!("{whole}.{fraction}"))?;
    let mark = if number.mark == Mark::Point { Mark::Comma } else { Mark::CommaOrThousands };
    Some(Number { mark, ..number })
}

/// Reads `1,234.5`, `1.234.567` or `1 234,5`.
fn grouped(text: &str) -> Option<Number> {
    let separator = text.chars().find(|letter| !letter.is_ascii_digit())?;
    let is_decimal = |letter: char| ".,".contains(letter) && letter != separator;
    let (whole, fraction) = text.split_once(is_decimal).unwrap_or((text, "0"));
    let decimal = text[whole.len()..].chars().next();
    let mut groups = whole.split(separator);
    let is_grouped = groups.next().is_some_and(is_first_group) && groups.clone().all(is_group);
    let mark = match (separator, decimal) {
        // An IP address.
        ('.', None) if groups.count() == 3 => return None,
        (',', _) | (_, Some('.')) => Mark::Point,
        ('.', _) | (_, Some(_)) => Mark::Comma,
        _ => Mark::None,
    };
    let is_separator = ",.'’".contains(separator) || SPACES.contains(&separator);
    if !(is_grouped && is_separator && is_digits(fraction)) {
        return None;
    }
    let Number { value, style, .. } =
        Number::plain(&format!("{}.{fraction}", whole.replace(separator, "")))?;
    let decimals = decimal.map_or(0, |_| style.decimals);
    Some(Number { value, mark, style: Style { thousands: Some(separator), decimals, ..style } })
}

impl Style {
    /// Whether any program would read such numbers.
    pub fn is_plain(self) -> bool {
        self == Self { decimals: self.decimals, ..Self::default() }
    }

    /// A number in this style, with all its digits.
    pub fn spell(self, number: f64) -> String {
        let (text, mark) = (digits(number.abs()), if self.decimal_comma { "," } else { "." });
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let body = if is_digits(whole) && !fraction.contains('e') {
            let mut body = String::new();
            for (at, digit) in whole.char_indices() {
                body.extend(self.thousands.filter(|_| at > 0 && (whole.len() - at) % 3 == 0));
                body.push(digit);
            }
            let fraction = format!("{fraction:0<0$}", self.decimals.into());
            if fraction.is_empty() { body } else { body + mark + &fraction }
        } else {
            text.replace('.', mark)
        };
        let minus = if number < 0.0 { "-" } else { "" };
        let Some(Symbol { sign, leads, spaced }) = self.symbol else {
            return format!("{minus}{body}");
        };
        match (leads, if spaced { " " } else { "" }) {
            (true, space) => format!("{minus}{sign}{space}{body}"),
            (false, space) => format!("{minus}{body}{space}{sign}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_is_spelled_as_it_was_read() {
        for (text, value) in [
            ("18.0", 18.0),
            ("-$1,234.50", -1234.5),
            ("1.234.567,80 €", 1_234_567.8),
            ("1'234", 1234.0),
            ("12,5 %", 12.5),
            ("1,234,567", 1_234_567.0),
        ] {
            let number = Number::parse(text).unwrap();
            let style = Style { decimal_comma: number.mark == Mark::Comma, ..number.style };
            assert_eq!((number.value, &*style.spell(value)), (value, text));
        }
        for debt in ["($5.00)", "$-5", "−5"] {
            assert_eq!(Number::parse(debt).unwrap().value, -5.0);
        }
        for text in ["$", "--5", "-$-5", "$5%", "(5)", "1,23,4", "1 23", "192.168.100.101", "1,"] {
            assert!(Number::parse(text).is_none(), "{text}");
        }
    }
}
