//! Convergence diagnostics: whether chains have forgotten where they started.

use candle_core::Tensor;

use crate::kernel::Chains;
use crate::model::Gibbs;
use crate::{Key, Label, Result, streams};

/// Chains started at each extreme.
const PROBES: usize = 24;
/// Standard errors by which two groups' means may differ through chance alone.
const CHANCE: f32 = 5.0;
/// Standard deviations by which they may differ beyond that, and still not matter.
const HARMLESS: f32 = 0.25;

/// Whether some column has clearly different means in two groups of states.
pub fn disagree(first: &Tensor, second: &Tensor) -> Result<bool> {
    let std_dev = Tensor::cat(&[first, second], 0)?.var(0)?.sqrt()?.to_vec1::<f32>()?;
    let gaps = (first.mean(0)? - second.mean(0)?)?.abs()?.to_vec1::<f32>()?;
    let error = (1.0 / first.dim(0)? as f32 + 1.0 / second.dim(0)? as f32).sqrt();
    Ok(gaps
        .iter()
        .zip(std_dev)
        .any(|(&gap, std_dev)| gap > std_dev * (HARMLESS + CHANCE * error).min(1.8)))
}

impl Gibbs {
    /// Whether chains from opposite extremes still disagree after `count` sweeps.
    pub(super) fn has_not_mixed(&self, count: usize, key: Key) -> Result<bool> {
        streams! { enum Stream { Start = 0, Sweeps = 1 } }
        let units = self.machine.state();
        // Inputs that make every bit, spin and category certain, and move a Gaussian a long way.
        let push =
            units.each().flat_map(|unit| (1..=unit.columns.len()).map(|place| 20.0 * place as f32));
        let push = Tensor::from_iter(push, self.machine.device())?.broadcast_left(PROBES)?;
        let extremes = units.mean(&Tensor::cat(&[&push, &push.neg()?], 0)?)?.clamp(-3f32, 3f32)?;
        let chains = Chains::free(units.sample(&extremes, key.fold(Stream::Start))?);
        let mut done = 0;
        while done < count {
            let more = done.max(16).min(count - done);
            self.run(&chains, more, key.fold(Stream::Sweeps.nth(done)))?;
            done += more;
            let halves = self.visible_part(&chains.states)?.chunk(2, 0)?;
            if !disagree(&halves[0], &halves[1])? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}
