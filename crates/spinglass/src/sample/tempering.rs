//! Parallel tempering: hot chains cross between modes, and hand their states down to cold ones.

use candle_core::Tensor;

use crate::kernel::{Chains, SmallRbm, Tempering, Turn, zeros};
use crate::model::{Gibbs, Machine};
use crate::progress::{Task, track};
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
    /// Every rung must have the same observed values.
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
        if self.betas.len() == 1 {
            return gibbs.run(&self.chains, count, key);
        }
        let turns = (0..count).map(|sweep| self.turn(turn + sweep, key.fold(sweep)));
        self.take(gibbs, &Vec::from_iter(turns), None)
    }

    /// The sum of the states at β = 1 after each of `count` more sweeps.
    pub fn sum_cold(&self, gibbs: &Gibbs, count: usize, key: Key) -> Result<Tensor> {
        let turns = (0..count).map(|turn| self.turn(turn, key.fold(turn).fold(0usize)));
        let sums = self.cold()?.zeros_like()?;
        self.take(gibbs, &Vec::from_iter(turns), Some(&sums))?;
        Ok(sums)
    }

    fn turn(&self, number: usize, key: Key) -> Turn {
        streams! { enum Stream { Sweep = 0, Swaps = 1 } }
        let rungs = (number % 2..self.betas.len() - 1).step_by(2);
        let trades = rungs.map(|rung| (rung, key.fold(Stream::Swaps.nth(rung)))).collect();
        Turn { sweep: key.fold(Stream::Sweep), trades }
    }

    fn take(&self, gibbs: &Gibbs, turns: &[Turn], sums: Option<&Tensor>) -> Result<()> {
        // Enough to pay for moving the chains into lanes, and few enough to report in time.
        const TURNS_IN_LANES: usize = 50;
        let (Self { chains, betas, excess, .. }, base) = (self, &gibbs.base);
        let tempering = Tempering { chains, betas, base, excess, sums };
        if let Machine::Restricted(rbm) = &gibbs.machine {
            let (biases, units) =
                ([&rbm.visible_bias, &rbm.hidden_bias], [&rbm.visible, &rbm.hidden]);
            if let Some(small) = SmallRbm::new(&rbm.weight, biases, units, base)? {
                let parts = turns.chunks(TURNS_IN_LANES);
                return track(Task::Sampling, parts, |turns| tempering.take_all(turns, &small))
                    .map(drop);
            }
        }
        track(Task::Sampling, turns, |turn| tempering.take(turn, |it| gibbs.machine.sweep(it)))
            .map(drop)
    }
}
