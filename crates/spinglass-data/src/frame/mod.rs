//! A table of typed columns, from memory or from Parquet.

mod cells;
mod column;
mod flatten;
mod typed;

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use arrow_array::{ArrayRef, Float64Array, LargeStringArray, ListArray, RecordBatch};

use crate::MOST_COLUMNS;
use crate::bytes::Bytes;
use crate::delimited::{Missing, Origin, Sheet, TextColumn};
use crate::values::is_among;
use crate::wording::quoted;
pub use column::Column;
pub use flatten::with_items;
pub use typed::{from_texts, narrowest};

/// Named columns of one length, and any Parquet file that they were read from.
#[derive(Clone)]
pub struct Frame {
    fields: Arc<[Field]>,
    parquet: Option<Bytes>,
}

/// One column, with a value or a null in each cell.
#[derive(Clone)]
pub struct Field {
    pub name: String,
    pub values: ArrayRef,
    pub place: Place,
}

/// Where a field lies among the columns that were given.
#[derive(Clone)]
pub enum Place {
    Column(usize),
    /// It is one item of this column's lists.
    InList(usize, ListArray),
    InStruct,
}

impl Frame {
    pub fn of_columns(columns: Vec<(String, Column)>) -> Result<Self> {
        let field = |(place, (name, column))| {
            let values: ArrayRef = match column {
                Column::Numbers(numbers) => Arc::new(Float64Array::from(numbers)),
                Column::Words(words) => Arc::new(LargeStringArray::from(words)),
            };
            Field { name, values, place: Place::Column(place) }
        };
        Self::new(columns.into_iter().enumerate().map(field).collect(), None)
    }

    /// A struct gives a column for each field, and a list of numbers with one length one for each item.
    /// The columns of the `index` come first.
    pub fn of_batch(batch: &RecordBatch, index: &[String], parquet: Option<Bytes>) -> Result<Self> {
        Self::new(flatten::fields(batch, index)?, parquet)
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

    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    pub fn parquet(&self) -> Option<&Bytes> {
        self.parquet.as_ref()
    }

    pub fn to_columns(&self) -> Vec<(String, Column)> {
        self.fields.iter().map(|field| (field.name.clone(), field.to_column())).collect()
    }

    /// It has its own way to say that a value is missing, so only listed markers apply.
    pub fn sheet(&self, missing: &Missing) -> Result<Sheet> {
        let missing = match missing {
            Missing::Usual => Missing::Listed(Vec::new()),
            other => other.clone(),
        };
        let listed = Vec::from_iter(missing.numbers());
        let columns = self.fields.iter().map(|field| {
            let mut column = TextColumn::new(false);
            match field.numbers() {
                Some(numbers) => numbers.into_iter().for_each(|number| {
                    column.push_number(if is_among(number, &listed) { f64::NAN } else { number })
                }),
                None => (0..field.values.len()).for_each(|row| {
                    column.push(
                        field.text(row).unwrap_or_default().trim(),
                        row as u32 + 1,
                        &missing,
                    )
                }),
            }
            column.is_nested = field.is_nested();
            column
        });
        let names = Vec::from_iter(self.fields.iter().map(|field| field.name.trim().to_owned()));
        let has_index = names[0].is_empty() && names.iter().any(|name| !name.is_empty());
        let columns = columns.collect();
        Sheet::new(Some(names), has_index, columns, missing, Origin::Memory(self.clone()))
    }
}
