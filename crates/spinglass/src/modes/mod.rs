//! Finds, weighs and corrects the separate modes of a Boltzmann machine, between which chains do not cross.

mod clustering;
mod correction;
mod directions;
mod separation;
mod start;
mod weighing;

pub use clustering::find_clusters;
pub(crate) use clustering::{clusters_in, sample_of};
pub use correction::correct_mode_weights;
pub(crate) use separation::{Separation, StoredSeparation};
pub use start::lean_to_clusters;
pub(crate) use weighing::Excesses;
