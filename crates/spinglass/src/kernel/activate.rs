//! From a layer's summed inputs to its means, and perhaps to drawn states, in one pass.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::cuda::Argument::{In, Null, Out, Random, Size};
use super::cuda::Gpu;
use super::pointwise::{sigmoid, softmax_each, tanh};
use super::{Kernel, assign, host};
use crate::units::{Kind, Units, draw_words};
use crate::{Key, Result};

pub struct Activate<'a> {
    /// Holds the inputs without their bias, and receives the means.
    pub values: &'a Tensor,
    pub bias: &'a Tensor,
    pub units: &'a Units,
    /// Receives states drawn around the means.
    pub draw: Option<(&'a Tensor, Key)>,
    /// Taken off each row of means, after any draw.
    pub centre: Option<&'a Tensor>,
}

impl Kernel for Activate<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<()> {
        let mut means = self.units.mean(&self.values.broadcast_add(self.bias)?)?;
        if let Some((states, key)) = self.draw {
            assign(states, &self.units.sample(&means, key)?)?;
        }
        if let Some(centre) = self.centre {
            means = means.broadcast_sub(centre)?;
        }
        assign(self.values, &means)
    }

    fn cpu(&self) -> Result<()> {
        let (bias, centre) = (host::read(self.bias)?, self.centre.map(host::read).transpose()?);
        let (bias, centre) = (&*bias, centre.as_deref());
        let (states, key) = self.draw.unzip();
        host::write_rows(self.values, states, |row, values, states| {
            dispatch!(Level::new(), simd => {
                take_means(simd, self.units, bias, values);
                if let Some((states, key)) = states.zip(key) {
                    draw(simd, self.units, values, states, key, row);
                }
                values.iter_mut().zip(centre.unwrap_or_default()).for_each(|(x, m): (_, &f32)| *x -= m);
            });
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (rows, columns) = (self.values.dim(0)?, self.units.columns());
        let (cells, table) = (rows * columns, gpu.kept.table(self.units)?);
        let (states, key) = self.draw.unzip();
        let arguments = [
            Out(self.values, cells),
            In(self.bias, columns),
            table.entries(),
            Size(table.units),
            Size(columns),
            states.map_or(Null, |states| Out(states, cells)),
            Random(key.unwrap_or(Key::new(0))),
            self.centre.map_or(Null, |centre| In(centre, columns)),
        ];
        gpu.launch("activate", rows * table.units, &arguments)
    }
}

#[simd]
pub fn take_means<S: Simd>(_: S, units: &Units, bias: &[f32], values: &mut [f32]) {
    values.iter_mut().zip(bias).for_each(|(x, bias)| *x += bias);
    for span in units.spans() {
        let values = &mut values[span.columns];
        match span.kind {
            Kind::Bernoulli => {
                for x in values {
                    *x = sigmoid(*x);
                }
            }
            Kind::Spin => {
                for x in values {
                    *x = tanh(*x);
                }
            }
            Kind::Gaussian => {}
            Kind::Categorical(_) | Kind::Counts { .. } => {
                softmax_each(values, span.kind.columns(), span.kind.draws() as f32);
            }
        }
    }
}

#[simd]
pub fn draw<S: Simd>(_: S, units: &Units, means: &[f32], states: &mut [f32], key: Key, row: usize) {
    // Each state starts as its own uniform number.
    key.fill_uniform(row, states);
    for span in units.spans() {
        let (means, states) = (&means[span.columns.clone()], &mut states[span.columns.clone()]);
        match span.kind {
            Kind::Bernoulli => {
                for (state, &mean) in states.iter_mut().zip(means) {
                    *state = if *state < mean { 1.0 } else { 0.0 };
                }
            }
            Kind::Spin => {
                for (state, &mean) in states.iter_mut().zip(means) {
                    *state = if 2.0 * *state - 1.0 < mean { 1.0 } else { -1.0 };
                }
            }
            Kind::Gaussian => {
                for ((state, mean), column) in states.iter_mut().zip(means).zip(span.columns) {
                    *state = mean + key.normal_at(row, column);
                }
            }
            Kind::Categorical(choices) => {
                for (unit, means) in states.chunks_mut(choices).zip(means.chunks(choices)) {
                    let chosen = choose(means, unit[0]);
                    unit.fill(0.0);
                    unit[chosen] = 1.0;
                }
            }
            Kind::Counts { length, .. } => {
                draw_words(means, length, |drawn| key.uniform_at(row, drawn), states);
            }
        }
    }
}

/// The state of a category: the number of partial sums of its means that `uniform` reaches.
#[inline(always)]
pub fn choose(means: &[f32], uniform: f32) -> usize {
    let (mut sum, mut chosen) = (0.0, 0);
    for mean in &means[..means.len() - 1] {
        sum += mean;
        chosen += usize::from(sum <= uniform);
    }
    chosen
}
