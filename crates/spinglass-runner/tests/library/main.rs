//! The runner, as a program uses it.

mod fitted;
mod monitors;
mod support;
mod tables;
