//! An RBM trained on numbers just as they are, with no scaling, held-out rows or model file.

use std::ops::Range;

use anyhow::{Result, ensure};
use spinglass::learn::{
    Learner, Observer, Persistence, Persistent, PlainRbm, Progress, Schedule, fit,
};
use spinglass::model::NamedTensors;
use spinglass::rows::{Batch, Rows};
use spinglass::{Key, Stop};

use crate::dataset::{SchemaOptions, Verbatim};
use crate::{Event, Monitor, Table, memory};

/// Takes an RBM through some of the settings' `epochs`. Cutting a run into several calls with one
/// seed changes no bit.
pub fn train_plain_rbm(
    table: &Table,
    start: &PlainRbm,
    settings: Persistence,
    epochs: Range<usize>,
    seed: u64,
    monitor: &dyn Monitor,
) -> Result<PlainRbm> {
    let rows = Verbatim::new(table.dataset(&SchemaOptions::default(), monitor)?);
    let ((visible, hidden), found) = (start.weight.dims2()?, rows.units().columns());
    ensure!(found == visible, "the rows have {found} columns, and the weights {visible}");
    let batch_size = settings.batch_size.min(rows.len());
    let states = (start.chains.dim(0)? + batch_size) as f64 * (visible + hidden) as f64;
    let bytes = 4.0 * (3.0 * start.weight.elem_count() as f64 + 6.0 * states);
    memory::ensure_room("training", bytes, "choose fewer hidden units or smaller batches")?;

    let learner = Persistent::new(start, Persistence { batch_size, ..settings })?;
    let mut learner = Until { learner, epochs: epochs.end };
    let mut observer = Relay { first_epoch: epochs.start, monitor };
    let outcome = fit(&mut learner, &rows, Key::new(seed), &mut observer);
    monitor.ensure_running()?;
    outcome?;
    Ok(learner.model()?)
}

/// A learner that stops before its own schedule ends.
struct Until {
    learner: Persistent,
    epochs: usize,
}

impl Learner for Until {
    type Model = PlainRbm;

    fn schedule(&self) -> Schedule {
        Schedule { epochs: self.epochs, ..self.learner.schedule() }
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> spinglass::Result<()> {
        self.learner.step(batch, progress, key)
    }

    fn state(&self) -> NamedTensors {
        self.learner.state()
    }

    fn model(&self) -> spinglass::Result<PlainRbm> {
        self.learner.model()
    }
}

struct Relay<'a> {
    first_epoch: usize,
    monitor: &'a dyn Monitor,
}

type Live<'a> = &'a dyn Learner<Model = PlainRbm>;

impl Observer<PlainRbm> for Relay<'_> {
    fn begin(&mut self, start: &Progress, _: Live) -> Result<usize, Stop> {
        Ok(self.first_epoch * start.steps_per_epoch)
    }

    fn stepped(&mut self, progress: &Progress, _: Live) -> Result<(), Stop> {
        let share = progress.step as f64 / progress.steps() as f64;
        self.monitor.event(Event::Step { progress, share });
        Ok(self.monitor.ensure_running()?)
    }
}
