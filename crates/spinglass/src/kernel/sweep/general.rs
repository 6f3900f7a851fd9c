//! Sweeps of a general Boltzmann machine: one unit at a time, since any two may be connected.

use std::ops::Range;

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::{Chain, REFRESH, Sweeps};
use crate::error::require;
use crate::kernel::cuda::Argument::{Float, In, Null, Out, Size};
use crate::kernel::cuda::{BLOCK, Gpu};
use crate::kernel::pointwise::{exp, flush, ln};
use crate::kernel::product::{Entry, Line, PANEL, line, list};
use crate::kernel::total::dot;
use crate::kernel::units::choose;
use crate::kernel::{Kernel, assign, host, zeros};
use crate::units::{Span, Units};
use crate::{Key, Result};

/// A category's draw waits long for its own arithmetic, so this many chains visit each one together.
const ABREAST: usize = 4;

/// The couplings are symmetric, and zero wherever two of their indices lie in one unit.
pub struct GeneralSweep<'a> {
    pub weight: &'a Tensor,
    pub bias: &'a Tensor,
    pub triple: Option<&'a Tensor>,
    /// All are discrete.
    pub units: &'a Units,
    pub sweeps: Sweeps<'a>,
}

impl GeneralSweep<'_> {
    fn sweep_on_cpu(&self, sweeps: Sweeps) -> Result<()> {
        let (weight, triple) = (host::read(self.weight)?, self.triple.map(host::read).transpose()?);
        let (bias, base) = (host::read::<f32>(self.bias)?, host::read(sweeps.base)?);
        let net = Net {
            runs: self.units.spans().collect(),
            above_base: bias.iter().zip(&*base).map(|(bias, base)| bias - base).collect(),
            base: &base,
            weight: &weight,
            triple: triple.as_deref(),
            keys: (0..sweeps.count).map(|sweep| sweeps.key.fold(sweep)).collect(),
        };
        sweeps.for_each_group(|chains| {
            let mut walkers = std::array::from_fn(|_| Walker::new(self.units.columns()));
            for chains in chains.chunks_mut(ABREAST) {
                dispatch!(Level::new(), simd => net.run(simd, &mut walkers, chains, &sweeps));
            }
        })
    }

    /// What pairs and triples send to each column, each times its own factor.
    fn sent(&self, states: &Tensor, by_pairs: f64, by_triples: f64) -> Result<Tensor> {
        let sent = (states.matmul(self.weight)? * by_pairs)?;
        let Some(triple) = self.triple else { return Ok(sent) };
        let pairs = states.unsqueeze(2)?.broadcast_mul(&states.unsqueeze(1)?)?.flatten_from(1)?;
        Ok((sent + (pairs.matmul(&triple.flatten_to(1)?)? * by_triples)?)?)
    }
}

impl Kernel for GeneralSweep<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.weight.device()
    }

    fn reference(&self) -> Result<()> {
        let sweeps = self.sweeps;
        let mut excess = zeros(sweeps.len(self.units.columns())?, self.device())?;
        let mut states = sweeps.clamp(&sweeps.chains.states)?.force_contiguous()?;
        for sweep in 0..sweeps.count {
            for Span { columns, .. } in self.units.each() {
                let inputs = self.sent(&states, 1.0, 0.5)?.broadcast_add(self.bias)?;
                let drawn =
                    sweeps.draw(self.units, &inputs, sweeps.base, sweep, sweeps.key.fold(sweep))?;
                states.slice_set(
                    &drawn.narrow(1, columns.start, columns.len())?.contiguous()?,
                    1,
                    columns.start,
                )?;
                states = sweeps.clamp(&states)?;
            }
            let shares = self
                .sent(&states, 0.5, 1.0 / 6.0)?
                .broadcast_add(&self.bias.broadcast_sub(sweeps.base)?)?;
            excess = (excess + (shares * &states)?.sum(1)?)?;
        }
        assign(&sweeps.chains.states, &states)?;
        sweeps.excess.map_or(Ok(()), |out| assign(out, &excess))
    }

    fn cpu(&self) -> Result<()> {
        self.sweeps.len(self.units.columns())?;
        self.sweeps.for_each_base(|sweeps| self.sweep_on_cpu(sweeps))
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (sweeps, columns, table) =
            (self.sweeps, self.units.columns(), gpu.kept.table(self.units)?);
        let len = sweeps.len(columns)?;
        require!(self.units.document_length().is_none(), "a general machine takes no word counts");
        let net = [
            Out(&sweeps.chains.states, len * columns),
            sweeps.excess.map_or(Null, |excess| Out(excess, len)),
            In(self.weight, columns.pow(2)),
            In(self.bias, columns),
            self.triple.map_or(Null, |triple| In(triple, columns.pow(3))),
            table.entries(),
            Size(table.units),
            Size(columns),
            Size(sweeps.count),
            Float(sweeps.beta_step),
        ];
        sweeps.clamp_on(gpu)?;
        let arguments = [&net[..], &sweeps.heat(0, sweeps.key, true)].concat();
        // The states, the inputs, the fresh states, and the list of changes.
        gpu.launch_with_room("sweep_general", len, columns.min(BLOCK), 5 * columns, &arguments)
    }
}

