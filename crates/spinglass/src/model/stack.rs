//! RBMs on top of one another.

use super::{Autoencoder, Layer, Network, Rbm};
use crate::Result;

/// Each RBM models the hidden units of the one below.
#[derive(Clone, Debug)]
pub struct Stack {
    /// From the data upward.
    pub layers: Vec<Rbm>,
}

impl Stack {
    /// The lowest `depth` RBMs.
    #[must_use]
    pub fn lowest(&self, depth: usize) -> Self {
        Self { layers: self.layers.iter().take(depth).cloned().collect() }
    }

    /// The pass from the data to the top layer's means.
    pub fn upward(&self) -> Network {
        Network { layers: self.layers.iter().map(Rbm::upward).collect() }
    }

    /// The pass from the top layer back to the data's means.
    pub fn downward(&self) -> Result<Network> {
        Ok(Network { layers: self.layers.iter().rev().map(Rbm::downward).collect::<Result<_>>()? })
    }

    /// The passes up and down as an autoencoder, whose halves are copies that share nothing.
    pub fn unroll(&self) -> Result<Autoencoder> {
        let copy = |pass: Network| -> Result<Network> {
            Ok(Network { layers: pass.layers.iter().map(Layer::copy).collect::<Result<_>>()? })
        };
        Ok(Autoencoder { encoder: copy(self.upward())?, decoder: copy(self.downward()?)? })
    }
}
