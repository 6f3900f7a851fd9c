//! The crate's errors.

/// The result of anything in this crate that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// The error with which an [`Observer`](crate::learn::Observer) or a
/// [watcher](crate::progress::watch) cancels a job.
pub type Stop = Box<dyn std::error::Error + Send + Sync>;

/// A failure, with a message that gives its cause.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A setting, size or shape that cannot work.
    #[error("{0}")]
    Invalid(String),
    /// The parameters are no longer finite numbers.
    #[error("{stage} reached NaN in epoch {epoch}; {cure}")]
    Diverged {
        /// The stage of training, in words.
        stage: String,
        /// Counted from 1.
        epoch: usize,
        /// What to try.
        cure: &'static str,
    },
    /// An exact answer was asked for, and would take too long.
    #[error("there are too many states to enumerate")]
    TooManyStates,
    /// An observer or a watcher cancelled the job.
    #[error(transparent)]
    Stopped(#[from] Stop),
    /// A tensor operation failed.
    #[error(transparent)]
    Tensor(#[from] candle_core::Error),
}

/// Returns [`Error::Invalid`] with the formatted message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err($crate::Error::Invalid(format!($($message)+))),
        }
    };
}
pub(crate) use require;
