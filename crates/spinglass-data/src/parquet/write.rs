//! Writes named columns as a new Parquet file.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::types::{Type, TypePtr};

use super::stored::{self, Stored};
use crate::delimited::Column;

const ROW_GROUP: usize = 1 << 20;

pub fn write(columns: &[(String, Column)]) -> Result<Vec<u8>> {
    let (mut fields, mut names) = (Vec::new(), HashSet::new());
    for (name, column) in columns {
        // pandas and Polars refuse a file in which a name occurs twice.
        let mut name = name.clone();
        while !names.insert(name.clone()) {
            name.push('_');
        }
        fields.push(field(&name, column)?);
    }
    let mut file = begin("schema", fields.clone(), None)?;
    let rows = columns.first().map_or(0, |(_, column)| column.len());
    for first in (0..rows).step_by(ROW_GROUP) {
        let mut group = file.next_row_group()?;
        for ((_, column), field) in columns.iter().zip(&fields) {
            let cells = cells(column, field, first..rows.min(first + ROW_GROUP));
            stored::write(group.next_column()?.context("a column has no field")?, &cells)?;
        }
        group.close()?;
    }
    Ok(file.into_inner()?)
}

pub(super) fn begin(
    name: &str,
    fields: Vec<TypePtr>,
    metadata: Option<Vec<KeyValue>>,
) -> Result<SerializedFileWriter<Vec<u8>>> {
    let schema = Type::group_type_builder(name).with_fields(fields).build()?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_key_value_metadata(metadata);
    Ok(SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties.build()))?)
}

/// The type that holds every cell of `column`. A code such as `02139` stays text.
pub(super) fn field(name: &str, column: &Column) -> Result<TypePtr> {
    let is_whole = |it: &f64| it.fract() == 0.0 && it.abs() <= (1u64 << 53) as f64;
    let is_integer = |it: &String| it.parse::<i64>().is_ok_and(|whole| whole.to_string() == *it);
    let physical = match column {
        Column::Numbers(it) if all(it.iter().filter(|it| !it.is_nan()), is_whole) => {
            Physical::INT64
        }
        Column::Numbers(_) => Physical::DOUBLE,
        Column::Words(it) if all(it.iter().flatten(), is_integer) => Physical::INT64,
        Column::Words(it) if all(it.iter().flatten(), |it| truth(it).is_some()) => {
            Physical::BOOLEAN
        }
        Column::Words(_) => Physical::BYTE_ARRAY,
    };
    let field = Type::primitive_type_builder(name, physical)
        .with_repetition(Repetition::OPTIONAL)
        .with_logical_type((physical == Physical::BYTE_ARRAY).then_some(LogicalType::String));
    Ok(Arc::new(field.build()?))
}

/// Some rows of a column, for its [`field`].
pub(super) fn cells(column: &Column, field: &Type, rows: Range<usize>) -> Vec<Stored> {
    let cell = |row: usize| match (column, field.get_physical_type()) {
        (Column::Numbers(it), _) if it[row].is_nan() => None,
        (Column::Numbers(it), Physical::INT64) => Some(Stored::Int(it[row] as i64)),
        (Column::Numbers(it), _) => Some(Stored::Double(it[row])),
        (Column::Words(it), Physical::INT64) => it[row].as_ref()?.parse().ok().map(Stored::Int),
        (Column::Words(it), Physical::BOOLEAN) => truth(it[row].as_ref()?).map(Stored::Bool),
        (Column::Words(it), _) => Some(Stored::Bytes(it[row].as_deref()?.into())),
    };
    rows.map(|row| cell(row).unwrap_or(Stored::Null)).collect()
}

/// Whether there are some, and all pass.
fn all<T>(items: impl Iterator<Item = T>, test: impl FnMut(T) -> bool) -> bool {
    let mut items = items.peekable();
    items.peek().is_some() && items.all(test)
}

fn truth(word: &str) -> Option<bool> {
    [false, true]
        .into_iter()
        .find(|&it| word.eq_ignore_ascii_case(if it { "true" } else { "false" }))
}
