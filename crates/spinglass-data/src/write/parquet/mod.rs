//! Writes Parquet.

mod dictionary;
mod patch;

use std::collections::HashSet;

use anyhow::Result;
use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder};

use super::typed::narrowest;
use crate::Column;
pub use patch::patch;

/// A new file, in which each column has the narrowest type that holds it.
pub fn write(columns: &[(String, Column)]) -> Result<Vec<u8>> {
    let mut names = HashSet::new();
    let batch = RecordBatch::try_from_iter_with_nullable(columns.iter().map(|(name, column)| {
        // pandas and Polars refuse a file in which a name occurs twice.
        let mut name = name.clone();
        while !names.insert(name.clone()) {
            name.push('_');
        }
        (name, narrowest(column), true)
    }))?;
    let mut file = ArrowWriter::try_new(Vec::new(), batch.schema(), Some(properties().build()))?;
    file.write(&batch)?;
    Ok(file.into_inner()?)
}

fn properties() -> WriterPropertiesBuilder {
    WriterProperties::builder().set_compression(Compression::SNAPPY)
}
