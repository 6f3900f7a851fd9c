//! From a NADE's outputs to the distribution of each unit.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::{binned, columns_of};
use crate::Result;
use crate::kernel::cuda::Argument::{In, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::units::take_means;
use crate::kernel::{Kernel, assign, host, ops};
use crate::units::{Coding, Form};

pub struct Conditionals<'a> {
    /// Receives the mean of each discrete column, and the probability of each bin.
    pub out: &'a Tensor,
    /// Without their bias.
    pub outputs: &'a Tensor,
    pub bias: &'a Tensor,
    pub coding: &'a Coding,
}

impl Kernel for Conditionals<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        let outputs = self.outputs.broadcast_add(self.bias)?;
        let parts = self.coding.runs.iter().map(|run| {
            let own = columns_of(&outputs, &run.outputs)?;
            Ok(match &run.form {
                Form::Discrete(units) => units.mean(&own)?,
                Form::Binned(bins) => binned::log_probabilities(bins, &own)?.0.exp()?,
            })
        });
        assign(self.out, &Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?)
    }

    fn cpu(&self) -> Result<()> {
        let (outputs, bias) = (host::read::<f32>(self.outputs)?, host::read::<f32>(self.bias)?);
        let (outputs, bias) = (&*outputs, &*bias);
        host::write_rows(self.out, None, |number, out, _| {
            let (mut row, mut shares) =
                (outputs[number * bias.len()..][..bias.len()].to_vec(), Vec::new());
            dispatch!(Level::new(), simd => for run in &self.coding.runs {
                let (own, bias) = (&mut row[run.outputs.clone()], &bias[run.outputs.clone()]);
                let states = match &run.form {
                    Form::Discrete(units) => {
                        take_means(simd, units, bias, own);
                        &own[..]
                    }
                    Form::Binned(bins) => {
                        own.iter_mut().zip(bias).for_each(|(x, bias)| *x += bias);
                        binned::take_probabilities(simd, bins, own, 0, &mut shares);
                        &shares[..bins.count()]
                    }
                };
                out[run.states.clone()].copy_from_slice(states);
            });
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (len, coding, table) = (self.out.dim(0)?, self.coding, gpu.kept.coding(self.coding)?);
        let (units, width, states) = (coding.count(), coding.outputs(), coding.states());
        let sums = &ops::add(self.outputs, self.bias)?;
        let arguments = [
            Out(self.out, len * states),
            In(sums, len * width),
            table.entries(),
            Size(units),
            Size(table.team),
            table.numbers(),
            Size(width),
            Size(states),
        ];
        gpu.launch("conditionals", len * units * table.team, &arguments)
    }
}
