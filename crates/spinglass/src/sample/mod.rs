//! Sampling from probability models, and imputation of missing values.

mod deep;
mod draws;
mod enumeration;
mod gibbs;
mod impute;
mod log_weights;
mod mean_field;
mod mixing;
mod mixture;
mod nade;
pub(crate) mod population;
mod posterior_chains;
mod restricted;
mod routes;
mod tempering;

pub use crate::kernel::Chains;
pub use crate::model::gibbs::Gibbs;

pub use draws::Draws;
pub(crate) use enumeration::{Enumeration, smaller_side};

pub(crate) use impute::{row_streams, side_by_side};
pub(crate) use log_weights::{log_sum_exp, to_tensor, weigh};
pub(crate) use mean_field::incomplete_rows;
pub(crate) use mixture::Mixture;
pub use mixture::Posterior;
pub(crate) use nade::Walker;
pub(crate) use population::{Annealing, Population, attribution};
pub use posterior_chains::PosteriorChains;
pub use restricted::PersistentChains;
pub(crate) use restricted::ensure_complete;
pub(crate) use routes::{Routes, pick};
pub(crate) use tempering::Ladder;
