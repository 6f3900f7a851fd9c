//! Notes and progress on standard error. The bar is drawn only on a terminal, and a log gets a
//! line with the time left now and then.

use std::fmt::Display;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use spinglass::learn::Progress;
use spinglass::progress::Step;
use spinglass_runner::{Event, Monitor};

/// A line on standard error. Unlike `eprintln!`, it survives a closed pipe.
macro_rules! note {
    ($($line:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($line)*);
    }};
}

/// A line of results on standard output, which returns an error where `println!` would panic.
macro_rules! report {
    ($($line:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($line)*)
    }};
}

const TICKS: f64 = 1e9;
const TRAINING: &str = "{prefix} [{wide_bar}] {msg}, {eta} left";
const WORK: &str = "{prefix} [{wide_bar}] {eta} left";
const DOWNLOAD: &str = "downloading {msg} [{bar:30}] {percent}%";
/// Shorter sampling or annealing gets no bar.
const NOTICEABLE: Duration = Duration::from_secs(1);
/// Lines with the time left come at doubling intervals, between these.
const SHORTEST_SILENCE: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Terminal {
    bar: Mutex<Option<Bar>>,
}

struct Bar {
    drawing: ProgressBar,
    template: &'static str,
    /// Its age when the time left was last printed.
    last_estimate: Duration,
}

impl Terminal {
    /// Prints a line that stays, above any bar.
    pub fn say(&self, line: &str) {
        match &*self.slot() {
            Some(bar) => bar.drawing.suspend(|| note!("{line}")),
            None => note!("{line}"),
        }
    }

    pub fn clear(&self) {
        self.slot().take();
    }

    fn slot(&self) -> MutexGuard<'_, Option<Bar>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bar(&self, template: &'static str) -> ProgressBar {
        let new = || {
            let style = ProgressStyle::with_template(template).expect("the templates are ours");
            let bar = ProgressBar::new(TICKS as u64).with_style(style.progress_chars("=> "));
            let drawing = bar.with_finish(ProgressFinish::AndClear);
            Bar { drawing, template, last_estimate: Duration::ZERO }
        };
        let mut slot = self.slot();
        slot.take_if(|bar| bar.template != template);
        slot.get_or_insert_with(new).drawing.clone()
    }

    fn show(&self, progress: &Progress, figures: String) {
        let bar = self.bar(TRAINING);
        bar.set_prefix(format!("{} {}/{}", progress.stage, progress.epoch(), progress.epochs));
        bar.set_message(figures);
    }

    fn advance(&self, template: &'static str, share: f64) {
        self.bar(template).set_position((TICKS * share) as u64);
    }

    fn show_work(&self, Step { task, done, total }: Step) {
        let (bar, share) = (self.bar(WORK), done as f64 / total as f64);
        if done > 0 && bar.elapsed() >= NOTICEABLE {
            bar.set_prefix(task.name());
            self.advance(WORK, share);
            self.estimate(task.name(), share, "step");
        }
    }

    /// Prints the time left, if no bar shows it and a line is due.
    fn estimate(&self, activity: impl Display, share: f64, whole: &str) {
        let Some(Bar { drawing, last_estimate, .. }) = &mut *self.slot() else { return };
        if drawing.is_hidden() && drawing.elapsed() >= next_estimate(*last_estimate) {
            *last_estimate = drawing.elapsed();
            let (percent, left) = ((100.0 * share).floor(), HumanDuration(drawing.eta()));
            note!("{activity}: {percent}% of the {whole} is done, about {left} left");
        }
    }
}

fn next_estimate(last: Duration) -> Duration {
    last + last.clamp(SHORTEST_SILENCE, LONGEST_SILENCE)
}

impl Monitor for Terminal {
    fn event(&self, event: Event) {
        match event {
            Event::Note(line) => self.say(line),
            Event::Warning(line) => self.say(&format!("warning: {line}")),
            Event::Download { done, total, .. } if done >= total => self.clear(),
            Event::Download { name, done, total } => {
                self.bar(DOWNLOAD).set_message(name.to_owned());
                self.advance(DOWNLOAD, done as f64 / total as f64);
            }
            Event::Stage { progress, share } => {
                self.show(
                    progress,
                    if progress.step == 0 { "starting" } else { "resuming" }.into(),
                );
                self.advance(TRAINING, share);
                // The jump to where it stands says nothing about speed.
                self.bar(TRAINING).reset_eta();
            }
            Event::Step { progress, share } => {
                self.advance(TRAINING, share);
                let Progress { stage, epochs, .. } = progress;
                self.estimate(format_args!("{stage} {}/{epochs}", progress.epoch()), share, "run");
            }
            Event::Work(step) if step.done >= step.total => self.clear(),
            Event::Work(step) => self.show_work(step),
            Event::Epoch { progress, point } => {
                self.show(progress, point.headline());
                if progress.step == progress.steps() && progress.step > 0 {
                    self.say(&format!(
                        "{:>7.1} s  {}: {}",
                        point.seconds,
                        point.stage,
                        point.headline()
                    ));
                }
            }
            _ => {}
        }
    }

    fn spell(&self, option: &str, value: Option<&str>) -> String {
        flag(option, value)
    }
}

/// An option of the runner as it is typed here.
pub fn flag(option: &str, value: Option<&str>) -> String {
    let joined = |value: &str| format!("{}{value}", if value.starts_with('-') { '=' } else { ' ' });
    let value = value.map_or(String::new(), joined);
    format!("--{}{value}", option.replace('_', "-"))
}
