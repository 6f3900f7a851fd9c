//! The binary, run as its users run it.

mod autoencoder;
mod belief_nets;
mod machines;
mod refusals;
mod resume;
mod support;
