//! Explicit random streams. There is no global generator.

mod key;
mod philox;

pub use key::Key;
