//! What a run records about itself.

pub mod curves;
mod outcome;
mod percentiles;
pub(crate) mod resemblance;
mod stopping;

use spinglass::learn::{Progress, Stage};

pub use curves::{CurvePoint, Measures};
pub use outcome::Outcome;
pub use percentiles::Percentiles;
pub use resemblance::StoredCheck;
pub use stopping::Tolerance;

/// How far a run got, in words.
pub fn stopping_point(progress: &Progress) -> String {
    match progress.stage {
        Stage::Trials => format!("the trials, after {} of them", progress.step),
        stage => format!("{stage}, after {} of {} epochs", progress.epoch(), progress.epochs),
    }
}
