//! Results as a Parquet file.

use std::io::Write;

use anyhow::Result;

use super::Results;
use crate::format::delimited::{Column, Frame};
use crate::format::parquet;

/// `filled` is the table of columns that these results fill in, which comes back whole.
pub(super) fn write(results: Results, filled: Option<Frame>, out: &mut dyn Write) -> Result<()> {
    let names = results.row_names().filter(|_| filled.is_none());
    let names = names.map(|names| Column::Words(names.iter().cloned().map(Some).collect()));
    let mut columns = results.columns()?;
    columns.splice(..0, names.map(|names| ("name".to_owned(), names)));
    let bytes = match filled.as_ref().and_then(|frame| Some((frame, frame.parquet()?))) {
        Some((frame, file)) => parquet::patch(file, frame.columns(), &columns)?,
        None => parquet::write(&columns)?,
    };
    Ok(out.write_all(&bytes)?)
}
