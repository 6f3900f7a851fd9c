//! Rectified linear units with dropout, forward and back.

use candle_core::{DType, Device, Tensor};
use fearless_simd::{Level, dispatch, prelude::*, u32x16};

use crate::kernel::cuda::Argument::{Float, In, Out, Random, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::{Kernel, assign, host};
use crate::units::LANES;
use crate::{Key, Result};

pub struct Rectify<'a> {
    /// Holds the inputs without their bias, and receives the activities.
    pub values: &'a Tensor,
    pub bias: &'a Tensor,
    /// The probability that a unit is set to zero. The others grow to make up for it.
    pub dropout: f32,
    /// A row takes one of its rows for each lane, so that its numbers come a vector at a time.
    pub key: Key,
}

impl Kernel for Rectify<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<()> {
        let mut values = self.values.broadcast_add(self.bias)?.relu()?;
        if self.dropout > 0.0 {
            let (rows, units) = values.dims2()?;
            let uniform = self.key.uniform((rows * LANES, units.div_ceil(LANES)), self.device())?;
            let uniform = uniform.reshape((rows, LANES, ()))?.transpose(1, 2)?.flatten_from(1)?;
            let kept = uniform.narrow(1, 0, units)?.ge(self.dropout)?;
            values = ((values * kept.to_dtype(DType::F32)?)? / f64::from(1.0 - self.dropout))?;
        }
        assign(self.values, &values)
    }

    fn cpu(&self) -> Result<()> {
        let (bias, dropout) = (host::read::<f32>(self.bias)?, self.dropout);
        let (bias, growth) = (&*bias, 1.0 / (1.0 - dropout));
        host::write_rows(self.values, None, |row, values, _| {
            dispatch!(Level::new(), simd => {
                for (x, bias) in values.iter_mut().zip(bias) {
                    let grown = growth * (*x + bias);
                    *x = if grown < 0.0 { 0.0 } else { grown };
                }
                if dropout > 0.0 {
                    let streams = std::array::from_fn(|lane| (row * LANES + lane) as u32);
                    let (streams, mut uniform) = (u32x16::load_array(simd, streams), [[0.0; LANES]; 4]);
                    for (block, values) in values.chunks_mut(4 * LANES).enumerate() {
                        for (lanes, line) in self.key.uniform_lanes(streams, block).iter().zip(&mut uniform) {
                            lanes.store_array(line);
                        }
                        for (x, &u) in values.iter_mut().zip(uniform.as_flattened()) {
                            *x = if u < dropout { 0.0 } else { *x };
                        }
                    }
                }
            });
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (cells, columns) = (self.values.elem_count(), self.values.dim(1)?);
        let arguments = [
            Out(self.values, cells),
            In(self.bias, columns),
            Size(columns),
            Float(self.dropout),
            Random(self.key),
        ];
        gpu.launch("rectify", cells, &arguments)
    }
}

/// Zeroes the `deltas` of units that were inactive or dropped.
pub struct RectifyBack<'a> {
    pub deltas: &'a Tensor,
    pub activities: &'a Tensor,
}

impl Kernel for RectifyBack<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.deltas.device()
    }

    fn reference(&self) -> Result<()> {
        assign(self.deltas, &(self.deltas * self.activities.gt(0f32)?.to_dtype(DType::F32)?)?)
    }

    fn cpu(&self) -> Result<()> {
        let activities = host::read::<f32>(self.activities)?;
        let activities = &*activities;
        host::write_rows(self.deltas, None, |row, deltas, _| {
            let activities = &activities[row * deltas.len()..];
            dispatch!(Level::new(), _ => for (delta, &activity) in deltas.iter_mut().zip(activities) {
                *delta = if activity > 0.0 { *delta } else { 0.0 };
            });
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let cells = self.deltas.elem_count();
        gpu.launch("rectify_back", cells, &[Out(self.deltas, cells), In(self.activities, cells)])
    }
}
