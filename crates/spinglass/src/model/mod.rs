//! Parameters, with an energy or a forward pass.
//!
//! Learners work on copies, so a model never changes and its clones may share storage.
//!
//! As in candle-nn, `new` creates a model's tensors in a fresh `VarMap` and otherwise loads them, and
//! `Module::forward` takes any leading shape and passes gradients. The other methods take `[rows, columns]`
//! of f32. They run faster kernels, and pass no gradient unless they say so.

mod autoencoder;
mod boltzmann;
mod classifier;
mod clusters;
mod deep_belief;
mod deep_boltzmann;
mod ensemble;
pub(crate) mod gibbs;
mod layer;
mod layered;
mod machine;
mod matrix;
mod missing;
mod missingness;
mod nade;
mod network;
mod normaliser;
mod rbm;
mod regressor;
mod scaling;
mod stack;
mod variables;

pub use autoencoder::Autoencoder;
pub use boltzmann::Boltzmann;
pub(crate) use boltzmann::pair_products;
pub use classifier::Classifier;
pub use clusters::Clusters;
pub(crate) use clusters::{known_parts, membership};
pub use deep_belief::DeepBeliefNet;
pub use deep_boltzmann::DeepBoltzmann;
pub use ensemble::{Ensemble, Validation};
pub(crate) use gibbs::Gibbs;
pub use layer::Layer;
pub use layered::LayeredNet;
pub use machine::Machine;
pub(crate) use matrix::{from_matrix, to_matrix};
pub use missing::replace_missing;
pub(crate) use missing::{has_missing, uniform_means};
pub use missingness::Missingness;
pub(crate) use missingness::{Test, Tree, UNKNOWN, states_of};
pub(crate) use nade::Activities;
pub use nade::Nade;
pub use network::Network;
pub use rbm::Rbm;
pub use regressor::Regressor;
pub use scaling::Scaling;
pub use stack::Stack;
pub use variables::copy_into;
pub(crate) use variables::{IfAbsent, stored};

/// Tensors under the names that they have in a file.
pub type NamedTensors = Vec<(String, candle_core::Tensor)>;

/// The same tensors, each named `prefix.name`, unless the prefix is empty.
pub fn prefixed(prefix: &str, tensors: NamedTensors) -> NamedTensors {
    let dot = if prefix.is_empty() { "" } else { "." };
    tensors.into_iter().map(|(name, tensor)| (format!("{prefix}{dot}{name}"), tensor)).collect()
}

/// How many numbers they hold.
pub fn parameter_count(tensors: &NamedTensors) -> usize {
    tensors.iter().map(|(_, tensor)| tensor.elem_count()).sum()
}
