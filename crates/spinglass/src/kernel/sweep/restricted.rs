//! Sweeps of an RBM: all the hidden units at once, and then all the visible ones.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Chain, REFRESH, SmallRbm, Sweeps, clamp, half_keys, lanes};
use crate::kernel::cuda::Gpu;
use crate::kernel::product::{PANEL, Packed, SparseRows, Sums, prefetch};
use crate::kernel::total::dot;
use crate::kernel::units::{draw, take_means};
use crate::kernel::{Kernel, assign, zeros};
use crate::units::Units;
use crate::{Key, Result};

pub struct RestrictedSweep<'a> {
    /// `[hidden, visible]`, contiguous or transposed.
    pub weight: &'a Tensor,
    pub visible_bias: &'a Tensor,
    pub hidden_bias: &'a Tensor,
    pub visible: &'a Units,
    pub hidden: &'a Units,
    pub sweeps: Sweeps<'a>,
}

impl Kernel for RestrictedSweep<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.weight.device()
    }

    fn reference(&self) -> Result<()> {
        let &Self { weight, visible_bias, hidden_bias, sweeps, .. } = self;
        let mut excess = zeros(sweeps.len(self.visible.columns())?, self.device())?;
        let mut v = sweeps.clamp(&sweeps.chains.states)?;
        for sweep in 0..sweeps.count {
            let [hidden_key, visible_key] = half_keys(self.sweeps.key, sweep);
            let inputs = v.matmul(&weight.t()?)?.broadcast_add(hidden_bias)?;
            let h =
                sweeps.draw(self.hidden, &inputs, &hidden_bias.zeros_like()?, sweep, hidden_key)?;
            let inputs = h.matmul(weight)?.broadcast_add(visible_bias)?;
            v = sweeps.clamp(&sweeps.draw(
                self.visible,
                &inputs,
                sweeps.base,
                sweep,
                visible_key,
            )?)?;
            let visible_part = (inputs.broadcast_sub(sweeps.base)? * &v)?.sum(1)?;
            excess = ((excess + visible_part)? + h.broadcast_mul(hidden_bias)?.sum(1)?)?;
        }
        assign(&sweeps.chains.states, &v.force_contiguous()?)?;
        sweeps.excess.map_or(Ok(()), |out| assign(out, &excess))
    }

    fn cpu(&self) -> Result<()> {
        self.sweeps.len(self.visible.columns())?;
        self.sweeps.for_each_base(|sweeps| {
            let own = RestrictedSweep { sweeps, ..*self };
            match own.small()? {
                Some(rbm) => lanes::sweep(&rbm, sweeps),
                None => own.sweep_by_changes(),
            }
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        self.sweep_on(gpu, self.fastest_method()?)
    }
}

/// One side of the machine. Its input is `base` + β × (`bias` + what the other side sends).
struct Side<'a> {
    units: &'a Units,
    bias: &'a [f32],
    base: &'a [f32],
    /// A row for each column of the other side.
    weights: Packed,
}

/// One side of a group of chains.
struct Layer<'a> {
    side: &'a Side<'a>,
    /// For each chain, the bias and what the other side has sent so far.
    inputs: Sums,
    states: Vec<f32>,
    /// For each chain, how its states differ from those that the other side has heard of.
    changes: SparseRows,
    fresh: Vec<f32>,
    spare: Vec<f32>,
}

impl<'a> Layer<'a> {
    fn new(side: &'a Side, chains: usize) -> Self {
        let columns = side.bias.len();
        Self {
            side,
            inputs: side.weights.sums(chains),
            states: vec![0.0; chains * columns],
            changes: SparseRows::new(columns),
            fresh: vec![0.0; columns],
            spare: vec![0.0; columns],
        }
    }

    /// As if both sides were all zeros.
    fn forget(&mut self) {
        self.states.fill(0.0);
        self.inputs.set_each_row(self.side.bias);
    }

    /// The product of `fresh` with one chain's inputs.
    #[inline(always)]
    fn alignment<S: Simd>(&mut self, simd: S, chain: usize) -> f64 {
        self.inputs.read(simd, chain, 1.0, &mut self.spare);
        dot(&self.fresh, &self.spare)
    }

    /// Draws one chain's states into `fresh`.
    #[inline(always)]
    fn draw<S: Simd>(&mut self, simd: S, chain: usize, beta: f32, key: Key, stream: usize) {
        self.inputs.read(simd, chain, beta, &mut self.spare);
        take_means(simd, self.side.units, self.side.base, &mut self.spare);
        // The weights have pushed its old states out of the cache.
        let columns = chain * self.fresh.len()..(chain + 1) * self.fresh.len();
        columns.step_by(PANEL).for_each(|column| prefetch(&self.states, column));
        draw(simd, self.side.units, &self.spare, &mut self.fresh, key, stream);
    }

    /// Makes `fresh` one chain's states, and lists what that changes. Chains come in order.
    #[inline(always)]
    fn adopt<S: Simd>(&mut self, simd: S, chain: usize) {
        if chain == 0 {
            self.changes.clear();
        }
        let states = &mut self.states[chain * self.fresh.len()..][..self.fresh.len()];
        self.changes.push_change(simd, states, &self.fresh);
    }
}

