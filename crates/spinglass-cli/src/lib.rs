//! The `spinglass` command: flags, a progress bar, signals and a run's files, over `spinglass-runner`.
//!
//! It is a library so that the Python package can install it too.

#[macro_use]
mod terminal;

mod command;
mod interrupt;

pub use command::{environment, run};
