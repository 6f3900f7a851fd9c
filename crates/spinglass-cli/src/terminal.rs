//! Notes and progress on standard error. The bar is drawn only on a terminal, and a log gets a
//! line with the time left now and then.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};
use spinglass::learn::Progress;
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
const DOWNLOAD: &str = "downloading {msg} [{bar:30}] {percent}%";
/// Lines with the time left come at doubling intervals, between these.
const SHORTEST_SILENCE: Duration = Duration::from_secs(10);
const LONGEST_SILENCE: Duration = Duration::from_secs(600);

#[derive(Default)]
pub struct Terminal {
    bar: Mutex<Option<ProgressBar>>,
    /// The bar's age when the time left was last printed.
    last_estimate: Mutex<Duration>,
}

impl Terminal {
    /// Prints a line that stays, above any bar.
    pub fn say(&self, line: &str) {
        match &*self.slot() {
            Some(bar) => bar.suspend(|| note!("{line}")),
            None => note!("{line}"),
        }
    }

    pub fn clear(&self) {
        self.slot().take();
    }

    fn slot(&self) -> MutexGuard<'_, Option<ProgressBar>> {
        self.bar.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn bar(&self, template: &str) -> ProgressBar {
        let new = || {
            let style = ProgressStyle::with_template(template).expect("the templates are ours");
            let bar = ProgressBar::new(TICKS as u64).with_style(style.progress_chars("=> "));
            bar.with_finish(ProgressFinish::AndClear)
        };
        self.slot().get_or_insert_with(new).clone()
    }

    fn show(&self, progress: &Progress, figures: String) {
        let bar = self.bar(TRAINING);
        bar.set_prefix(format!("{} {}/{}", progress.stage, progress.epoch(), progress.epochs));
        bar.set_message(figures);
    }

    fn advance(&self, template: &str, share: f64) {
        self.bar(template).set_position((TICKS * share) as u64);
    }

    /// Prints the time left, if no bar shows it and a line is due.
    fn estimate(&self, progress: &Progress, share: f64) {
        let bar = self.bar(TRAINING);
        let mut last = self.last_estimate.lock().unwrap_or_else(PoisonError::into_inner);
        if bar.is_hidden() && bar.elapsed() >= next_estimate(*last) {
            *last = bar.elapsed();
            note!(
                "{} {}/{}: {:.0}% of the run is done, about {} left",
                progress.stage,
                progress.epoch(),
                progress.epochs,
                (100.0 * share).floor(),
                HumanDuration(bar.eta())
            );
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
            Event::Stage { progress, .. } if progress.step == 0 => {
                self.show(progress, "starting".into())
            }
            Event::Stage { progress, share } => {
                self.show(progress, "resuming".into());
                self.advance(TRAINING, share);
                // The jump to where it left off says nothing about speed.
                self.bar(TRAINING).reset_eta();
            }
            Event::Step { progress, share } => {
                self.advance(TRAINING, share);
                self.estimate(progress, share);
            }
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
