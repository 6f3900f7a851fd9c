//! What the commands that put rows through a model share.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use spinglass::Key;
use spinglass::rows::{Batch, Batches, Rows, are_states};

use super::Usage;
use crate::checkpoint::{Checkpoint, Metadata, ModelKind, stopping_point};
use crate::dataset::{ReadOptions, TableRows, source_path};
use crate::output::RowsOut;

/// A model, and rows for it.
#[derive(clap::Args)]
pub struct Inputs {
    /// A file from `spinglass train`
    pub model: PathBuf,
    /// Files or folders of images, which are stacked, or a built-in name such as digits:test
    #[arg(required = true)]
    pub data: Vec<String>,
    #[command(flatten)]
    pub columns: ReadOptions,
    /// For models that must sample to answer
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

/// Where rows go.
#[derive(clap::Args)]
pub struct Output {
    /// A .csv, .npy, .png or .fasta file [default: CSV on standard output]
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    pub inputs: Inputs,
    #[command(flatten)]
    pub output: Output,
}

impl Inputs {
    pub fn read(&self, checkpoint: &Checkpoint) -> Result<TableRows> {
        read_rows(&self.data, &self.columns, checkpoint)
    }

    pub fn key(&self) -> Key {
        Key::new(self.seed)
    }

    /// Every file that is read.
    pub fn files(&self) -> Vec<PathBuf> {
        [input_files(&self.data, &self.columns), vec![self.model.clone()]].concat()
    }
}

pub fn read_rows(
    sources: &[String],
    columns: &ReadOptions,
    checkpoint: &Checkpoint,
) -> Result<TableRows> {
    let Metadata { kind, columns: schema, .. } = &checkpoint.metadata;
    let table = schema.read(sources, columns)?;
    table.notes().iter().for_each(|line| note!("{line}"));
    let rows = schema.stream(table, &checkpoint.scaling)?;
    rows.notes().iter().for_each(|line| note!("{line}"));
    ensure!(
        *kind != ModelKind::BeliefNet || are_states(&rows)?,
        "{}: found values between the two states, where a belief-net expects bits or spins; round them first",
        sources.join(", ")
    );
    Ok(rows)
}

/// Shows `visit` every row once, in order and in batches.
pub fn each_batch(rows: &dyn Rows, mut visit: impl FnMut(&Batch) -> Result<()>) -> Result<()> {
    let batches = Batches::in_order(rows)?;
    (0..batches.count()).try_for_each(|index| visit(&batches.get(index)?))
}

/// A tensor's values, row by row.
pub fn cells(values: &Tensor) -> Result<Vec<f32>> {
    Ok(values.flatten_all()?.to_vec1()?)
}

/// The usage error for a job that this kind of model cannot do, and `other` can.
pub fn lacks(checkpoint: &Checkpoint, job: &str, other: &str) -> anyhow::Error {
    Usage(format!("{} has no {job}; train {other}", checkpoint.metadata.kind.with_article())).into()
}

impl Flags {
    /// Checks the output, and then opens the model.
    pub fn open(&self, device: &Device) -> Result<(RowsOut, Checkpoint)> {
        Ok((self.output.check(&self.inputs.files())?, open_model(&self.inputs.model, device)?))
    }
}

impl Output {
    pub fn check(&self, inputs: &[PathBuf]) -> Result<RowsOut> {
        let inputs: Vec<&Path> = inputs.iter().map(PathBuf::as_path).collect();
        RowsOut::new(self.out.as_deref(), self.force, &inputs)
    }
}

/// Every file that a command reads rows, labels or weights from.
pub fn input_files(data: &[String], columns: &ReadOptions) -> Vec<PathBuf> {
    let sources = data.iter().chain(&columns.labels).chain(&columns.weights);
    sources.filter_map(|source| source_path(source)).collect()
}

/// Opens a model, and says so if it is unfinished.
pub fn open_model(path: &Path, device: &Device) -> Result<Checkpoint> {
    let checkpoint = Checkpoint::load(path, device)?;
    if let Some(progress) = &checkpoint.metadata.progress {
        note!("{} is an unfinished run, stopped in {}.", path.display(), stopping_point(progress));
    }
    Ok(checkpoint)
}
