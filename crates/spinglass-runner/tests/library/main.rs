//! The runner, as a program uses it.

mod defaults;
mod fitted;
mod monitors;
mod support;
mod tables;
