//! Work that runs without the GIL, while the calling thread passes on its notes and progress and
//! watches for Ctrl-C. No other thread ever calls into Python.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use anyhow::Result;
use pyo3::exceptions::PyRuntimeError;
use pyo3::intern;
use pyo3::prelude::*;
use spinglass::learn::Progress;
use spinglass_runner::{Event, Monitor};

use crate::errors::{keyword, raised};
use crate::pool::Pool;

const TICK: Duration = Duration::from_millis(100);

/// A `Watcher` of python/spinglass/_watcher.py.
pub type Watcher<'py> = Bound<'py, PyAny>;

/// Does `work`. If Python raises meanwhile, as on Ctrl-C, the work is cancelled and left to wind
/// down alone, since not every part of it can stop at once.
pub fn run<T: Send + 'static>(
    watcher: &Watcher,
    work: impl FnOnce(Arc<dyn Monitor>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let py = watcher.py();
    let pool = Pool::take(py, watcher.getattr(intern!(py, "threads"))?.extract()?)?;
    let (outbox, inbox) = mpsc::channel();
    let relay = Arc::new(Relay { outbox, status: Mutex::default(), is_cancelled: false.into() });
    let monitor = relay.clone();
    pool.threads.spawn(move || {
        let start = Instant::now();
        let outcome = catch_unwind(AssertUnwindSafe(|| work(monitor.clone())));
        monitor.send(Message::Done(outcome.ok(), start.elapsed()));
    });
    let outcome = relay.follow(inbox, watcher);
    let outcome = outcome.inspect_err(|_| relay.is_cancelled.store(true, Ordering::Relaxed))?;
    pool.give_back(py);
    let panicked = || PyRuntimeError::new_err("this is a bug in spinglass; please report it");
    outcome.ok_or_else(panicked)?.map_err(raised)
}

enum Message<T> {
    Note(String),
    Warning(String),
    /// There is no result after a panic.
    Done(Option<Result<T>>, Duration),
}

struct Relay<T> {
    outbox: Sender<Message<T>>,
    /// Steps come far more often than they can be shown, so only the latest is kept.
    status: Mutex<Status>,
    is_cancelled: AtomicBool,
}

#[derive(Clone, Default)]
struct Status {
    share: f64,
    activity: Option<Activity>,
    figures: String,
}

#[derive(Clone, Copy)]
enum Activity {
    Training(Progress),
    Other(&'static str),
}

impl<T: Send> Relay<T> {
    fn follow(
        &self,
        mut inbox: Receiver<Message<T>>,
        watcher: &Watcher,
    ) -> PyResult<Option<Result<T>>> {
        let py = watcher.py();
        loop {
            let inbox = &mut inbox;
            match py.detach(move || inbox.recv_timeout(TICK)) {
                Ok(Message::Note(text)) => _ = watcher.call_method1("note", (text,))?,
                Ok(Message::Warning(text)) => _ = watcher.call_method1("warn", (text,))?,
                Ok(Message::Done(outcome, time)) => {
                    watcher.call_method1(intern!(py, "finish"), (time.as_secs_f64(),))?;
                    return Ok(outcome);
                }
                Err(_) => self.show(watcher)?,
            }
            py.check_signals()?;
        }
    }

    fn show(&self, watcher: &Watcher) -> PyResult<()> {
        let Status { share, activity, figures } = self.status().clone();
        let activity = match activity {
            None => return Ok(()),
            Some(Activity::Training(at)) => format!("{} {}/{}", at.stage, at.epoch(), at.epochs),
            Some(Activity::Other(words)) => words.into(),
        };
        watcher.call_method1("advance", (share, activity, figures)).map(drop)
    }

    fn send(&self, message: Message<T>) {
        // After Ctrl-C, nobody is listening.
        _ = self.outbox.send(message);
    }

    fn status(&self) -> MutexGuard<'_, Status> {
        self.status.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn advance(&self, activity: Activity, share: f64) {
        let mut status = self.status();
        (status.activity, status.share) = (Some(activity), share);
    }
}

impl<T: Send> Monitor for Relay<T> {
    fn event(&self, event: Event) {
        match event {
            Event::Note(text) => self.send(Message::Note(text.into())),
            Event::Warning(text) => self.send(Message::Warning(text.into())),
            Event::Download { done, total, .. } => {
                self.advance(Activity::Other("downloading"), done as f64 / total.max(1) as f64)
            }
            Event::Stage { progress, share } | Event::Step { progress, share } => {
                self.advance(Activity::Training(*progress), share)
            }
            Event::Epoch { point, .. } => self.status().figures = point.headline(),
            Event::Work(step) => self
                .advance(Activity::Other(step.task.name()), step.done as f64 / step.total as f64),
            _ => {}
        }
    }

    /// Notes go to a log that few people read.
    fn left_out(&self, note: &str) {
        self.event(Event::Note(note));
        self.event(Event::Warning(note));
    }

    fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(Ordering::Relaxed)
    }

    fn spell(&self, option: &str, value: Option<&str>) -> String {
        keyword(option, value)
    }
}
