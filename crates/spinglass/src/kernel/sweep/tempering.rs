//! Turns of parallel tempering: a sweep of every rung, and then trades between some of them.

use candle_core::Tensor;
use fearless_simd::{Level, dispatch, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::lanes::{Lanes, Settings, Workspace, to_lanes, to_rows};
use super::{Chains, SmallRbm, Sweeps, half_keys};
use crate::kernel::product::{Line, PANEL};
use crate::kernel::{Combine, Exchange, Kernel, host};
use crate::{Key, Result};

pub struct Turn {
    pub sweep: Key,
    /// The rungs that may then trade with the next.
    pub trades: Vec<(usize, Key)>,
}

pub struct Tempering<'a> {
    /// In equal rungs, each with the same observed values.
    pub chains: &'a Chains,
    /// Of the rungs.
    pub betas: &'a [f32],
    /// As in [`Sweeps`].
    pub base: &'a Tensor,
    /// `[chains]`: working space.
    pub excess: &'a Tensor,
    /// Has the first rung's states added to it after each turn.
    pub sums: Option<&'a Tensor>,
}

/// A vector of chains from each rung.
struct Slice<'a> {
    states: Vec<&'a mut [f32]>,
    sums: Option<&'a mut [f32]>,
}

impl Tempering<'_> {
    fn width(&self) -> usize {
        self.excess.elem_count() / self.betas.len()
    }

    fn gap(&self, rung: usize) -> f32 {
        self.betas[rung] - self.betas[rung + 1]
    }

    /// The definition of a turn, for any machine on any device.
    pub fn take(&self, turn: &Turn, sweep: impl Fn(Sweeps) -> Result<()>) -> Result<()> {
        let (&Self { chains, base, excess, .. }, width) = (self, self.width());
        let (key, beta) = (turn.sweep, 1.0);
        sweep(Sweeps { chains, base, count: 1, beta, beta_step: 0.0, key, excess: Some(excess) })?;
        for &(rung, key) in &turn.trades {
            let rungs = |all: &Tensor, count: usize| all.narrow(0, rung * width, count * width);
            let (states, scores) = (&rungs(&chains.states, 2)?, &rungs(excess, 2)?);
            let streams = chains.streams.as_ref().map(|all| rungs(all, 1)).transpose()?;
            Exchange { states, scores, scale: self.gap(rung), streams: streams.as_ref(), key }
                .run()?;
        }
        let Some(out) = self.sums else { return Ok(()) };
        Combine { out, keep: 1.0, scale: 1.0, values: &chains.states.narrow(0, 0, width)? }.run()
    }

    /// The same bits for a small RBM, whose chains stay in their lanes through all the turns.
    pub fn take_all(&self, turns: &[Turn], rbm: &SmallRbm) -> Result<()> {
        let (width, columns) = (self.width(), rbm.base.len());
        let settings = Settings::new(self.chains, width)?;
        let turns = Vec::from_iter(turns.iter().map(|turn| (half_keys(turn.sweep, 0), turn)));
        let run = |states: &mut [f32], sums: &mut [f32]| {
            let rungs = states.chunks_mut(width * columns).map(|it| it.chunks_mut(PANEL * columns));
            let (mut rungs, mut sums) = (Vec::from_iter(rungs), sums.chunks_mut(PANEL * columns));
            let slices = Vec::from_iter((0..width).step_by(PANEL).map(|first| {
                let states = rungs.iter_mut().filter_map(Iterator::next).collect();
                (first, Slice { states, sums: sums.next() })
            }));
            slices.into_par_iter().for_each_init(Default::default, |spare, (first, slice)| {
                dispatch!(Level::new(), simd => self.run_slice(simd, (rbm, &settings), &turns, spare, first, slice));
            });
            Ok(())
        };
        host::write(&self.chains.states, |states| match self.sums {
            Some(sums) => host::write(sums, |sums| run(states, sums)),
            None => run(states, &mut []),
        })
    }

    #[simd]
    fn run_slice<S: Simd>(
        &self,
        simd: S,
        machine: (&SmallRbm, &Settings),
        turns: &[([Key; 2], &Turn)],
        spare: &mut (Workspace, Vec<Lanes>),
        first: usize,
        mut slice: Slice,
    ) {
        let ((rbm, settings), (space, rungs), width) = (machine, spare, self.width());
        space.clamp(simd, rbm, settings, first..width.min(first + PANEL));
        rungs.resize_with(self.betas.len(), Lanes::default);
        for (rung, (lanes, states)) in rungs.iter_mut().zip(&slice.states).enumerate() {
            space.load(simd, settings, rung * width + first, states, lanes);
        }
        let mut sums = vec![[0.0; PANEL]; rbm.base.len()];
        if let Some(rows) = &slice.sums {
            to_lanes(simd, rows, &mut sums);
        }
        // Without streams of their own, the pairs of every rung go by the first rung's numbers.
        let numbers = settings.streams.is_none().then_some(rungs[0].streams);
        for &(keys, turn) in turns {
            rungs.iter_mut().for_each(|lanes| space.sweep(simd, rbm, lanes, 1.0, keys));
            for &(rung, key) in &turn.trades {
                let [cold, hot] = rungs.get_disjoint_mut([rung, rung + 1]).expect("both exist");
                let streams = u32x16::load_array(simd, numbers.unwrap_or(cold.streams));
                trade(simd, cold, hot, self.gap(rung), key.uniform_lanes(streams, 0)[0]);
            }
            if slice.sums.is_some() {
                let states = space.states(simd, &rungs[0]).as_flattened();
                sums.as_flattened_mut().iter_mut().zip(states).for_each(|(sum, x)| *sum += x);
            }
        }
        for (lanes, states) in rungs.iter().zip(&mut slice.states) {
            to_rows(simd, space.states(simd, lanes), states);
        }
        if let Some(rows) = slice.sums {
            to_rows(simd, &sums, rows);
        }
    }
}

