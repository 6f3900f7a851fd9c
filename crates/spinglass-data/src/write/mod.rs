//! Results, and a table with its blanks filled.

mod changes;
pub mod csv;
#[cfg(feature = "parquet")]
pub mod parquet;
mod patch;
#[cfg(feature = "parquet")]
mod typed;

#[cfg(not(feature = "parquet"))]
pub use crate::left_out::parquet;
pub use changes::{Change, Changes, Filling};
pub use patch::Patcher;