impl RestrictedSweep<'_> {
    fn small(&self) -> Result<Option<SmallRbm<'_>>> {
        let (biases, units) = ([self.visible_bias, self.hidden_bias], [self.visible, self.hidden]);
        SmallRbm::new(self.weight, biases, units, self.sweeps.base)
    }

    fn sweep_by_changes(&self) -> Result<()> {
        let (base, hidden_bias) = (self.sweeps.base.to_vec1()?, self.hidden_bias.to_vec1()?);
        let above_base = (self.visible_bias - self.sweeps.base)?.to_vec1()?;
        let hidden_base = vec![0.0; hidden_bias.len()];
        let (upward, downward) = (Packed::new(&self.weight.t()?)?, Packed::new(self.weight)?);
        let sides = [
            Side { units: self.hidden, bias: &hidden_bias, base: &hidden_base, weights: upward },
            Side { units: self.visible, bias: &above_base, base: &base, weights: downward },
        ];
        self.sweeps.for_each_group(
            |chains| dispatch!(Level::new(), simd => self.run_group(simd, &sides, chains)),
        )
    }

    #[simd]
    fn run_group<S: Simd>(&self, simd: S, sides: &[Side; 2], chains: &mut [Chain]) {
        let [mut hidden, mut visible] = sides.each_ref().map(|side| Layer::new(side, chains.len()));
        let weighs = self.sweeps.excess.is_some();
        for sweep in 0..self.sweeps.count {
            if sweep % REFRESH == 0 {
                hidden.forget();
                visible.forget();
                for (number, chain) in chains.iter().enumerate() {
                    visible.fresh.copy_from_slice(chain.state);
                    visible.adopt(simd, number);
                }
            }
            let (beta, [hidden_key, visible_key]) =
                (self.sweeps.beta_at(sweep), half_keys(self.sweeps.key, sweep));
            hidden.side.weights.add_to(simd, &mut hidden.inputs, &visible.changes);
            for (number, chain) in chains.iter_mut().enumerate() {
                hidden.draw(simd, number, beta * chain.rung, hidden_key, chain.stream);
                hidden.adopt(simd, number);
                chain.excess += if weighs { dot(&hidden.fresh, hidden.side.bias) } else { 0.0 };
            }
            visible.side.weights.add_to(simd, &mut visible.inputs, &hidden.changes);
            let is_last_before_refresh =
                (sweep + 1) % REFRESH == 0 || sweep + 1 == self.sweeps.count;
            for (number, chain) in chains.iter_mut().enumerate() {
                visible.draw(simd, number, beta * chain.rung, visible_key, chain.stream);
                clamp(&mut visible.fresh, chain.known);
                chain.excess += if weighs { visible.alignment(simd, number) } else { 0.0 };
                if is_last_before_refresh {
                    chain.state.copy_from_slice(&visible.fresh);
                } else {
                    visible.adopt(simd, number);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::Chains;
    use crate::units::Kind;

    /// Sums of sixteenths are exact, so the two draw from the very same inputs.
    #[test]
    fn both_cpu_bodies_take_chains_along_the_same_path_past_a_refresh() -> Result<()> {
        let (device, key, len) = (&Device::Cpu, Key::new(0), 37);
        let kinds = Kind::EXAMPLES.iter().filter(|kind| kind.is_discrete());
        let units = |each| kinds.clone().flat_map(|&kind| vec![kind; each]).collect::<Units>();
        let (visible, hidden) = (&units(21), &units(6));
        let sixteenths = |label: u64, shape| {
            Ok::<_, crate::Error>(
                ((key.fold(label).normal(shape, device)? * 4.0)?.round()? / 16.0)?,
            )
        };
        let vector = |label, units: &Units| {
            Ok::<_, crate::Error>(sixteenths(label, (1, units.columns()))?.squeeze(0)?)
        };
        let weight = &sixteenths(0, (hidden.columns(), visible.columns()))?;
        let (visible_bias, hidden_bias, base) =
            (&vector(1, visible)?, &vector(2, hidden)?, &vector(3, visible)?);
        let start =
            visible.sample(&visible.mean(&sixteenths(4, (len, visible.columns()))?)?, key)?;
        // Each chain clamps about half of the first units, which are not categories.
        let known = (start.narrow(1, 0, 20)? + (sixteenths(5, (len, 20))?.sqrt()? * 0.0)?)?;
        let after = |body: fn(&RestrictedSweep) -> Result<()>| -> Result<_> {
            let chains =
                &Chains { known: Some(known.clone()), ..Chains::free(start.force_contiguous()?) };
            let (excess, count) = (&zeros(len, device)?, REFRESH + 6);
            let sweeps = Sweeps {
                chains,
                base,
                count,
                beta: 0.5,
                beta_step: 1.0 / 128.0,
                key,
                excess: Some(excess),
            };
            body(&RestrictedSweep { weight, visible_bias, hidden_bias, visible, hidden, sweeps })?;
            Ok((chains.states.to_vec2::<f32>()?, excess.to_vec1::<f32>()?))
        };
        assert_eq!(
            after(|it| lanes::sweep(&it.small()?.unwrap(), it.sweeps))?,
            after(|it| it.sweep_by_changes())?
        );
        Ok(())
    }
}
