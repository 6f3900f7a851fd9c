//! Carries a gradient back through the activations of a layer.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{self, In, Out, Size};
use super::cuda::{Gpu, UnitTable};
use super::product::Epilogue;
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
        let table = gpu.kept.table(self.units)?;
        gpu.launch("backpropagate", table.threads(self.deltas.dim(0)?), &self.arguments(&table)?)
    }
}

impl Epilogue for Backpropagate<'_> {
    const AFTER_PRODUCT: &'static str = "multiply_and_backpropagate";

    fn units(&self) -> &Units {
        self.units
    }

    fn arguments<'a>(&'a self, table: &'a UnitTable) -> Result<Vec<Argument<'a>>> {
        let (rows, columns) = (self.deltas.dim(0)?, self.units.columns());
        Ok(vec![
            Out(self.deltas, rows * columns),
            In(self.outputs, rows * columns),
            In(self.centre, columns),
            table.entries(),
            Size(table.units),
            Size(columns),
        ])
    }
}
