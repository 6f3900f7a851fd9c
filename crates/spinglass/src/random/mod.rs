//! Explicit random streams. There is no global generator.

mod key;
mod label;
mod philox;

pub use key::Key;
pub use label::Label;
