//! The binary, run as its users run it.

mod autoencoder;
mod belief_nets;
mod blanks;
mod classifier;
mod continuing;
mod couplings;
mod dates;
mod documents;
mod explain;
mod families;
mod few_rows;
mod fixtures;
mod images;
mod machines;
mod nade;
mod one_hot;
mod people;
mod reading;
mod refusals;
mod regressor;
mod resume;
mod runner;
mod support;
mod tables;
mod values;
mod verdicts;
