//! Results, and the forms that they are written in.

mod format;
mod grid;
mod parquet;
pub(crate) mod png;
mod results;

pub use format::Format;
pub(crate) use grid::{Emit, Grid};
pub use results::Results;
pub(crate) use results::cells;
