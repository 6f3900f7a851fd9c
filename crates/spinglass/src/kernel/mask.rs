//! Replaces missing inputs, and units chosen at random: masking noise and dropout.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{Float, In, Out, Random, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::units::Units;
use crate::{Key, Result};

pub struct Mask<'a> {
    pub values: &'a Tensor,
    /// A unit's columns are masked together.
    pub units: &'a Units,
    /// One for each column.
    pub replacements: &'a Tensor,
    /// The probability that a row has units masked at random, and then that each of its units is.
    pub probabilities: [f32; 2],
    pub key: Key,
}

impl Kernel for Mask<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<()> {
        let firsts = self
            .units
            .each()
            .flat_map(|unit| std::iter::repeat_n(unit.columns.start as u32, unit.columns.len()));
        let (rows, columns) = self.values.dims2()?;
        let uniform = self.key.uniform((rows, columns + 1), self.device())?;
        let has_any = uniform.narrow(1, columns, 1)?.lt(self.probabilities[0])?;
        let uniform = uniform.index_select(&Tensor::from_iter(firsts, self.device())?, 1)?;
        let masked = uniform
            .lt(self.probabilities[1])?
            .broadcast_minimum(&has_any)?
            .maximum(&self.values.ne(self.values)?)?;
        let replacements = self.replacements.broadcast_as(self.values.shape())?;
        assign(self.values, &masked.where_cond(&replacements, self.values)?)
    }

    fn cpu(&self) -> Result<()> {
        let replacements = host::read::<f32>(self.replacements)?;
        let replacements = &*replacements;
        host::write_rows(self.values, None, |row, values, _| {
            let has_any = self.key.uniform_at(row, values.len()) < self.probabilities[0];
            let probability = if has_any { self.probabilities[1] } else { 0.0 };
            let mut uniform = vec![0.0; values.len()];
            dispatch!(Level::new(), simd => {
                self.key.fill_uniform(simd, row, &mut uniform);
                for span in self.units.spans().filter(|span| span.kind.columns() > 1) {
                    let units = uniform[span.columns].chunks_mut(span.kind.columns());
                    units.for_each(|unit| unit.fill(unit[0]));
                }
                for ((x, &replacement), &u) in values.iter_mut().zip(replacements).zip(&uniform) {
                    *x = if (u < probability) | x.is_nan() { replacement } else { *x };
                }
            });
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let ((rows, columns), table) = (self.values.dims2()?, gpu.kept.table(self.units)?);
        let arguments = [
            Out(self.values, rows * columns),
            table.entries(),
            Size(table.units),
            Size(columns),
            In(self.replacements, columns),
            Float(self.probabilities[0]),
            Float(self.probabilities[1]),
            Random(self.key),
        ];
        gpu.launch("mask_units", table.threads(rows), &arguments)
    }
}
