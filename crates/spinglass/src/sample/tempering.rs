//! Parallel tempering: hot chains cross between modes, and hand their states down to cold ones.

use candle_core::Tensor;

use crate::kernel::{Chains, Exchange, Kernel, Sweeps, zeros};
use crate::model::Gibbs;
use crate::progress::{Meter, Task};
use crate::{Key, Label, Result, streams};

/// Chains in equal rungs, from β = 1 down.
pub struct Ladder {
    pub chains: Chains,
    betas: Vec<f32>,
    width: usize,
    excess: Tensor,
}

impl Ladder {
    /// Deals chains out to `rungs` evenly spaced β. With one rung they are plain chains.
    pub fn new(chains: Chains, rungs: usize, hottest: f32) -> Result<Self> {
        let (len, device) = (chains.states.dim(0)?, chains.states.device());
        let (width, gap) = (len / rungs, (1.0 - hottest) / (rungs - 1).max(1) as f32);
        let betas: Vec<f32> = (0..rungs).map(|rung| 1.0 - rung as f32 * gap).collect();
        let ladder = Tensor::from_iter((0..len).map(|chain| betas[chain / width]), device)?;
        Ok(Self {
            excess: zeros(len, device)?,
            chains: Chains { ladder: Some(ladder), ..chains },
            betas,
            width,
        })
    }

    /// A view of the states at β = 1.
    pub fn cold(&self) -> Result<Tensor> {
        Ok(self.chains.states.narrow(0, 0, self.width)?)
    }

    /// `count` sweeps, after each of which every other pair of neighbours may trade. `turn` counts
    /// the sweeps before, since the pairs take turns.
    pub fn advance(&self, gibbs: &Gibbs, turn: usize, count: usize, key: Key) -> Result<()> {
        streams! { enum Stream { Sweep = 0, Swaps = 1 } }
        if self.betas.len() == 1 {
            return gibbs.run(&self.chains, count, key);
        }
        let meter = Meter::start(Task::Sampling, count)?;
        for sweep in 0..count {
            let (chains, base, key) = (&self.chains, &gibbs.base, key.fold(sweep));
            let excess = Some(&self.excess);
            gibbs.machine.sweep(Sweeps {
                chains,
                base,
                count: 1,
                beta: 1.0,
                beta_step: 0.0,
                key: key.fold(Stream::Sweep),
                excess,
            })?;
            for rung in ((turn + sweep) % 2..self.betas.len() - 1).step_by(2) {
                let rungs = |all: &Tensor, count: usize| {
                    all.narrow(0, rung * self.width, count * self.width)
                };
                Exchange {
                    states: &rungs(&chains.states, 2)?,
                    scores: &rungs(&self.excess, 2)?,
                    scale: self.betas[rung] - self.betas[rung + 1],
                    streams: chains
                        .streams
                        .as_ref()
                        .map(|streams| rungs(streams, 1))
                        .transpose()?
                        .as_ref(),
                    key: key.fold(Stream::Swaps.nth(rung)),
                }
                .run()?;
            }
            meter.advance(1)?;
        }
        Ok(())
    }
}
