//! RBMs on top of one another.

use super::{Autoencoder, Network, Rbm};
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

    /// The passes up and down as an autoencoder, whose halves are copies that share nothing.
    pub fn unroll(&self) -> Result<Autoencoder> {
        let encoder = self.layers.iter().map(|rbm| rbm.upward().copy());
        let decoder = self.layers.iter().rev().map(|rbm| rbm.downward()?.copy());
        Ok(Autoencoder {
            encoder: Network { layers: encoder.collect::<Result<_>>()? },
            decoder: Network { layers: decoder.collect::<Result<_>>()? },
        })
    }
}
