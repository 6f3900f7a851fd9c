//! Sweeps of a general Boltzmann machine: one unit at a time, since any two may be connected.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::{Chain, REFRESH, Sweeps};
use crate::error::require;
use crate::kernel::cuda::Argument::{Float, In, Null, Out, Size};
use crate::kernel::cuda::{BLOCK, Gpu};
use crate::kernel::pointwise::softmax_each;
use crate::kernel::product::{Entry, list};
use crate::kernel::total::dot;
use crate::kernel::units::{choose, draw_binary};
use crate::kernel::{Kernel, assign, host, zeros};
use crate::units::{Span, Units};
use crate::{Key, Result};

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
            units: self.units.each().collect(),
            above_base: bias.iter().zip(&*base).map(|(bias, base)| bias - base).collect(),
            base: &base,
            weight: &weight,
            triple: triple.as_deref(),
            keys: (0..sweeps.count).map(|sweep| sweeps.key.fold(sweep)).collect(),
        };
        sweeps.for_each_group(|chains| {
            let mut walker = Walker::new(self.units.columns());
            for chain in chains {
                dispatch!(Level::new(), simd => walker.run(simd, &net, chain, &sweeps));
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
    units: Vec<Span>,
    /// The bias less the base.
    above_base: Vec<f32>,
    base: &'a [f32],
    weight: &'a [f32],
    triple: Option<&'a [f32]>,
    keys: Vec<Key>,
}

/// One chain, with its inputs kept up to date.
struct Walker {
    states: Vec<f32>,
    /// The slope of U along each column.
    inputs: Vec<f32>,
    /// U itself.
    excess: f64,
    uniforms: Vec<f32>,
    means: Vec<f32>,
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
            means: row(),
            active: vec![Entry::default(); columns],
            on: vec![Entry::default(); columns],
        }
    }

    #[simd]
    fn run<S: Simd>(&mut self, simd: S, net: &Net, chain: &mut Chain, sweeps: &Sweeps) {
        for (sweep, key) in net.keys.iter().enumerate() {
            if sweep % REFRESH == 0 {
                self.start_from(simd, net, chain.state);
            }
            let beta = sweeps.beta_at(sweep) * chain.rung;
            key.fill_uniform(simd, chain.stream, &mut self.uniforms);
            for unit in &net.units {
                if chain.known.get(unit.columns.start).is_none_or(|known| known.is_nan()) {
                    self.visit(simd, net, unit, beta);
                }
            }
            chain.state.copy_from_slice(&self.states);
            chain.excess += self.excess;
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

    #[inline(always)]
    fn visit<S: Simd>(&mut self, simd: S, net: &Net, Span { kind, columns }: &Span, beta: f32) {
        let (first, uniform) = (columns.start, self.uniforms[columns.start]);
        if kind.is_categorical() {
            let means = &mut self.means[columns.clone()];
            let parts = net.base[columns.clone()].iter().zip(&self.inputs[columns.clone()]);
            means
                .iter_mut()
                .zip(parts)
                .for_each(|(mean, (base, input))| *mean = base + beta * input);
            softmax_each(means, columns.len(), 1.0);
            let chosen = first + choose(means, uniform);
            let on = list(simd, &self.states[columns.clone()], &mut self.on);
            for number in 0..on {
                let column = first + self.on[number].term as usize;
                self.set(simd, net, column, f32::from(column == chosen));
            }
            self.set(simd, net, chosen, 1.0);
        } else {
            self.set(
                simd,
                net,
                first,
                draw_binary(*kind, net.base[first] + beta * self.inputs[first], uniform),
            );
        }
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
