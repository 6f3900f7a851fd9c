//! The loss of a NADE's outputs, and its gradient.

use std::cell::Cell;

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::{binned, columns_of, where_known};
use crate::Result;
use crate::kernel::cuda::Argument::{Float, In, Null, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::units::{take_losses, take_means};
use crate::kernel::{ColumnSums, Kernel, assign, host, ops, scratch, zeros};
use crate::units::{Coding, Form};

/// A row's loss is the sum of −log P over its units that have a target.
pub struct LogLoss<'a> {
    /// Holds the outputs without their bias, and receives `scale` × the gradient.
    pub outputs: &'a Tensor,
    pub bias: &'a Tensor,
    pub coding: &'a Coding,
    pub targets: &'a Tensor,
    pub scale: f32,
    /// The length to which the gradient of a real-valued column's outputs is cut, before scaling.
    pub longest: f32,
    /// A column, which receives each row's loss.
    pub losses: Option<&'a Tensor>,
}

impl LogLoss<'_> {
    /// Each row's loss. The outputs are overwritten.
    pub fn of(
        outputs: &Tensor,
        bias: &Tensor,
        coding: &Coding,
        targets: &Tensor,
    ) -> Result<Vec<f32>> {
        let losses = zeros((targets.dim(0)?, 1), targets.device())?;
        LogLoss { outputs, bias, coding, targets, scale: 0.0, longest: 1.0, losses: Some(&losses) }
            .run()?;
        Ok(losses.flatten_all()?.to_vec1()?)
    }
}

impl Kernel for LogLoss<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.outputs.device()
    }

    fn reference(&self) -> Result<()> {
        let outputs = self.outputs.broadcast_add(self.bias)?;
        let (mut losses, mut gradients) = (Vec::new(), Vec::new());
        for run in &self.coding.runs {
            let own = columns_of(&outputs, &run.outputs)?;
            let targets = &columns_of(self.targets, &run.columns)?;
            let (loss, gradient) = match &run.form {
                Form::Discrete(units) => {
                    (units.loss(&own, targets)?, (units.mean(&own)? - targets)?)
                }
                Form::Binned(bins) => {
                    let (logs, slopes) = binned::log_probabilities(bins, &own)?;
                    let one_hot = binned::one_hot(bins, targets)?;
                    let misses = (logs.exp()? - &one_hot)?;
                    let each = slopes.iter().map(|slope| (slope * &misses)?.sum_keepdim(1));
                    let gradient = Tensor::cat(&each.collect::<candle_core::Result<Vec<_>>>()?, 1)?;
                    let excess =
                        (gradient.sqr()?.sum_keepdim(1)?.sqrt()? / f64::from(self.longest))?;
                    (
                        (logs * one_hot)?.sum_keepdim(1)?.neg()?,
                        gradient.broadcast_div(&excess.maximum(1f32)?)?,
                    )
                }
            };
            losses.push(where_known(targets, &loss)?);
            gradients.push(where_known(targets, &gradient)?);
        }
        if let Some(out) = self.losses {
            assign(out, &Tensor::cat(&losses, 1)?.sum_keepdim(1)?)?;
        }
        assign(self.outputs, &(Tensor::cat(&gradients, 1)? * f64::from(self.scale))?)
    }

    fn cpu(&self) -> Result<()> {
        thread_local!(static SPARE: Cell<Vec<f32>> = Cell::default());
        let (targets, bias) = (host::read::<f32>(self.targets)?, host::read::<f32>(self.bias)?);
        let (targets, bias, columns) = (&*targets, &*bias, self.coding.owners.len());
        let of_row = |number: usize, outputs: &mut [f32], wants_loss: bool| {
            let row = &targets[number * columns..][..columns];
            let (scale, mut loss, mut spare) = (self.scale, 0.0, SPARE.take());
            dispatch!(Level::new(), simd => for run in &self.coding.runs {
                let (own, bias) = (&mut outputs[run.outputs.clone()], &bias[run.outputs.clone()]);
                let targets = &row[run.columns.clone()];
                match &run.form {
                    Form::Discrete(units) => {
                        if wants_loss {
                            spare.clear();
                            spare.extend(own.iter().zip(bias).map(|(x, bias)| x + bias));
                            take_losses(simd, units, targets, &mut spare);
                            let known = spare.iter().zip(targets).filter(|(_, it)| !it.is_nan());
                            loss += known.map(|(loss, _)| loss).sum::<f32>();
                        }
                        take_means(simd, units, bias, own);
                        for (x, target) in own.iter_mut().zip(targets) {
                            *x = if target.is_nan() { 0.0 } else { scale * (*x - target) };
                        }
                    }
                    Form::Binned(_) if targets[0].is_nan() => own.fill(0.0),
                    Form::Binned(bins) => {
                        own.iter_mut().zip(bias).for_each(|(x, bias)| *x += bias);
                        let bin = bins.of(targets[0]);
                        loss -= binned::take_probabilities(simd, bins, own, bin, &mut spare);
                        if scale == 0.0 {
                            own.fill(0.0);
                            continue;
                        }
                        binned::take_gradient(simd, bins, own, bin, &mut spare);
                        let excess = own.iter().map(|x| x * x).sum::<f32>().sqrt() / self.longest;
                        own.iter_mut().for_each(|x| *x *= scale / excess.max(1.0));
                    }
                }
            });
            SPARE.set(spare);
            loss
        };
        host::write_rows(self.outputs, self.losses, |number, outputs, loss| {
            let value = of_row(number, outputs, loss.is_some());
            loss.unwrap_or_default().fill(value);
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (len, coding, table) =
            (self.targets.dim(0)?, self.coding, gpu.kept.coding(self.coding)?);
        let (units, columns) = (coding.count(), coding.owners.len());
        let (width, states) = (coding.outputs(), coding.states());
        let sums = &ops::add(self.outputs, self.bias)?;
        let shares = &scratch((len, states), self.device())?;
        let losses = self.losses.map(|_| scratch((len, units), self.device())).transpose()?;
        let arguments = [
            Out(self.outputs, len * width),
            Out(shares, len * states),
            losses.as_ref().map_or(Null, |losses| Out(losses, len * units)),
            In(sums, len * width),
            In(self.targets, len * columns),
            table.entries(),
            Size(units),
            Size(table.team),
            Size(columns),
            table.numbers(),
            Size(width),
            Size(states),
            Float(self.scale),
            Float(self.longest),
        ];
        gpu.launch("log_loss", len * units * table.team, &arguments)?;
        self.losses.zip(losses).map_or(Ok(()), |(out, each)| {
            ColumnSums { out: &out.flatten_all()?, keep: 0.0, scale: 1.0, values: &each.t()? }.run()
        })
    }
}
