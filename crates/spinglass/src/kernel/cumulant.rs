//! Sums a layer out.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cuda::Argument::{In, Out, Size};
use super::cuda::{Gpu, WARP};
use super::units::sum_cumulants;
use super::{Kernel, assign, host};
use crate::Result;
use crate::units::Units;

/// Adds Σ Γ(input + bias) over each row of `inputs` to that row's place in `out`.
pub struct Cumulant<'a> {
    pub out: &'a Tensor,
    /// Working space, which is left holding anything.
    pub inputs: &'a Tensor,
    pub bias: &'a Tensor,
    pub units: &'a Units,
}

impl Kernel for Cumulant<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        assign(
            self.out,
            &(self.out + self.units.cumulant(&self.inputs.broadcast_add(self.bias)?)?)?,
        )
    }

    fn cpu(&self) -> Result<()> {
        let bias = host::read::<f32>(self.bias)?;
        let bias = &*bias;
        host::write(self.out, |out| {
            host::write(self.inputs, |inputs| {
                let rows = out.par_iter_mut().zip_eq(inputs.par_chunks_mut(bias.len()));
                rows.with_min_len(host::PIECE.div_ceil(4 * bias.len())).for_each(
                    |(out, inputs)| {
                        inputs.iter_mut().zip(bias).for_each(|(input, bias)| *input += bias);
                        *out += cumulant(self.units, inputs) as f32;
                    },
                );
                Ok(())
            })
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (rows, columns, table) =
            (self.out.elem_count(), self.units.columns(), gpu.kept.table(self.units)?);
        let (inputs, bias) = (Out(self.inputs, rows * columns), In(self.bias, columns));
        gpu.launch(
            "cumulant",
            rows * table.team.max(WARP),
            &[Out(self.out, rows), inputs, bias, table.entries(), Size(table.units), Size(columns)],
        )
    }
}

/// Σ Γ over one row of inputs, which it overwrites.
pub fn cumulant(units: &Units, inputs: &mut [f32]) -> f64 {
    dispatch!(Level::new(), simd => sum_cumulants(simd, units, inputs))
}
