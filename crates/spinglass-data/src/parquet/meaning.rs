//! What a column's stored values stand for, as text and back.

use anyhow::{Context, Result};
use npyz::half::f16;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::record::Field;
use parquet::schema::types::ColumnDescriptor;

use super::stored::Stored;

#[derive(Clone, Copy, PartialEq)]
pub enum Meaning {
    Bool,
    Integer {
        bits: u32,
        is_signed: bool,
    },
    Float,
    Decimal {
        scale: usize,
    },
    Date,
    Time {
        ticks_per_second: i64,
    },
    Timestamp {
        ticks_per_second: i64,
    },
    Text,
    /// The type of a column that has only nulls.
    Nothing,
}

impl Meaning {
    /// Older files have only converted types, and newer types have none.
    pub fn of(column: &ColumnDescriptor) -> Self {
        use ConvertedType as C;
        let ticks = |unit: &TimeUnit| match unit {
            TimeUnit::MILLIS => 1_000,
            TimeUnit::MICROS => 1_000_000,
            TimeUnit::NANOS => 1_000_000_000,
        };
        let [signed, unsigned] =
            [true, false].map(|is_signed| move |bits| Self::Integer { bits, is_signed });
        match (column.logical_type_ref(), column.converted_type()) {
            (Some(LogicalType::Unknown), _) => Self::Nothing,
            (Some(LogicalType::Float16), _) => Self::Float,
            (Some(LogicalType::Time(it)), _) => Self::Time { ticks_per_second: ticks(&it.unit) },
            (Some(LogicalType::Timestamp(it)), _) => {
                Self::Timestamp { ticks_per_second: ticks(&it.unit) }
            }
            (_, C::DECIMAL) => Self::Decimal { scale: column.type_scale().clamp(0, 76) as usize },
            (_, C::DATE) => Self::Date,
            (_, C::TIME_MILLIS) => Self::Time { ticks_per_second: 1_000 },
            (_, C::TIME_MICROS) => Self::Time { ticks_per_second: 1_000_000 },
            (_, C::TIMESTAMP_MILLIS) => Self::Timestamp { ticks_per_second: 1_000 },
            (_, C::TIMESTAMP_MICROS) => Self::Timestamp { ticks_per_second: 1_000_000 },
            (_, C::INT_8) => signed(8),
            (_, C::INT_16) => signed(16),
            (_, C::UINT_8) => unsigned(8),
            (_, C::UINT_16) => unsigned(16),
            (_, C::UINT_32) => unsigned(32),
            (_, C::UINT_64) => unsigned(64),
            _ => match column.physical_type() {
                Type::BOOLEAN => Self::Bool,
                Type::INT32 => signed(32),
                Type::INT64 => signed(64),
                Type::INT96 => Self::Timestamp { ticks_per_second: 1_000_000 },
                Type::FLOAT | Type::DOUBLE => Self::Float,
                Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => Self::Text,
            },
        }
    }

    /// The value as a number, if it is one that f64 holds. A null is NaN.
    pub fn number(self, cell: &Stored) -> Option<f64> {
        // A float stands for its shortest digits, which are what its CSV would have.
        let widened = |it: f32| match it.fract() == 0.0 {
            true => Some(it.into()),
            false => it.to_string().parse().ok(),
        };
        match (self, cell) {
            (_, Stored::Null) => Some(f64::NAN),
            (_, Stored::Double(number)) => Some(*number),
            (_, Stored::Float(number)) => widened(*number),
            (Self::Float, Stored::Bytes(it)) => {
                widened(f16::from_le_bytes(it.data().try_into().ok()?).into())
            }
            (Self::Integer { .. }, Stored::Int(it)) => {
                let whole = self.integer(*it);
                (whole.abs() <= 1 << f64::MANTISSA_DIGITS).then_some(whole as f64)
            }
            _ => None,
        }
    }

