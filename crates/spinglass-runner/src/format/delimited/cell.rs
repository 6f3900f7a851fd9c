//! What the text of one cell stands for.

const MISSING_MARKS: [&str; 8] = ["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"];

#[derive(Clone, Copy, PartialEq)]
pub enum Cell {
    Number(f64, Mark),
    /// `TRUE` or `FALSE`.
    Truth(bool),
    Missing,
    Text,
}

/// A number's decimal mark. Only the whole table can tell whether it is one.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    None,
    Point,
    Comma,
    /// As in `1,234`.
    CommaOrThousands,
}

impl Cell {
    /// Reads a cell that has no spaces around it.
    pub fn parse(text: &str) -> Self {
        let is = |word: &str| text.eq_ignore_ascii_case(word);
        match text.parse::<f64>() {
            Ok(number) if number.is_nan() => Self::Missing,
            Ok(number) if text.contains('.') => Self::Number(number, Mark::Point),
            Ok(number) => Self::Number(number, Mark::None),
            _ if MISSING_MARKS.into_iter().any(is) => Self::Missing,
            _ if is("true") || is("false") => Self::Truth(is("true")),
            _ if text.contains('−') => Self::parse(&text.replace('−', "-")),
            _ => with_decimal_comma(text).unwrap_or(Self::Text),
        }
    }

    pub fn number(self) -> Option<f64> {
        match self {
            Self::Number(number, _) => Some(number),
            Self::Truth(truth) => Some(truth.into()),
            _ => None,
        }
    }
}

fn with_decimal_comma(text: &str) -> Option<Cell> {
    let (whole, fraction) = text.split_once(',').filter(|(_, fraction)| !fraction.is_empty())?;
    let number = format!("{whole}.{fraction}").parse().ok()?;
    let digits = whole.trim_start_matches(['+', '-']);
    let may_be_thousands = (1..=3).contains(&digits.len())
        && !digits.starts_with('0')
        && fraction.len() == 3
        && fraction.bytes().all(|byte| byte.is_ascii_digit());
    Some(Cell::Number(number, if may_be_thousands { Mark::CommaOrThousands } else { Mark::Comma }))
}

/// Whether a spreadsheet would run this text as a formula.
fn is_formula(text: &str) -> bool {
    text.trim_start().starts_with(['=', '+', '-', '@'])
        && text != "-"
        && text.parse::<f64>().is_err()
}

/// An apostrophe keeps it from doing so.
pub fn guarded(text: &str) -> String {
    format!("{}{text}", if is_formula(text) { "'" } else { "" })
}

/// Removes that apostrophe.
pub fn unguarded(text: &str) -> &str {
    text.strip_prefix('\'').filter(|rest| is_formula(rest)).unwrap_or(text)
}
