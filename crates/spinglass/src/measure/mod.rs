//! Evaluation: errors, likelihoods and moments, and baselines to compare with.

mod ais;
mod bound;
mod conditioned;
mod contacts;
mod couplings;
mod deep_boltzmann;
mod documents;
mod exact;
mod inference;
mod likelihood;
mod moments;
mod nade;
mod pca;
mod pseudo;
mod reconstruction;
mod resemblance;
mod retrieval;

pub use crate::sample::population::Annealing;
pub use ais::Estimate;
pub use bound::{deep_free_energies, likelihood_bound};
pub use contacts::couplings_without_gaps;
pub use couplings::{couplings, effective_pairs, linear_couplings, two_states_as_bits};
pub use deep_boltzmann::{dbm_free_energies, dbm_likelihood, needs_importance_sampling};
pub use documents::{LONGEST_ANNEALED, document_likelihood};
pub use inference::Inference;
pub use likelihood::{Annealed, LogLikelihood, Method, free_energies, log_likelihood};
pub(crate) use moments::raw_moments;
pub use moments::{Agreement, Moments, agreement_of_real_rows};
pub use pca::Pca;
pub use pseudo::pseudo_likelihoods;
pub use reconstruction::{mean_over, row_errors, squared_error, word_errors};
pub use resemblance::{Difference, Resemblance, Statistic};
pub use retrieval::{Index, Neighbour};
