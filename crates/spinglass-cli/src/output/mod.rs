//! Where results go. Every check that can fail is made before the work starts.

mod destination;
mod rows;

pub use destination::Destination;
pub use rows::RowsOut;
