//! Results with a row for each input row, as CSV, `.npy` or FASTA.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use anyhow::{Result, bail, ensure};
use candle_core::{DType, Tensor};

use super::Destination;
use crate::dataset::{Alphabet, Schema};
use crate::format::{delimited, fasta, npy};
use crate::terminal::Usage;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Format {
    Csv,
    Npy,
    Fasta,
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
            _ => bail!(Usage(format!(
                "{} names no format; end --out in .csv, .npy or .fasta",
                path.display()
            ))),
        };
        Ok(Self { destination, format })
    }

    /// Refuses a format that cannot hold [`rows`](Self::rows) of `schema`, or, given none,
    /// [`numbers`](Self::numbers).
    pub fn check_suits(&self, schema: Option<&Schema>) -> Result<()> {
        ensure!(
            self.format != Format::Fasta || schema.and_then(Schema::alphabet).is_some(),
            "FASTA holds sequences, and these results are numbers; end --out in .csv or .npy"
        );
        Ok(())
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
        self.write(&Grid { header, row_names, cells, alphabet: None })
    }

    /// Writes rows in the input's units, each one-hot group as its likeliest letter or code.
    /// In `.npy` a letter is its place in the alphabet, from 0.
    pub fn rows(
        &self,
        schema: &Schema,
        row_names: Option<&[String]>,
        values: &Tensor,
    ) -> Result<()> {
        self.check_suits(Some(schema))?;
        let cells = schema.decode(flatten(values, schema.model_columns(), row_names)?);
        self.write(&Grid {
            header: &schema.header(),
            row_names,
            cells,
            alphabet: schema.alphabet(),
        })
    }

    fn write(&self, grid: &Grid) -> Result<()> {
        let fill = |out: &mut dyn Write| match self.format {
            Format::Csv => grid.write_csv(out),
            Format::Npy => npy::write(out, grid.rows().len(), grid.header.len(), &grid.cells),
            Format::Fasta => grid.write_fasta(out),
        };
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

struct Grid<'a> {
    header: &'a [String],
    row_names: Option<&'a [String]>,
    cells: Vec<f32>,
    /// Present if the cells are places in it.
    alphabet: Option<Alphabet>,
}

impl Grid<'_> {
    fn rows(&self) -> impl ExactSizeIterator<Item = &[f32]> {
        self.cells.chunks_exact(self.header.len())
    }

    fn write_csv(&self, out: &mut dyn Write) -> Result<()> {
        let mut csv = delimited::Writer::new(out);
        if self.row_names.is_some() {
            csv.text("name")?;
        }
        self.header.iter().try_for_each(|name| csv.text(name))?;
        csv.end_row()?;
        for (index, row) in self.rows().enumerate() {
            if let Some(names) = self.row_names {
                csv.text(&names[index])?;
            }
            row.iter().try_for_each(|&cell| match self.alphabet {
                Some(alphabet) => csv.text(alphabet.letter(cell)),
                None => csv.number(cell),
            })?;
            csv.end_row()?;
        }
        Ok(csv.finish()?)
    }

    fn write_fasta(&self, out: &mut dyn Write) -> Result<()> {
        let alphabet = self.alphabet.expect("check_suits lets only sequences through");
        for (index, row) in self.rows().enumerate() {
            let name = self.row_names.map_or((index + 1).to_string(), |names| names[index].clone());
            let letters: String = row.iter().map(|&state| alphabet.letter(state)).collect();
            fasta::write(out, &name, &letters)?;
        }
        Ok(())
    }
}
