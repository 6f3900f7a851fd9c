//! The training loop.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::kernel::{Replayer, Total};
use crate::model::NamedTensors;
use crate::progress::unwatched;
use crate::rows::{Batch, Batches, Rows, shuffled_visits, visits_per_epoch};
use crate::{Error, Key, Result, Stop, streams};

/// Starts the name of a state tensor that later stages keep in their own state. A resume must
/// restore it even in a stage that it skips, since those stages are built from it.
pub const KEPT: &str = "kept.";

/// A part of a run, with its own learner. Stages compare in the order in which they run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    /// Short runs that choose a setting. Each counts as one epoch of one step.
    Trials,
    /// One RBM of a stack, counted from 0.
    Pretraining(usize),
    /// A whole network, by backpropagation.
    Finetuning,
    /// The last or only stage of a probability model.
    Training,
}

impl Stage {
    /// Whether it is the one that gives the finished model.
    pub fn is_main(self) -> bool {
        matches!(self, Self::Finetuning | Self::Training)
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Pretraining(layer) => write!(out, "pretraining layer {}", layer + 1),
            Self::Trials => write!(out, "the trials"),
            Self::Finetuning => write!(out, "fine-tuning"),
            Self::Training => write!(out, "training"),
        }
    }
}

/// How long a stage is, and how it is cut up.
#[derive(Clone, Copy, Debug)]
pub struct Schedule {
    /// Which stage it is.
    pub stage: Stage,
    /// Passes over the rows.
    pub epochs: usize,
    /// Rows in a step.
    pub batch_size: usize,
}

/// How far a stage has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Progress {
    /// Which stage it is.
    pub stage: Stage,
    /// Steps taken.
    pub step: usize,
    /// Steps in an epoch.
    pub steps_per_epoch: usize,
    /// Epochs in the whole stage.
    pub epochs: usize,
}

impl Progress {
    /// Steps in the whole stage.
    pub fn steps(&self) -> usize {
        self.epochs.saturating_mul(self.steps_per_epoch)
    }

    /// Epochs finished.
    pub fn epoch(&self) -> usize {
        self.step / self.steps_per_epoch
    }

    /// Whether no epoch is under way.
    pub fn between_epochs(&self) -> bool {
        self.step.is_multiple_of(self.steps_per_epoch)
    }

    /// The error for numbers that have stopped being finite.
    pub fn diverged(&self) -> Error {
        let epoch = self.step.div_ceil(self.steps_per_epoch).max(1);
        let cure = match self.stage {
            Stage::Pretraining(_) => "try no pretraining epochs, or other layer sizes",
            _ => "try a lower learning rate or weight decay",
        };
        Error::Diverged { stage: self.stage.to_string(), epoch, cure }
    }
}

/// A model in training, with all that its next step depends on.
pub trait Learner: Send {
    /// What it learns.
    type Model;

    /// How long it trains.
    fn schedule(&self) -> Schedule;

    /// Learns from one batch. `progress` counts the steps before, and `key` is this step's own.
    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()>;

    /// The live tensors. These and the number of steps are all that a resume needs.
    fn state(&self) -> NamedTensors;

    /// A copy of the model as it stands.
    fn model(&self) -> Result<Self::Model>;

    /// Whether a GPU may replay its steps as CUDA graphs. A step must then write to tensors and read
    /// from them only through this crate's kernels, and it may be called twice for one batch.
    fn is_replayable(&self) -> bool {
        false
    }

    /// Whether the state is free of NaN and infinities. It waits for the device.
    fn is_finite(&self) -> Result<bool> {
        let sums = self.state().into_iter().map(|(_, tensor)| Total::sum(&tensor));
        Ok(sums.sum::<Result<f64>>()?.is_finite())
    }
}

/// Watches a run, and may resume or stop it. `()` does nothing.
pub trait Observer<Model>: Send {
    /// Called before a stage. To resume, overwrite the learner's state and return the steps taken.
    fn begin(
        &mut self,
        _: &Progress,
        _: &dyn Learner<Model = Model>,
    ) -> std::result::Result<usize, Stop> {
        Ok(0)
    }

    /// Called after each step. An error ends the run.
    fn stepped(
        &mut self,
        _: &Progress,
        _: &dyn Learner<Model = Model>,
    ) -> std::result::Result<(), Stop> {
        Ok(())
    }

    /// Whether the stage should end here, before its schedule does. It is asked before each epoch.
    fn has_seen_enough(&self) -> bool {
        false
    }

    /// Called if a GPU's driver cannot make a graph of a step. Training goes on, but more slowly.
    fn graph_failed(&mut self, _cause: &Error) {}
}

impl<Model> Observer<Model> for () {}

/// Takes a learner through its schedule, in a new order of the rows for each epoch.
pub fn fit<L: Learner>(
    learner: &mut L,
    rows: &dyn Rows,
    key: Key,
    observer: &mut dyn Observer<L::Model>,
) -> Result<()> {
    streams! { enum Stream { Order = 0, Steps = 1 } }
    let Schedule { stage, epochs, batch_size } = learner.schedule();
    require!(!rows.is_empty(), "there are no rows to learn from");
    require!(batch_size > 0, "a batch needs at least one row");
    let steps_per_epoch = visits_per_epoch(rows).div_ceil(batch_size);
    let mut progress = Progress { stage, step: 0, steps_per_epoch, epochs };
    let (order_key, step_key) = (key.fold(Stream::Order), key.fold(Stream::Steps));
    let train = || {
        progress.step = observer.begin(&progress, learner)?;
        let mut replayer = Replayer::new(rows.device(), learner.is_replayable());
        let mut batches: Option<Batches> = None;
        while progress.step < progress.steps() && !observer.has_seen_enough() {
            let order = shuffled_visits(rows, order_key.fold(progress.epoch()));
            let reordered = match batches.take() {
                Some(earlier) => earlier.reordered(order)?,
                None => Batches::new(rows, order, batch_size)?,
            };
            let batches = batches.insert(reordered);
            for index in progress.step % steps_per_epoch..steps_per_epoch {
                let key = step_key.fold(progress.step);
                replayer.take(|| learner.step(&batches.get(index)?, &progress, key))?;
                if let Some(cause) = replayer.failure.take() {
                    observer.graph_failed(&cause);
                }
                progress.step += 1;
                if progress.between_epochs() && !learner.is_finite()? {
                    return Err(progress.diverged());
                }
                observer.stepped(&progress, learner)?;
            }
        }
        Ok(())
    };
    // From inside the thread pool, a CPU kernel hands out its work without a sleep and a wake-up.
    // A GPU's work stays on this thread, since candle may give each thread its own stream.
    if rows.device().is_cpu() { rayon::scope(|_| unwatched(train)) } else { unwatched(train) }
}
