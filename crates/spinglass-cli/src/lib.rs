//! The `spinglass` command, and the data sets and model files behind it.
//!
//! A Rust program reads rows through [`dataset`], opens a [`checkpoint::Checkpoint`], and hands
//! both to the `spinglass` crate.

// Each module uses only those above it.
#[macro_use]
mod terminal;

mod memory;

mod destination;

mod format;

pub mod dataset;

pub mod output;

pub mod checkpoint;

mod device;

mod training;

mod onnx;

mod report;

pub mod command;

pub use destination::Destination;
