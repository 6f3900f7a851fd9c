//! The short Gibbs chain of contrastive divergence: up, and then k times down and up again.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::rbm_gradient::Phase;
use crate::kernel::{Rounding, zeros};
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

/// Buffers for one batch. In each of a [`Phase`]'s two, the negative phase follows the positive one, so
/// that one product can make the whole gradient.
pub struct CdChain {
    rows: usize,
    visible: Tensor,
    hidden: Tensor,
    /// Whichever of the means and the states the negative phase is not made of.
    spare_visible: Tensor,
    spare_hidden: Tensor,
}

impl CdChain {
    pub fn new(rbm: &Rbm, rows: usize) -> Result<Self> {
        let buffer = |rows, columns| zeros((rows, columns), rbm.weight.device());
        let (hidden, visible) = rbm.weight.dims2()?;
        Ok(Self {
            rows,
            visible: buffer(2 * rows, visible)?,
            hidden: buffer(2 * rows, hidden)?,
            spare_visible: buffer(rows, visible)?,
            spare_hidden: buffer(rows, hidden)?,
        })
    }

    /// A view of the same buffers, for a batch that may be short.
    pub fn first_rows(&self, rows: usize) -> Result<Self> {
        Ok(Self {
            rows,
            visible: self.visible.narrow(0, 0, 2 * rows)?,
            hidden: self.hidden.narrow(0, 0, 2 * rows)?,
            spare_visible: self.spare_visible.narrow(0, 0, rows)?,
            spare_hidden: self.spare_hidden.narrow(0, 0, rows)?,
        })
    }

    /// The rows of both phases. A run leaves the positive phase's visible ones to its caller.
    pub fn both_phases(&self) -> Phase<'_> {
        Phase { visible: &self.visible, hidden: &self.hidden }
    }

    /// Returns the negative phase's visible and hidden values. `first` draws the first hidden states,
    /// and each of the `steps` has keys for its visible and its hidden states.
    pub fn run(
        &self,
        rbm: &Rbm,
        start: &Tensor,
        first: Key,
        steps: &[[Key; 2]],
        reconstruction: Reconstruction,
        arithmetic: (Precision, Rounding),
    ) -> Result<[Tensor; 2]> {
        let negative = |both: &Tensor| both.narrow(0, self.rows, self.rows);
        let (visible, hidden) = (negative(&self.visible)?, negative(&self.hidden)?);
        let sampled = reconstruction == Reconstruction::Sample;
        let (kept, spare) = ([&visible, &hidden], [&self.spare_visible, &self.spare_hidden]);
        let ([v_means, h_means], [v_states, h_states]) =
            if sampled { (spare, kept) } else { (kept, spare) };
        let (up, down) = (rbm.upward(), rbm.downward()?);
        // A kernel's two outputs cannot share storage, as the two phases do.
        let mut drawn = &self.spare_hidden;
        up.write_means(
            start,
            &self.hidden.narrow(0, 0, self.rows)?,
            Some((drawn, first)),
            arithmetic,
        )?;
        for (step, &[visible_key, hidden_key]) in steps.iter().enumerate() {
            let draw = sampled.then_some((v_states, visible_key));
            down.write_means(drawn, v_means, draw, arithmetic)?;
            let draw = (sampled || step + 1 < steps.len()).then_some((h_states, hidden_key));
            up.write_means(&visible, h_means, draw, arithmetic)?;
            drawn = h_states;
        }
        Ok([visible, hidden])
    }
}
