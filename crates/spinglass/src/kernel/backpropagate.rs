//! Carries a gradient back through the activations of a layer.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{In, Out, Size};
use super::cuda::Gpu;
use super::units::apply_slopes;
use super::{Kernel, assign, host};
use crate::Result;
use crate::units::Units;

/// Multiplies `deltas` by each unit's slope at its mean, which is `outputs` + `centre`.
pub struct Backpropagate<'a> {
    pub deltas: &'a Tensor,
    pub outputs: &'a Tensor,
    pub centre: &'a Tensor,
    /// Each must have a slope.
    pub units: &'a Units,
}

impl Kernel for Backpropagate<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.deltas.device()
    }

    fn reference(&self) -> Result<()> {
        let means = self.outputs.broadcast_add(self.centre)?;
        assign(self.deltas, &(self.deltas * self.units.slope(&means)?)?)
    }

    fn cpu(&self) -> Result<()> {
        let (outputs, centre) = (host::read::<f32>(self.outputs)?, host::read::<f32>(self.centre)?);
        let (outputs, centre) = (&*outputs, &*centre);
        host::write_rows(self.deltas, None, |row, deltas, _| {
            let outputs = &outputs[row * deltas.len()..][..deltas.len()];
            dispatch!(Level::new(), simd => apply_slopes(simd, self.units, outputs, centre, deltas));
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let &Self { deltas, outputs, centre, units } = self;
        let (rows, columns, table) = (deltas.dim(0)?, units.columns(), gpu.kept.table(units)?);
        let arguments = [
            Out(deltas, rows * columns),
            In(outputs, rows * columns),
            In(centre, columns),
            table.entries(),
            Size(table.units),
            Size(columns),
        ];
        gpu.launch("backpropagate", table.threads(rows), &arguments)
    }
}