/// [`Exchange`], in each lane.
#[inline(always)]
fn trade<S: Simd>(simd: S, cold: &mut Lanes, hot: &mut Lanes, scale: f32, uniforms: f32x16<S>) {
    let odds: Line = std::array::from_fn(|i| (scale * (hot.excess[i] - cold.excess[i])).exp());
    let trades = uniforms.simd_lt(f32x16::load_array(simd, odds));
    for (cold, hot) in cold.free.get_mut().iter_mut().zip(hot.free.get_mut()) {
        let (a, b) = (f32x16::load_array_ref(simd, cold), f32x16::load_array_ref(simd, hot));
        trades.select(b, a).store_array(cold);
        trades.select(a, b).store_array(hot);
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::kernel::{RestrictedSweep, zeros};
    use crate::units::{Kind, Units};

    #[test]
    fn turns_in_lanes_give_the_bits_of_sweeps_and_exchanges() -> Result<()> {
        let (device, key, betas, width) = (&Device::Cpu, Key::new(0), &[1.0f32, 0.6, 0.3], 21);
        let visible = &[Kind::EXAMPLES; 2].concat().into_iter().collect::<Units>();
        let (hidden, columns, len) =
            (&Units::new(Kind::Bernoulli, 9), visible.columns(), 3 * width);
        let normal = |label: u64, rows, columns| key.fold(label).normal((rows, columns), device);
        let (weight, base) = (&normal(0, 9, columns)?, &normal(1, 1, columns)?.squeeze(0)?);
        let (visible_bias, hidden_bias) =
            (&normal(2, 1, columns)?.squeeze(0)?, &normal(3, 1, 9)?.squeeze(0)?);
        let rbm = SmallRbm::new(weight, [visible_bias, hidden_bias], [visible, hidden], base)?;
        let turns = Vec::from_iter((0..20).map(|turn: usize| Turn {
            sweep: key.fold(2 * turn + 10),
            trades: vec![(turn % 2, key.fold(2 * turn + 11))],
        }));
        for is_clamped in [false, true] {
            let known = (normal(4, width, 3)?.sqrt()? * 0.0)?.affine(1.0, 1.0)?.repeat((3, 1))?;
            let after = |rbm: Option<&SmallRbm>| -> Result<_> {
                let chains = &Chains {
                    states: zeros((len, columns), device)?,
                    known: is_clamped.then(|| known.clone()),
                    ladder: Some(Tensor::from_iter((0..len).map(|it| betas[it / width]), device)?),
                    streams: is_clamped.then_some(Tensor::new(key.permutation(len), device)?),
                };
                let (excess, sums) = (&zeros(len, device)?, &normal(5, width, columns)?);
                let tempering = Tempering { chains, betas, base, excess, sums: Some(sums) };
                match rbm {
                    Some(rbm) => tempering.take_all(&turns, rbm)?,
                    None => turns.iter().try_for_each(|turn| {
                        tempering.take(turn, |sweeps| {
                            RestrictedSweep {
                                weight,
                                visible_bias,
                                hidden_bias,
                                visible,
                                hidden,
                                sweeps,
                            }
                            .run()
                        })
                    })?,
                }
                Ok([chains.states.to_vec2::<f32>()?, sums.to_vec2()?])
            };
            assert_eq!(after(Some(rbm.as_ref().unwrap()))?, after(None)?);
        }
        Ok(())
    }
}
