//! How good a model is, and baselines to set it beside.

mod pca;
mod reconstruction;

pub use pca::Pca;
pub use reconstruction::{row_errors, squared_error};
