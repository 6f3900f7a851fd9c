//! The binary, run as its users run it.

mod autoencoder;
mod machines;
mod refusals;
mod resume;
mod support;
