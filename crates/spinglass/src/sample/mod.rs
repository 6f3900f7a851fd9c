//! Draws from Boltzmann machines, and what they believe about blanks.

mod blanks;
mod draws;
mod enumeration;
mod gibbs;
mod mirror;
mod mixing;
mod mixture;
mod routes;
mod tempering;

pub use crate::kernel::Chains;
pub(crate) use blanks::row_streams;
pub use draws::Draws;
pub(crate) use enumeration::{Enumeration, log_sum_exp, smaller_side};
pub use gibbs::Gibbs;
pub(crate) use mirror::Mirror;
pub(crate) use mixture::Mixture;
pub use mixture::Posterior;
pub(crate) use routes::{Routes, pick};
pub(crate) use tempering::Ladder;
