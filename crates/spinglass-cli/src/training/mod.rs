//! A training run as its user sees it: progress, measurements, checkpoints and resumes.

mod bar;
mod difference;
mod files;
mod interrupt;
mod lock;
mod run;
mod watched;

pub use bar::Work;
pub use files::{RunFiles, Start};
pub use run::{Run, Samples};
pub use watched::{Watched, error_rate, measure_machine};
