//! Sampled passes up and down a deep belief net.

use candle_core::{Device, Tensor};

use super::{Draws, row_streams};
use crate::model::DeepBeliefNet;
use crate::{Key, Label, Result, streams};

/// Sweeps that impute a row's missing values before its pass up.
const SETTLING_SWEEPS: usize = 10;

impl DeepBeliefNet {
    /// The top layer's means for each row.
    pub fn encode(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        self.stack().upward().means(&self.layers()[0].fill(known, key)?)
    }

    /// Turns draws from the top RBM into rows.
    pub fn pass_down(&self, draws: Draws, key: Key) -> Result<Draws> {
        let mut states = draws.rows.to_device(self.top().machine.device())?;
        for (n, rbm) in self.below_top().iter().enumerate().rev() {
            states = rbm.downward()?.sample(&states, key.fold(n))?;
        }
        Ok(Draws { rows: states.to_device(&Device::Cpu)?, ..draws })
    }

    /// Each RBM's visible states on a sampled pass up from the rows. A row's draws are its own.
    pub fn pass_up(&self, known: &Tensor, has_missing: bool, key: Key) -> Result<Vec<Tensor>> {
        streams! { enum Stream { Imputation = 0, Layers = 1 } }
        let streams = row_streams(known, 1)?;
        let mut states = vec![match has_missing {
            true => self.layers()[0].complete_by(
                known,
                Some(streams.clone()),
                SETTLING_SWEEPS,
                key.fold(Stream::Imputation),
            )?,
            false => known.clone(),
        }];
        for (n, rbm) in self.below_top().iter().enumerate() {
            let means = rbm.upward().means(&states[n])?;
            states.push(rbm.hidden.sample_streams(
                &means,
                key.fold(Stream::Layers.nth(n)),
                &streams.to_vec1()?,
            )?);
        }
        Ok(states)
    }
}
