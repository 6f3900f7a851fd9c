//! How good a model is, and baselines to set it beside.

mod ais;
mod bound;
mod couplings;
mod exact;
mod likelihood;
mod moments;
mod pca;
mod posterior;
mod pseudo;
mod reconstruction;

pub use ais::{Annealing, Estimate};
pub use bound::{deep_free_energies, likelihood_bound};
pub use couplings::couplings;
pub use likelihood::{Annealed, LogLikelihood, Method, free_energies, log_likelihood};
pub use moments::{Agreement, Moments};
pub use pca::Pca;
pub use posterior::Explainer;
pub use pseudo::pseudo_likelihoods;
pub use reconstruction::{row_errors, squared_error};
