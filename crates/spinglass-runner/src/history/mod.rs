//! What a run records about itself.

pub mod curves;
mod outcome;
mod percentiles;
pub(crate) mod resemblance;

use spinglass::learn::Progress;

pub use curves::{CurvePoint, Measures};
pub use outcome::Outcome;
pub use percentiles::Percentiles;
pub use resemblance::StoredCheck;

/// How far a run got, in words.
pub fn stopping_point(progress: &Progress) -> String {
    format!("{}, after {} of {} epochs", progress.stage, progress.epoch(), progress.epochs)
}
