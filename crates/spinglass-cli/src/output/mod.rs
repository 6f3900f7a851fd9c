//! Where results go. Every check that can fail is made before the work starts.

mod destination;
mod grid;
pub(crate) mod png;
mod rows;

pub use destination::Destination;
pub(crate) use grid::Grid;
pub use rows::RowsOut;