struct Net<'a> {
    runs: Vec<Span>,
    /// The bias less the base.
    above_base: Vec<f32>,
    base: &'a [f32],
    weight: &'a [f32],
    triple: Option<&'a [f32]>,
    keys: Vec<Key>,
}

impl Net<'_> {
    #[simd]
    fn run<S: Simd>(
        &self,
        simd: S,
        walkers: &mut [Walker; ABREAST],
        chains: &mut [Chain],
        sweeps: &Sweeps,
    ) {
        for (sweep, key) in self.keys.iter().enumerate() {
            for (walker, chain) in walkers.iter_mut().zip(&*chains) {
                if sweep % REFRESH == 0 {
                    walker.start_from(simd, self, chain.state);
                }
                key.fill_uniform(simd, chain.stream, &mut walker.uniforms);
            }
            let beta = sweeps.beta_at(sweep);
            for Span { kind, columns } in &self.runs {
                if let Some([off, _]) = kind.binary_states() {
                    for (walker, chain) in walkers.iter_mut().zip(&*chains) {
                        walker.sweep_binary(simd, self, columns, off, chain, beta * chain.rung);
                    }
                    continue;
                }
                for first in columns.clone().step_by(kind.columns()) {
                    let (unit, mut draws) = (first..first + kind.columns(), [None; ABREAST]);
                    for ((draw, walker), chain) in draws.iter_mut().zip(&mut *walkers).zip(&*chains)
                    {
                        if chain.is_free(first) {
                            *draw =
                                Some(walker.draw_category(simd, self, &unit, beta * chain.rung));
                        }
                    }
                    for (draw, walker) in draws.into_iter().zip(&mut *walkers) {
                        if let Some(chosen) = draw {
                            walker.adopt_category(simd, self, &unit, chosen);
                        }
                    }
                }
            }
            for (walker, chain) in walkers.iter().zip(&mut *chains) {
                chain.state.copy_from_slice(&walker.states);
                chain.excess += walker.excess;
            }
        }
    }
}

/// One chain, with its inputs kept up to date.
struct Walker {
    states: Vec<f32>,
    /// The slope of U along each column.
    inputs: Vec<f32>,
    /// U itself.
    excess: f64,
    uniforms: Vec<f32>,
    /// Of one category's states.
    weights: Vec<Line>,
    /// Room to list the states that are not zero: all of them, and those of one category.
    active: Vec<Entry>,
    on: Vec<Entry>,
}

impl Walker {
    fn new(columns: usize) -> Self {
        let row = || vec![0.0; columns];
        Self {
            states: row(),
            inputs: row(),
            excess: 0.0,
            uniforms: row(),
            weights: vec![[0.0; PANEL]; columns.div_ceil(PANEL)],
            active: vec![Entry::default(); columns],
            on: vec![Entry::default(); columns],
        }
    }

    #[inline(always)]
    fn start_from<S: Simd>(&mut self, simd: S, net: &Net, states: &[f32]) {
        self.inputs.copy_from_slice(&net.above_base);
        if net.triple.is_some() {
            self.states.fill(0.0);
            self.excess = 0.0;
            states
                .iter()
                .enumerate()
                .for_each(|(column, &state)| self.set(simd, net, column, state));
        } else {
            self.states.copy_from_slice(states);
            let active = list(simd, states, &mut self.active);
            add_rows(simd, &mut self.inputs, net.weight, &self.active[..active]);
            self.excess = 0.5 * (dot(states, &self.inputs) + dot(states, &net.above_base));
        }
    }

