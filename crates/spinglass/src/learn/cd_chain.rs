//! The short Gibbs chain of contrastive divergence: up, and then k times down and up again.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::rbm_gradient::Phase;
use crate::kernel::zeros;
use crate::model::Rbm;
use crate::{Key, Precision, Result};

/// What the negative phase of CD takes its statistics from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reconstruction {
    /// The visible means, and the hidden means that they give.
    Mean,
    /// Sampled states of both layers.
    Sample,
}

/// Buffers for one batch.
pub struct CdChain {
    /// The hidden means given the rows that the chain starts from.
    pub first_hidden: Tensor,
    /// Means and states.
    hidden: [Tensor; 2],
    visible: [Tensor; 2],
}

impl CdChain {
    pub fn new(rbm: &Rbm, rows: usize) -> Result<Self> {
        let buffer = |columns| zeros((rows, columns), rbm.weight.device());
        let (hidden, visible) = rbm.weight.dims2()?;
        Ok(Self {
            first_hidden: buffer(hidden)?,
            hidden: [buffer(hidden)?, buffer(hidden)?],
            visible: [buffer(visible)?, buffer(visible)?],
        })
    }

    /// A view of the same buffers, for a batch that may be short.
    pub fn first_rows(&self, rows: usize) -> Result<Self> {
        let part = |buffer: &Tensor| buffer.narrow(0, 0, rows);
        let pair = |[means, states]: &[Tensor; 2]| Result::Ok([part(means)?, part(states)?]);
        Ok(Self {
            first_hidden: part(&self.first_hidden)?,
            hidden: pair(&self.hidden)?,
            visible: pair(&self.visible)?,
        })
    }

    /// Returns the negative phase. `first` draws the first hidden states, and each of the `steps`
    /// has keys for its visible and its hidden states.
    pub fn run(
        &self,
        rbm: &Rbm,
        start: &Tensor,
        first: Key,
        steps: &[[Key; 2]],
        reconstruction: Reconstruction,
        precision: Precision,
    ) -> Result<Phase<'_>> {
        let ([h_means, h_states], [v_means, v_states]) = (&self.hidden, &self.visible);
        let sampled = reconstruction == Reconstruction::Sample;
        let (visible, hidden) = if sampled { (v_states, h_states) } else { (v_means, h_means) };
        let (up, down) = (rbm.upward(), rbm.downward()?);
        up.write_means(start, &self.first_hidden, Some((h_states, first)), precision)?;
        for (step, &[visible_key, hidden_key]) in steps.iter().enumerate() {
            let draw = sampled.then_some((v_states, visible_key));
            down.write_means(h_states, v_means, draw, precision)?;
            let draw = (sampled || step + 1 < steps.len()).then_some((h_states, hidden_key));
            up.write_means(visible, h_means, draw, precision)?;
        }
        Ok(Phase { visible, hidden })
    }
}
