//! The binary, run as its users run it.

mod autoencoder;
mod belief_nets;
mod classifier;
mod continuing;
mod couplings;
mod documents;
mod explain;
mod fixtures;
mod images;
mod machines;
mod nade;
mod one_hot;
mod reading;
mod refusals;
mod regressor;
mod resume;
mod runner;
mod support;
mod tables;
mod values;
mod verdicts;
