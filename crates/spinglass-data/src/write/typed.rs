//! From results to typed columns.

use std::sync::Arc;

use arrow_array::types::*;
use arrow_array::{
    ArrayRef, ArrowPrimitiveType, BinaryArray, BooleanArray, Float64Array, Int64Array,
    PrimitiveArray, StringArray, downcast_integer, make_array,
};
use arrow_schema::{DataType, TimeUnit};
use npyz::half::f16;

use crate::read::text::Moment;
use crate::{Column, truth};

/// In the type that holds every cell. A code such as `02139` stays text.
pub fn narrowest(column: &Column) -> ArrayRef {
    let is_whole = |it: &f64| it.fract() == 0.0 && it.abs() <= (1u64 << 53) as f64;
    let is_integer = |it: &String| it.parse::<i64>().is_ok_and(|whole| whole.to_string() == *it);
    let is_truth = |it: &String| ["true", "false"].iter().any(|word| it.eq_ignore_ascii_case(word));
    match column {
        Column::Numbers(numbers) => {
            let cells = numbers.iter().map(|number| Some(number).filter(|it| !it.is_nan()));
            match all(cells.clone().flatten(), is_whole) {
                true => Arc::new(Int64Array::from_iter(cells.map(|it| it.map(|&it| it as i64)))),
                false => Arc::new(Float64Array::from_iter(cells.map(Option::<&f64>::copied))),
            }
        }
        Column::Words(words) if all(words.iter().flatten(), is_integer) => {
            Arc::new(Int64Array::from_iter(words.iter().map(|it| it.as_ref()?.parse().ok())))
        }
        Column::Words(words) if all(words.iter().flatten(), is_truth) => {
            Arc::new(BooleanArray::from_iter(words.iter().map(|it| truth(it.as_ref()?))))
        }
        Column::Words(words) => Arc::new(StringArray::from_iter(words)),
    }
}

/// Whether there are some, and all pass.
fn all<T>(items: impl Iterator<Item = T>, test: impl FnMut(T) -> bool) -> bool {
    let mut items = items.peekable();
    items.peek().is_some() && items.all(test)
}

/// These cells in this type, with a null for any that it cannot hold. Numbers are rounded to it.
pub fn from_texts(texts: &[String], data_type: &DataType) -> Option<ArrayRef> {
    macro_rules! integers {
        ($kind:ty) => {
            primitives::<$kind>(texts, data_type, |text| whole(text)?.try_into().ok())
        };
    }
    macro_rules! decimals {
        ($kind:ty, $digits:expr, $scale:expr) => {
            primitives::<$kind>(texts, data_type, |text| {
                unscaled(text, $digits, $scale)?.try_into().ok()
            })
        };
    }
    Some(downcast_integer!(
        data_type => (integers),
        DataType::Float64 => primitives::<Float64Type>(texts, data_type, finite),
        DataType::Float32 => primitives::<Float32Type>(texts, data_type, |it| Some(finite(it)? as f32)),
        DataType::Float16 => primitives::<Float16Type>(texts, data_type, |it| finite(it).map(f16::from_f64)),
        &DataType::Decimal32(digits, scale) => decimals!(Decimal32Type, digits, scale),
        &DataType::Decimal64(digits, scale) => decimals!(Decimal64Type, digits, scale),
        &DataType::Decimal128(digits, scale) => decimals!(Decimal128Type, digits, scale),
        &DataType::Decimal256(digits, scale) => primitives::<Decimal256Type>(texts, data_type, |text| {
            unscaled(text, digits, scale).map(<Decimal256Type as ArrowPrimitiveType>::Native::from_i128)
        }),
        DataType::Date32 => primitives::<Date32Type>(texts, data_type, |it| Some(ticks(it, 1.0)?.div_euclid(86_400) as i32)),
        DataType::Time32(unit) => retyped(primitives::<Int32Type>(texts, &DataType::Int32, |it| Some(ticks(it, per_second(unit))? as i32)), data_type)?,
        DataType::Date64 => primitives::<Date64Type>(texts, data_type, |it| ticks(it, 1e3)),
        DataType::Time64(unit) | DataType::Timestamp(unit, _) => retyped(primitives::<Int64Type>(texts, &DataType::Int64, |it| ticks(it, per_second(unit))), data_type)?,
        DataType::Boolean => Arc::new(BooleanArray::from_iter(texts.iter().map(|it| truth(it)))),
        DataType::Utf8 => Arc::new(StringArray::from_iter_values(texts)),
        DataType::Binary => Arc::new(BinaryArray::from_iter_values(texts)),
        _ => return None,
    ))
}

fn primitives<T: ArrowPrimitiveType>(
    texts: &[String],
    data_type: &DataType,
    parse: impl Fn(&str) -> Option<T::Native>,
) -> ArrayRef {
    let values = PrimitiveArray::<T>::from_iter(texts.iter().map(|text| parse(text)));
    Arc::new(values.with_data_type(data_type.clone()))
}

/// The same integers, as counts of another type.
fn retyped(integers: ArrayRef, data_type: &DataType) -> Option<ArrayRef> {
    integers.to_data().into_builder().data_type(data_type.clone()).build().ok().map(make_array)
}

fn per_second(unit: &TimeUnit) -> f64 {
    match unit {
        TimeUnit::Second => 1.0,
        TimeUnit::Millisecond => 1e3,
        TimeUnit::Microsecond => 1e6,
        TimeUnit::Nanosecond => 1e9,
    }
}

/// By way of microseconds, which f64 holds exactly.
fn ticks(text: &str, per_second: f64) -> Option<i64> {
    let microseconds = (Moment::parse(text, "ymd")?.seconds * 1e6).round() as i128;
    (microseconds * per_second as i128).div_euclid(1_000_000).try_into().ok()
}

fn finite(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

fn whole(text: &str) -> Option<i128> {
    text.parse().ok().or_else(|| Some(finite(text)?.round() as i128))
}

/// From the shortest digits, so that 0.1 at a scale of 18 has no stray ones at its end.
fn unscaled(text: &str, most_digits: u8, scale: i8) -> Option<i128> {
    let (number, scale) = (finite(text)?, usize::try_from(scale).ok()?);
    let places = number.to_string().split_once('.').map_or(0, |(_, it)| it.len()).min(scale);
    let digits = format!("{number:.places$}").replace('.', "");
    let unscaled: i128 = format!("{digits}{}", "0".repeat(scale - places)).parse().ok()?;
    (unscaled.unsigned_abs() < 10u128.saturating_pow(most_digits.into())).then_some(unscaled)
}
