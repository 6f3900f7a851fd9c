//! Progress reports from sampling, annealing and enumeration, and a way to cancel them.
//!
//! Training reports to its [`Observer`](crate::learn::Observer) instead.
//!
//! ```
//! use candle_core::Device;
//! use spinglass::model::{Machine, Rbm};
//! use spinglass::sample::Gibbs;
//! use spinglass::progress::{Step, watch};
//! use spinglass::units::{Kind, Units};
//! use spinglass::{Error, Key};
//!
//! let bits = Units::new(Kind::Bernoulli, 50);
//! let rbm = Rbm::random(bits.clone(), bits, 0.1, Key::new(0), &Device::Cpu)?;
//! let model = Gibbs::uniform(Machine::Restricted(rbm))?;
//!
//! let impatient = |step: Step| if step.done < 3 { Ok(()) } else { Err("too slow".into()) };
//! let drawn = watch(&impatient, || model.sample(1000, Key::new(1)));
//! assert!(matches!(drawn, Err(Error::Stopped(_))));
//! # Ok::<(), Error>(())
//! ```

use std::cell::Cell;

use scoped_tls_hkt::scoped_thread_local;

pub use crate::error::Stop;

/// What a long loop is doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Task {
    /// Running Markov chains, to draw samples or impute missing values.
    Sampling,
    /// Annealed importance sampling.
    Annealing,
    /// Summing exactly over states.
    Enumerating,
    /// Fitting by pseudo-likelihood.
    Fitting,
}

impl Task {
    /// For a progress bar.
    pub fn name(self) -> &'static str {
        match self {
            Self::Sampling => "sampling",
            Self::Annealing => "annealing",
            Self::Enumerating => "enumerating",
            Self::Fitting => "fitting",
        }
    }
}

/// How far a loop has got. One call may run several in turn, and each counts up from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Step {
    /// What it is doing.
    pub task: Task,
    /// The work finished, in the loop's own units. The same value may be reported many times.
    pub done: usize,
    /// All of its work, which is never 0.
    pub total: usize,
}

#[derive(Clone, Copy)]
struct Watch<'a> {
    watcher: &'a (dyn Fn(Step) -> Result<(), Stop> + Sync),
    /// The position of the outermost loop that is running.
    step: &'a Cell<Option<Step>>,
}

scoped_thread_local!(static WATCH: for<'a> Option<Watch<'a>>);

/// Runs `job`, whose long loops on this thread report to `watcher`. Results are the same as without.
///
/// If the watcher returns an error, the loop ends with [`Error::Stopped`](crate::Error::Stopped).
/// It may be called thousands of times a second, so it should be cheap.
///
/// [`fit`](crate::learn::fit) is not watched, and nor is its observer unless that calls `watch` itself.
pub fn watch<T>(watcher: &(dyn Fn(Step) -> Result<(), Stop> + Sync), job: impl FnOnce() -> T) -> T {
    WATCH.set(Some(Watch { watcher, step: &Cell::new(None) }), job)
}

/// Runs `job` with no watcher.
pub(crate) fn unwatched<T>(job: impl FnOnce() -> T) -> T {
    WATCH.set(None, job)
}

pub(crate) fn is_watched() -> bool {
    with_watch(|_| ()).is_some()
}

/// Reports the current position, which is the watcher's chance to cancel.
pub(crate) fn report() -> crate::Result<()> {
    let outcome = with_watch(|watch| match watch.step.get() {
        // A watcher that samples must not be called from within itself.
        Some(step) => unwatched(|| (watch.watcher)(step)),
        None => Ok(()),
    });
    Ok(outcome.unwrap_or(Ok(()))?)
}

fn with_watch<T>(body: impl FnOnce(Watch) -> T) -> Option<T> {
    if WATCH.is_set() { WATCH.with(|watch| watch.map(body)) } else { None }
}

/// Counts the work of one loop.
///
/// A loop inside another repeats the outer one's position, so that a progress bar only moves
/// forward. A loop with just one turn leaves the counting to those inside it.
pub(crate) struct Meter {
    is_outermost: bool,
}

impl Meter {
    pub fn start(task: Task, total: usize) -> crate::Result<Self> {
        let is_outermost =
            total > 1 && with_watch(|watch| watch.step.get().is_none()) == Some(true);
        let meter = Self { is_outermost };
        meter.update(|_| Some(Step { task, done: 0, total }));
        report()?;
        Ok(meter)
    }

    /// Notes that `work` more is finished.
    pub fn advance(&self, work: usize) -> crate::Result<()> {
        self.update(|step| step.map(|step| Step { done: step.done + work, ..step }));
        report()
    }

    /// For a loop that finds out what it must do as it goes.
    pub fn switch_to(&self, task: Task) {
        self.update(|step| step.map(|step| Step { task, ..step }));
    }

    fn update(&self, change: impl FnOnce(Option<Step>) -> Option<Step>) {
        if self.is_outermost {
            with_watch(|watch| watch.step.set(change(watch.step.get())));
        }
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.update(|_| None);
    }
}

/// What `work` makes of each item, with a report after each.
pub(crate) fn track<I, T>(
    task: Task,
    items: impl IntoIterator<Item = I, IntoIter: ExactSizeIterator>,
    mut work: impl FnMut(I) -> crate::Result<T>,
) -> crate::Result<Vec<T>> {
    let items = items.into_iter();
    let meter = Meter::start(task, items.len())?;
    items.map(|item| work(item).and_then(|result| meter.advance(1).map(|()| result))).collect()
}
