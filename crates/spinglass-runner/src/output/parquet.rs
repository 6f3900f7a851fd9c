//! Results as a Parquet file.

use std::io::Write;

use anyhow::Result;
use spinglass_data::write::parquet;
use spinglass_data::{Column, Origin};

use super::Results;
use crate::dataset::TableRows;

/// `filled` are the rows that these results fill in. A single table of them comes back whole.
pub(super) fn write(
    results: Results,
    filled: Option<&TableRows>,
    out: &mut dyn Write,
) -> Result<()> {
    let bytes = match filled.and_then(|rows| Some((rows, rows.origin()?))) {
        Some((_, Origin::Frame(frame))) => match frame.parquet() {
            Some(file) => parquet::patch(file, &results.changes()?)?,
            None => parquet::write(&results.columns()?)?,
        },
        Some((rows, file @ Origin::Text(_))) => {
            parquet::write(&rows.whole_table(file, results.columns()?)?)?
        }
        None => parquet::write(&with_row_names(results)?)?,
    };
    Ok(out.write_all(&bytes)?)
}

fn with_row_names(results: Results) -> Result<Vec<(String, Column)>> {
    let words = |names: &[String]| Column::Words(names.iter().cloned().map(Some).collect());
    let names = results.row_names().map(|names| (results.names_heading().to_owned(), words(names)));
    Ok(names.into_iter().chain(results.columns()?).collect())
}