    /// Draws a run of bits or spins in turn. Each uniform number first becomes the input above which its
    /// unit is on. That is vector code, and leaves a draw only a comparison.
    #[inline(always)]
    fn sweep_binary<S: Simd>(
        &mut self,
        simd: S,
        net: &Net,
        columns: &Range<usize>,
        off: f32,
        chain: &Chain,
        beta: f32,
    ) {
        let (thresholds, scale) = (&mut self.uniforms[columns.clone()], (1.0 - off).recip());
        for (threshold, base) in thresholds.iter_mut().zip(&net.base[columns.clone()]) {
            *threshold = scale * ln(*threshold / (1.0 - *threshold)) - base;
        }
        for column in columns.clone() {
            let is_on = self.uniforms[column] < beta * self.inputs[column];
            let state = off + (1.0 - off) * f32::from(is_on);
            if state != self.states[column] && chain.is_free(column) {
                self.set(simd, net, column, state);
            }
        }
    }

    /// Gives the column of the new state.
    #[inline(always)]
    fn draw_category<S: Simd>(
        &mut self,
        simd: S,
        net: &Net,
        unit: &Range<usize>,
        beta: f32,
    ) -> usize {
        let target = self.uniforms[unit.start] * self.weigh_states(simd, net, unit, beta);
        unit.start + choose(&self.weights.as_flattened()[..unit.len()], target)
    }

    #[inline(always)]
    fn adopt_category<S: Simd>(&mut self, simd: S, net: &Net, unit: &Range<usize>, chosen: usize) {
        if self.states[chosen] == 1.0 {
            return;
        }
        for number in 0..list(simd, &self.states[unit.clone()], &mut self.on) {
            self.set(simd, net, unit.start + self.on[number].term as usize, 0.0);
        }
        self.set(simd, net, chosen, 1.0);
    }

    /// Sets the weights of a category's states, and gives their sum. It works in whole lines, since a
    /// loop over a few states would be scalar.
    #[inline(always)]
    fn weigh_states<S: Simd>(
        &mut self,
        simd: S,
        net: &Net,
        columns: &Range<usize>,
        beta: f32,
    ) -> f32 {
        let lines = &mut self.weights[..columns.len().div_ceil(PANEL)];
        let (lanes, never) =
            (f32x16::from_fn(simd, |lane| lane as f32), f32x16::splat(simd, f32::MIN));
        let (mut largest, mut total) = (never, f32x16::splat(simd, 0.0));
        for (out, first) in lines.iter_mut().zip(columns.clone().step_by(PANEL)) {
            let inputs = line::load(simd, &self.inputs[first..]) * beta
                + line::load(simd, &net.base[first..]);
            let inputs = lanes.simd_lt((columns.end - first) as f32).select(inputs, never);
            largest = largest.max(inputs);
            inputs.store_array(out);
        }
        let largest = largest.reduce_max();
        for out in lines {
            out.iter_mut().for_each(|input| *input = flush(exp(*input - largest)));
            total += f32x16::load_array_ref(simd, out);
        }
        total.reduce_sum()
    }

    #[inline(always)]
    fn set<S: Simd>(&mut self, simd: S, net: &Net, column: usize, state: f32) {
        let change = state - std::mem::replace(&mut self.states[column], state);
        if change == 0.0 {
            return;
        }
        self.excess += f64::from(change * self.inputs[column]);
        add_rows(
            simd,
            &mut self.inputs,
            net.weight,
            &[Entry { term: column as u32, value: change }],
        );
        if let Some(triple) = net.triple {
            let active = list(simd, &self.states, &mut self.active);
            self.active[..active].iter_mut().for_each(|entry| entry.value *= change);
            add_rows(
                simd,
                &mut self.inputs,
                &triple[column * self.states.len().pow(2)..],
                &self.active[..active],
            );
        }
    }
}

/// Adds to `sums` each listed row of `weights`, times its value.
#[simd]
fn add_rows<S: Simd>(_: S, sums: &mut [f32], weights: &[f32], entries: &[Entry]) {
    let len = sums.len();
    let row = |entry: &Entry| (entry.value, &weights[entry.term as usize * len..][..len]);
    // Four rows at a time, so that the sums are loaded and stored a quarter as often.
    let (fours, rest) = entries.as_chunks::<4>();
    for [a, b, c, d] in fours {
        let (a, b, c, d) = (row(a), row(b), row(c), row(d));
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum += (a.0 * a.1[i] + b.0 * b.1[i]) + (c.0 * c.1[i] + d.0 * d.1[i]);
        }
    }
    for (value, weights) in rest.iter().map(row) {
        for (sum, weight) in sums.iter_mut().zip(weights) {
            *sum += value * weight;
        }
    }
}
