//! The reconstruction loss of an output layer, and its gradient.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{Float, In, Null, Out, Size};
use super::cuda::Gpu;
use super::units::{take_losses, take_means};
use super::{Kernel, assign, host};
use crate::Result;
use crate::units::Units;

pub struct Loss<'a> {
    /// Holds the inputs without their bias, and receives `scale` × (mean − target).
    pub values: &'a Tensor,
    pub bias: &'a Tensor,
    pub units: &'a Units,
    /// Where one is NaN, the loss and its gradient are 0.
    pub targets: &'a Tensor,
    pub scale: f32,
    /// Receives each cell's loss, unscaled.
    pub losses: Option<&'a Tensor>,
}

impl Kernel for Loss<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<()> {
        let inputs = self.values.broadcast_add(self.bias)?;
        let (known, zeros) = (self.targets.eq(self.targets)?, inputs.zeros_like()?);
        if let Some(losses) = self.losses {
            assign(losses, &known.where_cond(&self.units.loss(&inputs, self.targets)?, &zeros)?)?;
        }
        let misses = known.where_cond(&(self.units.mean(&inputs)? - self.targets)?, &zeros)?;
        assign(self.values, &(misses * f64::from(self.scale))?)
    }

    fn cpu(&self) -> Result<()> {
        let (bias, targets) = (host::read(self.bias)?, host::read::<f32>(self.targets)?);
        let (bias, targets, scale) = (&*bias, &*targets, self.scale);
        host::write_rows(self.values, self.losses, |row, values, losses| {
            let targets = &targets[row * values.len()..][..values.len()];
            dispatch!(Level::new(), simd => {
                if let Some(losses) = losses {
                    losses.iter_mut().zip(values.iter().zip(bias)).for_each(|(x, (v, b))| *x = v + b);
                    take_losses(simd, self.units, targets, losses);
                    losses.iter_mut().zip(targets).for_each(|(x, &target)| *x = if_known(target, *x));
                }
                take_means(simd, self.units, bias, values);
                for (x, &target) in values.iter_mut().zip(targets) {
                    *x = if_known(target, scale * (*x - target));
                }
            });
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (rows, columns) = (self.values.dim(0)?, self.units.columns());
        let (cells, table) = (rows * columns, gpu.kept.table(self.units)?);
        let arguments = [
            Out(self.values, cells),
            In(self.bias, columns),
            table.entries(),
            Size(table.units),
            Size(columns),
            In(self.targets, cells),
            Float(self.scale),
            self.losses.map_or(Null, |losses| Out(losses, cells)),
        ];
        gpu.launch("loss", table.threads(rows), &arguments)
    }
}

#[inline(always)]
fn if_known(target: f32, value: f32) -> f32 {
    if target.is_nan() { 0.0 } else { value }
}
