//! A file or standard output, in the format that its name asks for.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use candle_core::{DType, Tensor};

use super::Grid;
use super::grid::Emit;
use crate::Destination;
use crate::dataset::Schema;
use crate::terminal::Usage;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Csv,
    Npy,
    Fasta,
    Png,
    /// Only for a table that is written back as it was saved.
    OtherText,
}

/// A file, or standard output, that is ready to take rows.
#[derive(Debug)]
pub struct RowsOut {
    destination: Option<Destination>,
    format: Format,
}

impl RowsOut {
    /// The extension of `out` picks the format. With no path, rows go to standard output as CSV.
    pub fn new(out: Option<&Path>, force: bool, inputs: &[&Path]) -> Result<Self> {
        let Some(path) = out else { return Ok(Self { destination: None, format: Format::Csv }) };
        let destination = Some(Destination::new(path, force, inputs)?);
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => Format::Csv,
            Some("npy") => Format::Npy,
            Some("fasta" | "fa") => Format::Fasta,
            Some("png") => Format::Png,
            Some("tsv" | "txt" | "dat" | "data") => Format::OtherText,
            _ => bail!(Usage(format!(
                "{} names no format; end --out in .csv, .npy, .png or .fasta",
                path.display()
            ))),
        };
        Ok(Self { destination, format })
    }

    /// Refuses a format that cannot hold [`rows`](Self::rows) of `schema`, or, given none,
    /// [`numbers`](Self::numbers).
    pub fn check_suits(&self, schema: Option<&Schema>) -> Result<()> {
        let reason = match self.format {
            Format::Fasta if schema.and_then(Schema::alphabet).is_none() => {
                "FASTA holds sequences, and these results are numbers"
            }
            Format::Png if schema.and_then(Schema::picture).is_none() => {
                "PNG holds images, and these results are not images"
            }
            Format::OtherText => "only fill writes a table in its own form",
            _ => return Ok(()),
        };
        bail!(Usage(format!("{reason}; end --out in .csv or .npy")))
    }

    pub(crate) fn takes_text(&self) -> bool {
        matches!(self.format, Format::Csv | Format::OtherText)
    }

    /// Writes codes, scores or probabilities, of shape [rows, `header.len()`] or just \[rows\].
    pub fn numbers(
        &self,
        header: &[String],
        row_names: Option<&[String]>,
        values: &Tensor,
    ) -> Result<()> {
        self.check_suits(None)?;
        let cells = flatten(values, header.len(), row_names)?;
        self.stream(&Grid::of_numbers(header.to_vec(), values.dim(0)?, row_names), |emit| {
            emit(&cells)
        })
    }

    /// Writes rows in the input's units, each one-hot group as its likeliest word, letter or code.
    /// In `.npy` a word or a letter is its place, from 0.
    pub fn rows(
        &self,
        schema: &Schema,
        row_names: Option<&[String]>,
        values: &Tensor,
    ) -> Result<()> {
        self.check_suits(Some(schema))?;
        let cells = schema.decode(flatten(values, schema.model_columns(), row_names)?);
        self.stream(&Grid::of_inputs(schema, values.dim(0)?, row_names), |emit| emit(&cells))
    }

    /// Writes what `produce` emits, a few rows at a time.
    pub(crate) fn stream(
        &self,
        grid: &Grid,
        produce: impl FnOnce(Emit) -> Result<()>,
    ) -> Result<()> {
        self.write(|out| match self.format {
            Format::Csv | Format::OtherText => grid.write_csv(out, produce),
            Format::Npy => grid.write_npy(out, produce),
            Format::Fasta => grid.write_fasta(out, produce),
            Format::Png => grid.write_png(out, produce),
        })
    }

    pub(crate) fn write(&self, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
        if let Some(destination) = &self.destination {
            return destination.write(fill);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        fill(&mut out)?;
        Ok(out.flush()?)
    }
}

fn flatten(values: &Tensor, columns: usize, row_names: Option<&[String]>) -> Result<Vec<f32>> {
    let rows = row_names.map_or(values.dim(0)?, <[String]>::len);
    ensure!(
        columns > 0 && values.dim(0)? == rows && values.elem_count() == rows * columns,
        "expected {rows} rows of {columns} results, but got the shape {:?}",
        values.dims()
    );
    Ok(values.to_dtype(DType::F32)?.flatten_all()?.to_vec1()?)
}
