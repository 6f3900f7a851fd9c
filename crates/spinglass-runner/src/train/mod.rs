//! From a table and options to a fitted model.

mod advice;
mod closing;
mod difference;
mod ordinary_scores;
mod plain_rbm;
mod run;
mod start;
mod trainer;
mod trials;

use anyhow::Result;
use candle_core::Device;
use spinglass::Key;
use spinglass::rows::Rows;

use crate::checkpoint::{Checkpoint, Metadata};
use crate::family::{Options, Recipe, RunStream, TrainingData};
use crate::wording::sizes;
use crate::{Fitted, Monitor, Table, device, memory};
pub use plain_rbm::train_plain_rbm;
use trainer::{Planning, Trainer};

/// Trains a model on a table, just as the command would.
pub fn train(table: &Table, options: &Options, monitor: &dyn Monitor) -> Result<Fitted> {
    Plan::new(table, options, monitor)?.train(monitor)
}

/// A run that is ready to start: its rows are read, and every default is filled in from them. Making
/// one trains nothing.
pub struct Plan {
    trainer: Box<dyn Trainer>,
    data: TrainingData,
    metadata: Metadata,
    key: Key,
    /// Unless the user has set the epochs.
    may_stop_early: bool,
    /// How many the closing check draws.
    samples: usize,
    /// What it takes to repeat the run on a part of its rows.
    options: Options,
    earlier: Option<Checkpoint>,
    is_for_a_fold: bool,
}

/// How a run survives being stopped.
pub struct Checkpoints<'a> {
    /// What an earlier run of the same plan last saved.
    pub resume: Option<Checkpoint>,
    /// Keeps the run's state, as [`Checkpoint::save`] does. It is called on cancelling,
    /// and between epochs as often as takes about 2% of the time. The tensors are the learner's
    /// own, which the next step overwrites, so a clone does not keep them.
    pub save: &'a (dyn Fn(&Checkpoint) -> Result<()> + Sync),
}

impl Plan {
    /// Whatever can be refused without training is refused here.
    pub fn new(table: &Table, options: &Options, monitor: &dyn Monitor) -> Result<Self> {
        options.check()?;
        Self::starting_at(None, table, options, monitor)
    }

    /// A run that starts from a model's parameters and columns, as `--from` does. The model itself
    /// is left as it is.
    pub fn from_model(
        model: &Fitted,
        table: &Table,
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        options.check()?;
        let earlier = model.checkpoint();
        Self::starting_at(Some(earlier), table, &start::settled_by(earlier, options)?, monitor)
    }

    fn starting_at(
        earlier: Option<&Checkpoint>,
        table: &Table,
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let key = Key::new(options.seed).fold(RunStream::Data);
        let data = TrainingData::read(table, options, earlier, key, monitor)?;
        Self::of(data, earlier, options, monitor)
    }

    fn of(
        mut data: TrainingData,
        earlier: Option<&Checkpoint>,
        options: &Options,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let device = data.rows.device().clone();
        let key = Key::new(options.seed).fold(RunStream::Training);
        let (trainer, metadata) =
            options.family.accept(Planning { options, data: &data, key, monitor })?;

        let job = format!("training with ‹hidden {}›", sizes(&metadata.hidden));
        let bytes = trainer.memory(&data);
        memory::ensure_room(&job, bytes, "choose smaller layers or batches")?;
        match device.is_cpu() {
            true => data.keep_if_slow_to_encode()?,
            false => data.upload(device::room_for_rows(&device, &job, bytes)?, monitor)?,
        }
        let may_stop_early = options.epochs.is_none() && options.recipe != Some(Recipe::Paper);
        let samples = options.samples.unwrap_or(closing::SAMPLES);
        Ok(Self {
            trainer,
            data,
            metadata,
            key,
            may_stop_early,
            samples,
            options: options.clone(),
            earlier: earlier.cloned(),
            is_for_a_fold: false,
        })
    }

    /// The columns, sizes and settings, as the model file will keep them. Trials may yet raise an RBM's
    /// L2 penalty, and shorten its run to suit.
    pub fn metadata(&self) -> &Metadata {
        &self.metadata
    }

    /// Where it will train.
    pub fn device(&self) -> &Device {
        self.data.scaling.scale.device()
    }

    /// The first way in which a saved run, finished or not, is not this one.
    pub fn difference(&self, saved: &Metadata) -> Option<String> {
        self.trainer.difference(self, saved)
    }

    /// Carries it out.
    pub fn train(&self, monitor: &dyn Monitor) -> Result<Fitted> {
        self.run(None, monitor)
    }

    /// The same, with saves along the way. A resumed run ends with the same bits as one left alone.
    pub fn train_with(&self, checkpoints: Checkpoints, monitor: &dyn Monitor) -> Result<Fitted> {
        if let Some(difference) =
            checkpoints.resume.as_ref().and_then(|it| self.difference(&it.metadata))
        {
            anyhow::bail!("cannot resume from that checkpoint: {difference}");
        }
        self.run(Some(checkpoints), monitor)
    }

    fn run(&self, checkpoints: Option<Checkpoints>, monitor: &dyn Monitor) -> Result<Fitted> {
        self.trainer.run(self, checkpoints, monitor).map(Fitted::from)
    }
}
