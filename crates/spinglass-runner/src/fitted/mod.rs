//! A trained model, which takes tables and answers in their own units.

mod codes;
mod contacts;
mod couplings;
mod evaluate;
mod explain;
mod export;
mod import;
mod impute;
mod jobs;
mod mutants;
mod neighbours;
mod predict;
mod sample;

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use spinglass::Key;
use spinglass::model::Scaling;
use spinglass::rows::{Batch, Batches, Rows, are_states};

use crate::checkpoint::{Checkpoint, Metadata, Model};
use crate::dataset::{Schema, TableRows};
use crate::history::{Outcome, stopping_point};
use crate::output::{Grid, cells};
use crate::{Destination, Family, Monitor, Results, Table};
pub use evaluate::Evaluation;
pub use jobs::Job;
pub use neighbours::Neighbours;
pub use sample::Sampling;

/// A trained model with its columns, scaling and history. Clones share the parameters.
///
/// A job that its family cannot do is [refused](Self::ensure_can).
#[derive(Clone)]
pub struct Fitted {
    checkpoint: Arc<Checkpoint>,
    key: Key,
    monitor: Arc<dyn Monitor>,
}

impl From<Checkpoint> for Fitted {
    fn from(checkpoint: Checkpoint) -> Self {
        Self { checkpoint: Arc::new(checkpoint), key: Key::new(0), monitor: Arc::new(()) }
    }
}

impl fmt::Debug for Fitted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Fitted({}, hidden {:?})", self.family(), self.metadata().hidden)
    }
}

impl Fitted {
    /// Opens a model file on the CPU.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Checkpoint::load(path, &Device::Cpu).map(Self::from)
    }

    /// Opens one on any device, and tells the monitor if it is unfinished or has been altered.
    pub fn open(path: &Path, device: &Device, monitor: Arc<dyn Monitor>) -> Result<Self> {
        let checkpoint = Checkpoint::open(path, device, &*monitor)?;
        if let Some(progress) = &checkpoint.metadata.progress {
            let (path, at) = (path.display(), stopping_point(progress));
            monitor.note(format!("{path} is an unfinished run, stopped in {at}."));
        }
        Ok(Self::from(checkpoint).with_monitor(monitor))
    }

    /// From the bytes of a model file.
    pub fn from_bytes(bytes: &[u8], device: &Device) -> Result<Self> {
        Checkpoint::from_bytes(bytes, device).map(Self::from)
    }

    /// The bytes of its model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        self.checkpoint.to_bytes()
    }

    /// Writes a model file. It replaces any old one, once it is whole.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.checkpoint.save(&Destination::new(path.as_ref(), true, &[])?)
    }

    /// The same model with another seed than 0, for whatever it samples.
    #[must_use]
    pub fn with_seed(&self, seed: u64) -> Self {
        Self { key: Key::new(seed), ..self.clone() }
    }

    /// The same model with a monitor for its notes and progress, which can also cancel its work.
    #[must_use]
    pub fn with_monitor(&self, monitor: Arc<dyn Monitor>) -> Self {
        Self { monitor, ..self.clone() }
    }

    /// The kind of model that it is.
    pub fn family(&self) -> Family {
        self.metadata().kind
    }

    /// How it did beside a baseline when it was trained.
    pub fn outcome(&self) -> Option<&Outcome> {
        self.metadata().outcome.as_ref()
    }

    /// Its columns, sizes, settings and learning curves.
    pub fn metadata(&self) -> &Metadata {
        &self.checkpoint.metadata
    }

    /// The columns that it was trained on.
    pub fn schema(&self) -> &Schema {
        &self.metadata().columns
    }

    /// The parameters and scaling.
    pub fn checkpoint(&self) -> &Checkpoint {
        &self.checkpoint
    }

    fn model(&self) -> &Model {
        &self.checkpoint.model
    }

    /// A table's rows, treated as the training rows were.
    fn rows(&self, table: &Table) -> Result<Arc<TableRows>> {
        self.rows_scaled_by(table, &self.checkpoint.scaling).map(Arc::new)
    }

    fn rows_scaled_by(&self, table: &Table, scaling: &Scaling) -> Result<TableRows> {
        let dataset = self.schema().inputs_of(table, &*self.monitor)?;
        dataset.notes().iter().for_each(|line| self.monitor.note(line));
        let rows = self.schema().stream(dataset, scaling)?;
        rows.notes().iter().for_each(|line| self.monitor.note(line));
        ensure!(
            !self.family().needs_states() || are_states(&rows)?,
            "{}: found values between the two states, where {} expects bits or spins; round them first",
            table.name(),
            self.family().with_article()
        );
        Ok(rows)
    }

    /// Results whose cells `answer` gives for each batch of `rows`.
    fn by_batch<R: Rows + Send + Sync + 'static>(
        &self,
        grid: Grid,
        rows: &Arc<R>,
        answer: impl Fn(&Self, &R, &Batch) -> Result<Vec<f64>> + Send + 'static,
    ) -> Results {
        let (fitted, rows) = (self.clone(), rows.clone());
        Results::new(grid, self.monitor.clone(), move |emit| {
            let batches = Batches::in_order(&*rows)?;
            (0..batches.count()).try_for_each(|index| {
                fitted.monitor.ensure_running()?;
                emit(&answer(&fitted, &rows, &batches.get(index)?)?)
            })
        })
    }

    /// The model's columns of scaled rows, with the scaling undone.
    fn unscaled(&self, scaled: &Tensor) -> Result<Vec<f64>> {
        cells(&self.checkpoint.scaling.undo(scaled)?)
    }

    fn std_devs(&self) -> Result<Vec<f64>> {
        self.checkpoint.std_devs()
    }
}