    /// The value as a cell of CSV, or none for a null.
    pub fn text(self, cell: &Stored) -> Result<Option<String>> {
        Ok(Some(match (self, cell) {
            (_, Stored::Null) => return Ok(None),
            (_, Stored::Bool(truth)) => if *truth { "True" } else { "False" }.into(),
            (_, Stored::Int96(it)) => return self.text(&Stored::Int(it.to_micros())),
            (Self::Date, Stored::Int(days)) => Field::Date(*days as i32).to_string(),
            (Self::Time { ticks_per_second }, Stored::Int(it)) => time(*it, ticks_per_second),
            (Self::Timestamp { ticks_per_second }, Stored::Int(it)) => {
                let day = 86_400 * ticks_per_second;
                let date = Field::Date(it.div_euclid(day) as i32);
                match it.rem_euclid(day) {
                    0 => date.to_string(),
                    ticks => format!("{date} {}", time(ticks, ticks_per_second)),
                }
            }
            (Self::Decimal { scale }, Stored::Int(it)) => decimal((*it).into(), scale),
            (Self::Decimal { scale }, Stored::Bytes(it)) => {
                let unscaled = from_big_endian(it.data());
                decimal(unscaled.context("a decimal has over 38 digits; save floats")?, scale)
            }
            (_, Stored::Int(it)) => self.integer(*it).to_string(),
            (Self::Text, Stored::Bytes(it)) => match it.as_utf8() {
                Ok(text) => text.to_owned(),
                Err(_) => it.data().iter().fold("0x".into(), |hex, it| format!("{hex}{it:02x}")),
            },
            _ => self.number(cell).unwrap_or(f64::NAN).to_string(),
        }))
    }

    /// What `column` stores for this text, if it can hold it. Numbers are rounded to its precision.
    pub fn stored(self, text: &str, column: &ColumnDescriptor) -> Option<Stored> {
        let number = text.parse::<f64>().ok().filter(|number| number.is_finite());
        Some(match (self, column.physical_type()) {
            (Self::Bool, _) => Stored::Bool(match text.to_lowercase().as_str() {
                "true" | "t" | "yes" | "y" | "1" => true,
                "false" | "f" | "no" | "n" | "0" => false,
                _ => return None,
            }),
            (Self::Integer { bits, is_signed }, _) => {
                let whole = text.parse().ok().or(number.map(|it| it.round() as i128))?;
                let least: i128 = if is_signed { -(1 << (bits - 1)) } else { 0 };
                (least..least + (1 << bits))
                    .contains(&whole)
                    .then_some(Stored::Int(whole as i64))?
            }
            (Self::Float, Type::DOUBLE) => Stored::Double(number?),
            (Self::Float, Type::FLOAT) => Stored::Float(number? as f32),
            (Self::Float, _) => Stored::Bytes(f16::from_f64(number?).to_le_bytes().to_vec().into()),
            (Self::Decimal { scale }, physical) => {
                let unscaled = unscaled(number?, scale)?;
                let digits = unscaled.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1);
                match physical {
                    _ if digits as i32 > column.type_precision() => return None,
                    Type::INT32 | Type::INT64 => Stored::Int(unscaled as i64),
                    Type::BYTE_ARRAY => Stored::Bytes(to_big_endian(unscaled, 16).into()),
                    _ => Stored::Bytes(to_big_endian(unscaled, column.type_length()).into()),
                }
            }
            (Self::Text, Type::BYTE_ARRAY) => Stored::Bytes(text.into()),
            _ => return None,
        })
    }

    /// An unsigned integer is stored in the bits of a signed one.
    fn integer(self, stored: i64) -> i128 {
        match self {
            Self::Integer { bits, is_signed: false } => i128::from(stored) & ((1 << bits) - 1),
            _ => stored.into(),
        }
    }
}

fn time(ticks: i64, ticks_per_second: i64) -> String {
    let (seconds, places) = (ticks / ticks_per_second, ticks_per_second.ilog10() as usize);
    let whole = format!("{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
    match ticks % ticks_per_second {
        0 => whole,
        rest => format!("{whole}.{rest:0places$}").trim_end_matches('0').to_owned(),
    }
}

fn decimal(unscaled: i128, scale: usize) -> String {
    let digits = format!("{:01$}", unscaled.unsigned_abs(), scale + 1);
    let (whole, fraction) = digits.split_at(digits.len() - scale);
    let (sign, point) = (if unscaled < 0 { "-" } else { "" }, if scale > 0 { "." } else { "" });
    format!("{sign}{whole}{point}{fraction}")
}

/// From the shortest digits, so that 0.1 at a scale of 18 has no stray ones at its end.
fn unscaled(number: f64, scale: usize) -> Option<i128> {
    let places = number.to_string().split_once('.').map_or(0, |(_, it)| it.len()).min(scale);
    let digits = format!("{number:.places$}").replace('.', "");
    format!("{digits}{}", "0".repeat(scale - places)).parse().ok()
}

fn from_big_endian(bytes: &[u8]) -> Option<i128> {
    let sign = -i128::from(bytes.first().is_some_and(|&first| first >= 0x80));
    bytes.iter().try_fold(sign, |sum, &byte| Some(sum.checked_mul(256)? | i128::from(byte)))
}

fn to_big_endian(number: i128, len: i32) -> Vec<u8> {
    (0..len).rev().map(|place| (number >> place.saturating_mul(8).min(127)) as u8).collect()
}
