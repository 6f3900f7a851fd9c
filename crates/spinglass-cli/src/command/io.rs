//! The flags that name a command's model, rows and output.

use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use candle_core::Device;
use clap::builder::BoolishValueParser;
use spinglass_runner::dataset::{ReadOptions, Schema};
use spinglass_runner::device::DeviceChoice;
use spinglass_runner::{Destination, Fitted, Format, Results, Table};

use crate::terminal::Terminal;

/// How a file is read.
#[derive(clap::Args)]
pub struct Reading {
    /// The words and numbers that mean a missing value, such as NA,-999. An empty cell always does [default: the model's, or NA, NaN, null, ? and the like]
    #[arg(long, value_name = "WORDS", value_delimiter = ',', allow_hyphen_values = true)]
    missing: Option<Vec<String>>,
    /// Whether a table's first row names the columns [default: inferred]
    #[arg(long, value_name = "yes|no", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    header: Option<bool>,
    /// Swap rows and columns, for a file with a column for each case
    #[arg(long)]
    transpose: bool,
    /// The encoding of text files that are not UTF-8, such as windows-1252
    #[arg(long, value_name = "LABEL")]
    encoding: Option<String>,
}

impl Reading {
    /// The rows of a flag such as `--given`, if there are any.
    pub fn table(&self, data: Option<&String>) -> Result<Option<Table>> {
        data.map(|data| Ok(Table::read(data)?.with_options(self.options()))).transpose()
    }

    fn options(&self) -> ReadOptions {
        let Self { ref missing, header, transpose, ref encoding } = *self;
        let (missing, encoding) = (missing.clone(), encoding.clone());
        ReadOptions { missing, header, transpose, encoding, ..ReadOptions::default() }
    }
}

/// How DATA is read, and the columns of it that are not inputs.
#[derive(clap::Args)]
pub struct Columns {
    /// Columns to leave out, by name or by number from 1, such as id,3-5
    #[arg(long, value_name = "COLUMNS")]
    ignore: Vec<String>,
    /// The column or file of the rows' labels, which are not an input [default: a column headed label, or the format's own]
    #[arg(long, value_name = "FILE|COLUMN")]
    labels: Option<String>,
    /// The column or file of sample weights: how many times each row counts
    #[arg(long, value_name = "FILE|COLUMN")]
    weights: Option<String>,
    #[command(flatten)]
    reading: Reading,
}

impl Columns {
    pub fn table(&self, data: &[String]) -> Result<Table> {
        self.grouped_table(data, None)
    }

    pub fn grouped_table(&self, data: &[String], group: Option<String>) -> Result<Table> {
        let Self { ignore, labels, weights, reading } = self;
        let options = ReadOptions {
            ignore: ignore.clone(),
            labels: labels.clone(),
            weights: weights.clone(),
            group,
            ..reading.options()
        };
        Ok(Table::read_all(data)?.with_options(options))
    }
}

/// A model, and rows for it.
#[derive(clap::Args)]
pub struct Inputs {
    /// A model file from `spinglass train`
    model: PathBuf,
    /// Data files or folders of images, which are stacked, a built-in name such as digits:test, or - for standard input
    #[arg(required = true)]
    data: Vec<String>,
    #[command(flatten)]
    columns: Columns,
    /// The random seed, for models that must sample to answer
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
}

impl Inputs {
    pub fn model(&self, device: DeviceChoice) -> Result<Fitted> {
        Ok(open_for_use(&self.model, device)?.with_seed(self.seed))
    }

    pub fn table(&self) -> Result<Table> {
        self.columns.table(&self.data)
    }

    pub fn reading(&self) -> &Reading {
        &self.columns.reading
    }

    pub fn model_path(&self) -> &Path {
        &self.model
    }
}

/// On the device that suits the model's size, unless the user has named one.
pub fn open_for_use(path: &Path, device: DeviceChoice) -> Result<Fitted> {
    open_model(path, &device.open_for_model(path, &Terminal::default())?)
}

pub fn open_model(path: &Path, device: &Device) -> Result<Fitted> {
    Fitted::open(path, device, Arc::new(Terminal::default()))
}

/// A file to write, which is neither the model nor any that the tables are read from.
pub fn destination<'a>(
    path: &Path,
    force: bool,
    model: &Path,
    tables: impl IntoIterator<Item = &'a Table>,
) -> Result<Destination> {
    let files = Vec::from_iter(tables.into_iter().flat_map(Table::files));
    Destination::new(
        path,
        force,
        &Vec::from_iter(files.iter().map(PathBuf::as_path).chain([model])),
    )
}

/// Where results go.
#[derive(clap::Args)]
pub struct Output {
    /// A .csv, .parquet, .npy, .png or .fasta file to write [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

impl Output {
    pub fn check<'a>(
        &self,
        model: &Path,
        tables: impl IntoIterator<Item = &'a Table>,
    ) -> Result<Sink> {
        let Some(path) = &self.out else { return Ok(Sink(None)) };
        Ok(Sink(Some((destination(path, self.force, model, tables)?, Format::of(path)?))))
    }

    /// The same, for a command that reads these files and no table.
    pub fn beside(&self, inputs: &[&Path]) -> Result<Sink> {
        let Some(path) = &self.out else { return Ok(Sink(None)) };
        Ok(Sink(Some((Destination::new(path, self.force, inputs)?, Format::of(path)?))))
    }
}

/// A file that is ready to take results, or else standard output.
pub struct Sink(Option<(Destination, Format)>);

impl Sink {
    /// Spares work whose results, rows with these columns or else numbers, could not be written.
    pub fn ensure_holds(&self, columns: Option<&Schema>) -> Result<()> {
        self.0.as_ref().map_or(Ok(()), |(_, format)| format.ensure_holds(columns))
    }

    pub fn is_array(&self) -> bool {
        matches!(self.0, Some((_, Format::Npy)))
    }

    pub fn write(&self, results: Results) -> Result<()> {
        if let Some((destination, format)) = &self.0 {
            return results.save_to(destination, *format);
        }
        let mut out = BufWriter::new(io::stdout().lock());
        results.write(Format::Csv, &mut out)?;
        Ok(out.flush()?)
    }
}
