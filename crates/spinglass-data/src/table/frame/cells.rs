//! A typed column's cells, as numbers or as its CSV would spell them.

use std::borrow::Cow;

use arrow_array::cast::AsArray;
use arrow_array::types::*;
use arrow_array::{Array, downcast_integer_array, downcast_temporal_array};
use arrow_schema::DataType;

use super::Field;
use crate::Column;

impl Field {
    /// Its values with NaN for a null, if they are all numbers that f64 holds.
    pub(crate) fn numbers(&self) -> Option<Vec<f64>> {
        (0..self.values.len()).map(|row| self.number(row)).collect()
    }

    pub(crate) fn is_numbers(&self) -> bool {
        (0..self.values.len()).all(|row| self.number(row).is_some())
    }

    fn number(&self, row: usize) -> Option<f64> {
        let values = &*self.values;
        let Some(ticks) = self.ticks_per_second else { return number(values, row) };
        let count = || integer(values, row).filter(|_| values.is_valid(row)).map(|it| it as f64);
        Some(count().or_else(|| number(values, row)).unwrap_or(f64::NAN) / ticks)
    }

    /// Its seconds since 1970 with NaN for a null, if it holds dates.
    pub(crate) fn moments(&self) -> Option<Vec<f64>> {
        let values = &*self.values;
        let seconds = |row| {
            let moment =
                downcast_temporal_array!(values => values.value_as_datetime(row), _ => None);
            let moment = moment.filter(|_| values.is_valid(row));
            moment.map_or(f64::NAN, |it| it.and_utc().timestamp_micros() as f64 / 1e6)
        };
        matches!(values.data_type(), DataType::Date32 | DataType::Date64 | DataType::Timestamp(..))
            .then(|| (0..values.len()).map(seconds).collect())
    }

    /// Whether its values are strings.
    pub fn is_text(&self) -> bool {
        self.values.data_type().is_string()
    }

    /// A cell, unless it is null or NaN. A null among lists of words is an empty list.
    pub fn text(&self, row: usize) -> Option<Cow<'_, str>> {
        if self.ticks_per_second.is_some() {
            return self.number(row).filter(|it| !it.is_nan()).map(|it| it.to_string().into());
        }
        let has_words_in_lists = self.values.data_type().is_nested() && !self.is_nested();
        text(&*self.values, row).or(has_words_in_lists.then_some("[]".into()))
    }

    /// Its values as plain numbers or words.
    pub fn to_column(&self) -> Column {
        let words = (0..self.values.len()).map(|row| self.text(row).map(Cow::into_owned));
        self.numbers().map_or_else(|| Column::Words(words.collect()), Column::Numbers)
    }

    /// Whether it has lists or maps that say nothing as text. A list of words may be a category.
    pub(super) fn is_nested(&self) -> bool {
        match self.values.data_type() {
            DataType::List(item) => !item.data_type().is_string(),
            other => other.is_nested(),
        }
    }
}

fn number(values: &dyn Array, row: usize) -> Option<f64> {
    // A float stands for its shortest digits, which are what its CSV would have.
    let widened = |it: f32| match it.fract() == 0.0 {
        true => Some(it.into()),
        false => it.to_string().parse().ok(),
    };
    let number = match values.data_type() {
        DataType::Null => return Some(f64::NAN),
        DataType::Float64 => Some(values.as_primitive::<Float64Type>().value(row)),
        DataType::Float32 => widened(values.as_primitive::<Float32Type>().value(row)),
        DataType::Float16 => widened(values.as_primitive::<Float16Type>().value(row).into()),
        _ => {
            // Integers past 2^53 are identifiers, and every digit of them counts.
            let whole = integer(values, row)?;
            (whole.abs() <= 1 << f64::MANTISSA_DIGITS).then_some(whole as f64)
        }
    };
    if values.is_null(row) { Some(f64::NAN) } else { number }
}

fn integer(values: &dyn Array, row: usize) -> Option<i128> {
    downcast_integer_array!(
        values => Some(values.value(row).into()),
        _ => None
    )
}

fn text(values: &dyn Array, row: usize) -> Option<Cow<'_, str>> {
    if values.is_null(row) {
        return None;
    }
    Some(match values.data_type() {
        DataType::Utf8 => values.as_string::<i32>().value(row).into(),
        DataType::LargeUtf8 => values.as_string::<i64>().value(row).into(),
        DataType::Binary => binary(values.as_binary::<i32>().value(row)),
        DataType::FixedSizeBinary(_) => binary(values.as_fixed_size_binary().value(row)),
        DataType::Boolean => if values.as_boolean().value(row) { "True" } else { "False" }.into(),
        DataType::Decimal32(..) => {
            values.as_primitive::<Decimal32Type>().value_as_string(row).into()
        }
        DataType::Decimal64(..) => {
            values.as_primitive::<Decimal64Type>().value_as_string(row).into()
        }
        DataType::Decimal128(..) => {
            values.as_primitive::<Decimal128Type>().value_as_string(row).into()
        }
        DataType::Decimal256(..) => {
            values.as_primitive::<Decimal256Type>().value_as_string(row).into()
        }
        DataType::List(_) => list(&*values.as_list::<i32>().value(row)).into(),
        DataType::Map(..) => list(&values.as_map().value(row)).into(),
        DataType::Struct(_) => {
            let parts = values.as_struct().columns().iter().filter_map(|part| text(part, row));
            format!("({})", Vec::from_iter(parts).join(", ")).into()
        }
        _ => {
            let float = || Some(number(values, row).filter(|it| !it.is_nan())?.to_string());
            let whole = integer(values, row).map(|whole| whole.to_string());
            whole.or_else(float).or_else(|| moment(values, row))?.into()
        }
    })
}

fn binary(bytes: &[u8]) -> Cow<'_, str> {
    let hex = |_| bytes.iter().fold("0x".to_owned(), |hex, it| format!("{hex}{it:02x}")).into();
    str::from_utf8(bytes).map_or_else(hex, Cow::from)
}

fn list(items: &dyn Array) -> String {
    format!("[{}]", Vec::from_iter((0..items.len()).filter_map(|it| text(items, it))).join(", "))
}

/// A date, a time or both, in UTC if there is a time zone.
fn moment(values: &dyn Array, row: usize) -> Option<String> {
    let spelled = downcast_temporal_array!(
        values => match values.value_as_datetime(row) {
            Some(moment) => moment.to_string(),
            None => values.value_as_time(row)?.to_string(),
        },
        _ => return None
    );
    Some(match spelled.contains('.') {
        true => spelled.trim_end_matches('0').into(),
        false => spelled.trim_end_matches(" 00:00:00").into(),
    })
}
