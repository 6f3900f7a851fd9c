//! Sweeps of an RBM: all the hidden units at once, and then all the visible ones.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::rows::{add_rows, clamp};
use super::{Chain, REFRESH, Sweeps};
use crate::kernel::activate::{draw, take_means};
use crate::kernel::cuda::Argument::{In, Null, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::product::{Entry, list, with_rows};
use crate::kernel::total::dot;
use crate::kernel::{Kernel, Precision, Product, assign, host, zeros};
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

impl RestrictedSweep<'_> {
    /// For the hidden and the visible draw of a sweep.
    fn keys(&self, sweep: usize) -> [Key; 2] {
        [0, 1].map(|half| self.sweeps.key.fold(2 * sweep as u64 + half))
    }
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
            let [hidden_key, visible_key] = self.keys(sweep);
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
        let sweeps = self.sweeps;
        sweeps.len(self.visible.columns())?;
        let (visible_bias, hidden_bias) =
            (host::read::<f32>(self.visible_bias)?, host::read(self.hidden_bias)?);
        let base = host::read::<f32>(sweeps.base)?;
        let above_base: Vec<f32> =
            visible_bias.iter().zip(&*base).map(|(bias, base)| bias - base).collect();
        let (hidden_base, keys) =
            (vec![0.0; hidden_bias.len()], (0..sweeps.count).map(|sweep| self.keys(sweep)));
        let (keys, hidden_bias, base): (Vec<_>, &[f32], &[f32]) =
            (keys.collect(), &hidden_bias, &base);
        with_rows(self.weight, |downward| {
            with_rows(&self.weight.t()?, |upward| {
                let sides = [
                    Side {
                        units: self.hidden,
                        bias: hidden_bias,
                        base: &hidden_base,
                        weights: upward,
                    },
                    Side { units: self.visible, bias: &above_base, base, weights: downward },
                ];
                sweeps.for_each_chain(
                    || sides.each_ref().map(|side| Layer::new(side.bias.len())),
                    |layers, chain| dispatch!(Level::new(), simd => run(simd, &sides, layers, chain, &sweeps, &keys)),
                )
            })
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (sweeps, (hidden_columns, visible_columns)) = (self.sweeps, self.weight.dims2()?);
        let (len, v) = (sweeps.len(visible_columns)?, &sweeps.chains.states);
        let buffer = |columns| zeros((len, columns), self.device());
        let (h, h_inputs, v_inputs) =
            (&buffer(hidden_columns)?, &buffer(hidden_columns)?, &buffer(visible_columns)?);
        sweeps.begin_on(gpu)?;
        for sweep in 0..sweeps.count {
            let [hidden_key, visible_key] = self.keys(sweep);
            let halves = [
                (
                    h,
                    h_inputs,
                    v,
                    self.weight.t()?,
                    self.hidden_bias,
                    self.hidden,
                    hidden_key,
                    false,
                ),
                (
                    v,
                    v_inputs,
                    h,
                    self.weight.clone(),
                    self.visible_bias,
                    self.visible,
                    visible_key,
                    true,
                ),
            ];
            for (states, inputs, others, weight, bias, units, key, is_state) in halves {
                let (columns, table) = (units.columns(), gpu.kept.table(units)?);
                let (cells, bias) = (len * columns, In(bias, columns));
                Product::new(inputs, others, &weight, Precision::F32).run()?;
                let layer = [
                    Out(states, cells),
                    In(inputs, cells),
                    bias,
                    table.entries(),
                    Size(table.units),
                    Size(columns),
                ];
                gpu.launch(
                    "draw_layer",
                    len * table.units,
                    &[&layer[..], &sweeps.heat(sweep, key, is_state)].concat(),
                )?;
                if let Some(excess) = sweeps.excess {
                    let (inputs, base) = if is_state {
                        (In(inputs, cells), In(sweeps.base, columns))
                    } else {
                        (Null, Null)
                    };
                    gpu.launch(
                        "add_excess",
                        len,
                        &[Out(excess, len), In(states, cells), inputs, bias, base, Size(columns)],
                    )?;
                }
            }
        }
        Ok(())
    }
}

/// One side of the machine. Its input is `base` + β × (`bias` + what the other side sends).
struct Side<'a> {
    units: &'a Units,
    bias: &'a [f32],
    base: &'a [f32],
    /// A row for each column of the other side.
    weights: &'a [f32],
}

/// One side of one chain.
struct Layer {
    /// The bias, and the weights from the other side's states as it last heard of them.
    inputs: Vec<f32>,
    /// The states that the other side last heard of.
    states: Vec<f32>,
    fresh: Vec<f32>,
    spare: Vec<f32>,
    changes: Vec<Entry>,
}

impl Layer {
    fn new(columns: usize) -> Self {
        let row = || vec![0.0; columns];
        Self {
            inputs: row(),
            states: row(),
            fresh: row(),
            spare: row(),
            changes: vec![Entry::default(); columns],
        }
    }

    /// Takes in the states that `other` has just drawn, and then draws its own.
    #[inline(always)]
    fn answer<S: Simd>(
        &mut self,
        simd: S,
        side: &Side,
        other: &mut Self,
        beta: f32,
        key: Key,
        stream: usize,
    ) {
        for ((change, state), &fresh) in
            other.spare.iter_mut().zip(&mut other.states).zip(&other.fresh)
        {
            (*change, *state) = (fresh - *state, fresh);
        }
        let changed = list(simd, &other.spare, &mut other.changes);
        add_rows(simd, &mut self.inputs, side.weights, &other.changes[..changed]);
        for (pull, input) in self.spare.iter_mut().zip(&self.inputs) {
            *pull = beta * input;
        }
        take_means(simd, side.units, side.base, &mut self.spare);
        draw(simd, side.units, &self.spare, &mut self.fresh, key, stream);
    }
}

#[simd]
fn run<S: Simd>(
    simd: S,
    sides: &[Side; 2],
    layers: &mut [Layer; 2],
    chain: Chain,
    sweeps: &Sweeps,
    keys: &[[Key; 2]],
) -> f64 {
    let mut excess = 0.0;
    layers[1].fresh.copy_from_slice(chain.state);
    for (sweep, keys) in keys.iter().enumerate() {
        if sweep % REFRESH == 0 {
            for (layer, side) in layers.iter_mut().zip(sides) {
                layer.inputs.copy_from_slice(side.bias);
                layer.states.fill(0.0);
            }
        }
        let (beta, [hidden, visible]) = (sweeps.beta_at(sweep) * chain.rung, &mut *layers);
        hidden.answer(simd, &sides[0], visible, beta, keys[0], chain.stream);
        visible.answer(simd, &sides[1], hidden, beta, keys[1], chain.stream);
        clamp(&mut visible.fresh, chain.known);
        if sweeps.excess.is_some() {
            excess += dot(&visible.fresh, &visible.inputs) + dot(&hidden.fresh, sides[0].bias);
        }
    }
    chain.state.copy_from_slice(&layers[1].fresh);
    excess
}
