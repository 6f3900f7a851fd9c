//! Sigmoid belief nets over any directed acyclic graph, in plain f64 loops.
//!
//! They are for small nets with units that mean something, and are the standard that the fast
//! [`LayeredNet`](crate::model::LayeredNet) is held to.
//!
//! ```
//! use spinglass::{Key, graph::BeliefNet};
//!
//! let net = BeliefNet::new(&[("rain", -2.0), ("wet", -3.0)], &[("rain", "wet", 6.0)])?;
//! let posterior = net.posterior(&net.evidence(&[("wet", true)])?, Key::new(0));
//! assert!((posterior.chance(net.unit("rain")?) - 0.731).abs() < 0.001);
//! # Ok::<(), spinglass::Error>(())
//! ```

mod ensemble;
mod inference;
mod net;

pub use ensemble::{Ensemble, FreeEnergy};
pub use net::BeliefNet;
