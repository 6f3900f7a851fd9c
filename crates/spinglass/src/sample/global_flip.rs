//! A Metropolis move that flips every bit or spin at once.
//!
//! Spin data often has two mirrored modes that no sweep would ever cross between. Without this
//! move, training would never learn how much weight each should have.

use candle_core::Tensor;

use crate::kernel::{Combine, Exchange, Kernel, assign, zeros};
use crate::model::{Gibbs, Machine};

use crate::{Key, Result};

/// Above this mean absolute magnetisation, a flip would hardly ever be accepted.
const MOST_MAGNETISATION: f32 = 0.7;

pub struct GlobalFlip {
    /// For each chain and column, the sum of its two states.
    ends: Tensor,
    /// The chains, and then their images.
    both: Tensor,
}

impl GlobalFlip {
    /// For `len` free chains, unless the move cannot help.
    pub fn new(gibbs: &Gibbs, len: usize) -> Result<Option<Self>> {
        let (base, visible) = (gibbs.base.to_vec1::<f32>()?, gibbs.machine.visible().columns());
        let (mut ends, mut magnetisation) = (Vec::new(), 0.0);
        for (unit, input) in gibbs.machine.state().each().zip(base) {
            let Some([off, on]) = unit.kind.binary_states() else { return Ok(None) };
            ends.push(off + on);
            let as_spin = input * ((on - off) / 2.0);
            magnetisation += as_spin.tanh().abs() / visible as f32;
        }
        let device = gibbs.machine.device();
        let both = zeros((2 * len, ends.len()), device)?;
        let ends = Tensor::new(ends, device)?.broadcast_left(len)?.contiguous()?;
        Ok((magnetisation < MOST_MAGNETISATION).then_some(Self { ends, both }))
    }

    /// Proposes each chain's flipped state, and accepts by the Metropolis rule.
    pub fn offer(&self, machine: &Machine, states: &Tensor, key: Key) -> Result<()> {
        let len = states.dim(0)?;
        let (own, images) = (self.both.narrow(0, 0, len)?, self.both.narrow(0, len, len)?);
        assign(&own, states)?;
        assign(&images, &self.ends)?;
        Combine { out: &images, keep: 1.0, scale: -1.0, values: states }.run()?;
        let scores = &machine.log_weights(&self.both)?;
        Exchange { states: &self.both, scores, scale: 1.0, streams: None, key }.run()?;
        assign(states, &own)
    }
}
