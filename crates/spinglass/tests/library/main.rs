//! The library, held to enumeration, planted models and stock candle operations.

mod brute_force;
mod likelihoods;
mod machine_training;
mod networks;
mod pca;
mod sampling;
mod support;
mod training;
