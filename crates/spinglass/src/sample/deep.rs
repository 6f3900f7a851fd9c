//! Deep belief nets: a stack of RBMs as one generative model.

use candle_core::{Device, Tensor};

use super::{Draws, Gibbs, row_streams};
use crate::model::{Machine, NamedTensors, Rbm, Stack, prefixed};
use crate::{Error, Key, Result};

/// Sweeps that find values for a row's blanks on its way up.
const SETTLING_SWEEPS: usize = 10;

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
        let layers = self.stack.layers.iter().enumerate();
        layers.flat_map(|(n, rbm)| prefixed(&format!("layers.{n}"), rbm.tensors())).collect()
    }

    /// With every layer at the inverse temperature `beta`.
    pub fn at(&self, beta: f64) -> Result<Self> {
        Self::new(self.layers.iter().map(|layer| layer.at(beta)).collect::<Result<_>>()?)
    }

    /// The top layer's means for each row.
    pub fn encode(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        self.stack.upward().means(&self.layers[0].fill(known, key)?)
    }

    /// Turns draws from the top RBM into rows.
    pub fn pass_down(&self, draws: Draws, key: Key) -> Result<Draws> {
        let mut states = draws.rows.to_device(self.top().machine.device())?;
        for (n, rbm) in self.below_top().iter().enumerate().rev() {
            states = rbm.downward()?.sample(&states, key.fold(n as u64))?;
        }
        Ok(Draws { rows: states.to_device(&Device::Cpu)?, ..draws })
    }

    /// Each RBM's visible states on a sampled pass up from the rows. A row's draws are its own.
    pub fn pass_up(&self, known: &Tensor, has_missing: bool, key: Key) -> Result<Vec<Tensor>> {
        let streams = row_streams(known, 1)?;
        let mut states = vec![match has_missing {
            true => self.layers[0].complete_by(
                known,
                Some(streams.clone()),
                SETTLING_SWEEPS,
                key.fold(0),
            )?,
            false => known.clone(),
        }];
        for (n, rbm) in self.below_top().iter().enumerate() {
            let means = rbm.upward().means(&states[n])?;
            states.push(rbm.hidden.sample_streams(
                &means,
                key.fold(1 + n as u64),
                &streams.to_vec1()?,
            )?);
        }
        Ok(states)
    }

    pub(crate) fn below_top(&self) -> &[Rbm] {
        &self.stack.layers[..self.layers.len() - 1]
    }
}
