//! Where results go. Every check that can fail is made before the work starts.

mod grid;
pub(crate) mod png;
mod rows;

pub(crate) use grid::Grid;
pub use rows::RowsOut;
