//! The library, held to enumeration, planted models and stock candle operations.

mod belief_graphs;
mod belief_layers;
mod brute_force;
mod candle_loops;
mod deep_belief;
mod deep_boltzmann;
mod documents;
mod ensembles;
mod likelihoods;
mod machine_training;
mod modes;
mod nade;
mod networks;
mod pca;
mod progress;
mod pseudo_likelihood;
mod resemblance;
mod sampling;
mod support;
mod training;
