//! Deep belief nets: a stack of RBMs as one generative model.

use super::{Gibbs, Machine, NamedTensors, Rbm, Stack, prefixed};
use crate::{Error, Result};

/// The top RBM draws a state, and the weights of those below carry it down to the data.
#[derive(Clone, Debug)]
pub struct DeepBeliefNet {
    layers: Vec<Gibbs>,
    stack: Stack,
}

impl DeepBeliefNet {
    /// From RBMs, each of which models the hidden units of the one before.
    pub fn new(layers: Vec<Gibbs>) -> Result<Self> {
        let rbm = |layer: &Gibbs| match &layer.machine {
            Machine::Restricted(rbm) => Some(rbm.clone()),
            Machine::General(_) => None,
        };
        let rbms: Option<Vec<Rbm>> = layers.iter().map(rbm).collect();
        let rbms = rbms.filter(|rbms| {
            !rbms.is_empty() && rbms.windows(2).all(|pair| pair[0].hidden == pair[1].visible)
        });
        let rbms = rbms.ok_or_else(|| {
            Error::Invalid("a deep belief net is RBMs that fit on one another".into())
        })?;
        Ok(Self { layers, stack: Stack { layers: rbms } })
    }

    /// From the data upward. There is at least one.
    pub fn layers(&self) -> &[Gibbs] {
        &self.layers
    }

    /// The same RBMs, for passes up and down.
    pub fn stack(&self) -> &Stack {
        &self.stack
    }

    /// The RBM that is sampled.
    pub fn top(&self) -> &Gibbs {
        &self.layers[self.layers.len() - 1]
    }

    /// Each RBM's parameters, under `layers.N`.
    pub fn tensors(&self) -> NamedTensors {
        let layers = self.layers.iter().enumerate();
        layers.flat_map(|(n, rbm)| prefixed(&format!("layers.{n}"), rbm.tensors())).collect()
    }

    /// With every layer at the inverse temperature `beta`.
    pub fn at(&self, beta: f64) -> Result<Self> {
        Self::new(self.layers.iter().map(|layer| layer.at(beta)).collect::<Result<_>>()?)
    }

    pub(crate) fn below_top(&self) -> &[Rbm] {
        &self.stack.layers[..self.layers.len() - 1]
    }
}
