//! The binary, run as its users run it.

mod autoencoder;
mod belief_nets;
mod classifier;
mod documents;
mod fixtures;
mod images;
mod machines;
mod reading;
mod refusals;
mod resume;
mod runner;
mod support;
mod tables;
mod values;
