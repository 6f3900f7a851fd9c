//! Columns on Arrow's arrays, from memory or from Parquet.

mod cells;
#[cfg(feature = "parquet")]
mod flatten;
mod typing;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use arrow_array::{
    ArrayRef, BooleanArray, Float32Array, Float64Array, LargeStringArray, ListArray,
    TimestampMicrosecondArray,
};
use serde::Deserialize;

use crate::wording::quoted;
use crate::{Bytes, Column, MOST_COLUMNS};
#[cfg(feature = "parquet")]
pub use flatten::with_items;

/// Named columns of one length, and any Parquet file that they were read from.
#[derive(Clone)]
pub struct Frame {
    fields: Arc<[Field]>,
    parquet: Option<Bytes>,
}

/// One column, with a value or a null in each cell.
#[derive(Clone)]
pub struct Field {
    /// The heading.
    pub name: String,
    /// The cells.
    pub values: ArrayRef,
    /// Where it lies in its source.
    pub place: Place,
    /// Whether its values only name things, even if they are numbers.
    pub is_category: bool,
    /// If its values are durations.
    pub ticks_per_second: Option<f64>,
}

/// Where a field lies among the columns that were given.
#[derive(Clone)]
pub enum Place {
    Column(usize),
    /// It is one item of this column's lists.
    InList(usize, ListArray),
    InStruct,
}

/// What the cells of a [`Column`] stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ColumnType {
    /// Numbers or words, and nothing more.
    #[default]
    Plain,
    /// Numbers that were `f32`. Each is taken at its shortest digits.
    Single,
    /// 0 and 1 for false and true.
    Boolean,
    /// Words or numbers that have no order.
    Category,
    /// Seconds.
    Duration,
    /// Seconds since 1970 began, in UTC.
    Timestamp,
}

impl Field {
    fn new(name: String, values: ArrayRef, place: Place) -> Self {
        Self { name, values, place, is_category: false, ticks_per_second: None }
    }
}

impl Frame {
    /// From named columns of one length.
    pub fn of_columns(columns: Vec<(String, ColumnType, Column)>) -> Result<Self> {
        let field = |(place, (name, kind, column))| Field {
            is_category: kind == ColumnType::Category,
            ticks_per_second: (kind == ColumnType::Duration).then_some(1.0),
            ..Field::new(name, to_arrow(kind, column), Place::Column(place))
        };
        Self::new(columns.into_iter().enumerate().map(field).collect(), None)
    }

    fn new(fields: Vec<Field>, parquet: Option<Bytes>) -> Result<Self> {
        let (width, rows) = (fields.len(), fields.first().map_or(0, |first| first.values.len()));
        ensure!(width <= MOST_COLUMNS, "it has {width} columns, past the limit of {MOST_COLUMNS}");
        if let Some(Field { name, values, .. }) = fields.iter().find(|it| it.values.len() != rows) {
            bail!("column {} has {} rows where the first has {rows}", quoted(name), values.len());
        }
        ensure!(rows > 0, "it has no rows of data");
        ensure!(u32::try_from(rows).is_ok(), "it has {rows} rows, past the limit of 2^32");
        Ok(Self { fields: fields.into(), parquet })
    }

    /// The columns, from the left.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The Parquet file that it came from, if any.
    pub fn parquet(&self) -> Option<&Bytes> {
        self.parquet.as_ref()
    }
}

fn to_arrow(kind: ColumnType, column: Column) -> ArrayRef {
    let numbers = match column {
        Column::Words(words) => return Arc::new(LargeStringArray::from(words)),
        Column::Numbers(numbers) => numbers,
    };
    let cells = numbers.iter().map(|&number| Some(number).filter(|it| !it.is_nan()));
    match kind {
        ColumnType::Single => Arc::new(Float32Array::from_iter(cells.map(|it| Some(it? as f32)))),
        ColumnType::Boolean => Arc::new(BooleanArray::from_iter(cells.map(|it| Some(it? != 0.0)))),
        ColumnType::Timestamp => {
            let microseconds = cells.map(|seconds| Some((seconds? * 1e6).round() as i64));
            Arc::new(TimestampMicrosecondArray::from_iter(microseconds))
        }
        _ => Arc::new(Float64Array::from(numbers)),
    }
}
