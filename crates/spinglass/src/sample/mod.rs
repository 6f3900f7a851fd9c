//! Draws from probability models, and what they believe about blanks.

mod blanks;
mod deep;
mod draws;
mod enumeration;
mod explanations;
mod gibbs;
mod log_weights;
mod mirror;
mod mixing;
mod mixture;
mod routes;
mod tempering;

pub use crate::kernel::Chains;
pub(crate) use blanks::row_streams;
pub use deep::DeepBeliefNet;
pub use draws::Draws;
pub(crate) use enumeration::{Enumeration, smaller_side};
pub use explanations::Explanations;
pub use gibbs::Gibbs;
pub(crate) use log_weights::{log_sum_exp, to_tensor, weigh};
pub(crate) use mirror::Mirror;
pub(crate) use mixture::Mixture;
pub use mixture::Posterior;
pub(crate) use routes::{Routes, pick};
pub(crate) use tempering::Ladder;
