//! The errors that a front end tells apart, by `error.is::<Usage>()` or `downcast_ref`.

use spinglass::learn::Progress;

use crate::history::stopping_point;

/// A request that makes no sense, as against one that failed.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// The monitor asked for the work to stop.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("interrupted{}", .at.map_or(String::new(), |at| format!(" in {}", stopping_point(&at))))]
pub struct Cancelled {
    /// How far training had got, if that was the work.
    pub at: Option<Progress>,
}
