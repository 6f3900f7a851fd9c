//! Notes and progress as values, and a way to cancel.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use spinglass::learn::Progress;
use spinglass::progress::{Step, watch};

use crate::Cancelled;
use crate::history::CurvePoint;
use crate::wording::respell;

/// Something that a front end may show.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// What was inferred, left out or decided.
    Note(&'a str),
    /// A reason to doubt a result.
    Warning(&'a str),
    /// Some more bytes of a built-in data set have arrived.
    Download {
        /// The file's name.
        name: &'a str,
        /// The bytes so far.
        done: u64,
        /// The bytes in all.
        total: u64,
    },
    /// A stage of training starts, or is resumed partway. `share` is of the whole run's work.
    Stage {
        /// How far the stage has got.
        progress: &'a Progress,
        /// The share of the whole run's work that is done.
        share: f64,
    },
    /// A step of training is done.
    Step {
        /// How far the stage has got.
        progress: &'a Progress,
        /// The share of the whole run's work that is done.
        share: f64,
    },
    /// The model was measured, after an epoch or before the main stage's first.
    Epoch {
        /// How far the stage has got.
        progress: &'a Progress,
        /// The figures that were measured.
        point: &'a CurvePoint,
    },
    /// Sampling, annealing or enumeration has gone further.
    Work(Step),
}

/// Watches long work. It may be called from any thread, and `()` ignores everything.
pub trait Monitor: Send + Sync {
    /// Receives each event. By default it is ignored.
    fn event(&self, _event: Event) {}

    /// A column of the training table is not learned, though nobody asked for that.
    fn left_out(&self, note: &str) {
        self.event(Event::Note(note));
    }

    /// Asked often. Once it is true, the work ends with [`Cancelled`].
    fn is_cancelled(&self) -> bool {
        false
    }

    /// How notes, warnings and reports write an option such as `weight_decay`, with any value.
    fn spell(&self, option: &str, value: Option<&str>) -> String {
        value.map_or_else(|| format!("`{option}`"), |value| format!("`{option}` = {value}"))
    }
}

impl Monitor for () {}

/// A silent monitor that any of its clones can cancel.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// Asks the work that it watches to stop.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Monitor for Cancel {
    fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// For a run within a run, which says nothing but can be cancelled.
pub(crate) struct Quiet<'a>(pub &'a dyn Monitor);

impl Monitor for Quiet<'_> {
    fn is_cancelled(&self) -> bool {
        self.0.is_cancelled()
    }
}

impl dyn Monitor + '_ {
    /// A message, such as an error's, with its options in this monitor's spelling.
    pub fn respell(&self, message: &str) -> String {
        respell(message, |option, value| self.spell(option, value))
    }

    pub(crate) fn note(&self, message: impl AsRef<str>) {
        self.event(Event::Note(&self.respell(message.as_ref())));
    }

    pub(crate) fn warn(&self, message: impl AsRef<str>) {
        self.event(Event::Warning(&self.respell(message.as_ref())));
    }

    pub(crate) fn ensure_running(&self) -> Result<(), Cancelled> {
        if self.is_cancelled() { Err(Cancelled { at: None }) } else { Ok(()) }
    }

    /// Does a job whose sampling and annealing report here, and can be cancelled.
    pub(crate) fn watching<T>(&self, job: impl FnOnce() -> Result<T>) -> Result<T> {
        let watcher = |step| {
            self.event(Event::Work(step));
            Ok(self.ensure_running()?)
        };
        self.ensure_running()?;
        // The model crate wraps the reason for a stop, which hides its type.
        watch(&watcher, job).or_else(|failure| {
            self.ensure_running()?;
            Err(failure)
        })
    }
}
