//! The progress bar. It is drawn only on a terminal.

use indicatif::{ProgressBar, ProgressStyle};
use spinglass::learn::{Progress, Stage};

const TICKS: f64 = 1e9;

/// Each stage's cost in any one unit, so that the time left covers the whole run.
pub type Work = Vec<(Stage, f64)>;

pub struct Bar {
    bar: ProgressBar,
    work: Work,
}

impl Bar {
    pub fn new(work: Work) -> anyhow::Result<Self> {
        let style = ProgressStyle::with_template("{prefix} [{wide_bar}] {msg}, {eta} left")?;
        let bar = ProgressBar::new(TICKS as u64).with_style(style.progress_chars("=> "));
        Ok(Self { bar, work })
    }

    /// Jumps to where a resume starts, without counting the jump as speed.
    pub fn resume_at(&self, progress: &Progress) {
        self.advance(progress);
        self.bar.reset_eta();
    }

    pub fn advance(&self, progress: &Progress) {
        let share = |stage: Stage| match stage.cmp(&progress.stage) {
            std::cmp::Ordering::Less => 1.0,
            std::cmp::Ordering::Equal => progress.step as f64 / progress.steps().max(1) as f64,
            std::cmp::Ordering::Greater => 0.0,
        };
        let done: f64 = self.work.iter().map(|&(stage, work)| share(stage) * work).sum();
        let all: f64 = self.work.iter().map(|(_, work)| work).sum();
        self.bar.set_position((TICKS * done / all) as u64);
    }

    pub fn show(&self, progress: &Progress, figures: String) {
        self.bar.set_prefix(format!("{} {}/{}", progress.stage, progress.epoch(), progress.epochs));
        self.bar.set_message(figures);
    }

    /// Prints a line that stays, above the bar.
    pub fn say(&self, line: &str) {
        self.bar.suspend(|| note!("{line}"));
    }
}

impl Drop for Bar {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
