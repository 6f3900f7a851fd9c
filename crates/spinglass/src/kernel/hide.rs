//! Puts stand-ins where a net is not to see its input: at blanks, and at units chosen by chance.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{Float, In, Out, Random, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::units::Units;
use crate::{Key, Result};

pub struct Hide<'a> {
    pub values: &'a Tensor,
    /// A unit's columns are hidden together.
    pub units: &'a Units,
    /// One for each column.
    pub stand_ins: &'a Tensor,
    /// That a row has units hidden by chance, and then that each one is.
    pub chances: [f32; 2],
    pub key: Key,
}

impl Kernel for Hide<'_> {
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
        let has_any = uniform.narrow(1, columns, 1)?.lt(self.chances[0])?;
        let uniform = uniform.index_select(&Tensor::from_iter(firsts, self.device())?, 1)?;
        let hidden = uniform
            .lt(self.chances[1])?
            .broadcast_minimum(&has_any)?
            .maximum(&self.values.ne(self.values)?)?;
        let stand_ins = self.stand_ins.broadcast_as(self.values.shape())?;
        assign(self.values, &hidden.where_cond(&stand_ins, self.values)?)
    }

    fn cpu(&self) -> Result<()> {
        let stand_ins = host::read::<f32>(self.stand_ins)?;
        let stand_ins = &*stand_ins;
        host::write_rows(self.values, None, |row, values, _| {
            let has_any = self.key.uniform_at(row, values.len()) < self.chances[0];
            let chance = if has_any { self.chances[1] } else { 0.0 };
            let mut uniform = vec![0.0; values.len()];
            dispatch!(Level::new(), _ => {
                self.key.fill_uniform(row, &mut uniform);
                for span in self.units.spans().filter(|span| span.kind.columns() > 1) {
                    let units = uniform[span.columns].chunks_mut(span.kind.columns());
                    units.for_each(|unit| unit.fill(unit[0]));
                }
                for ((x, &stand_in), &u) in values.iter_mut().zip(stand_ins).zip(&uniform) {
                    *x = if (u < chance) | x.is_nan() { stand_in } else { *x };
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
            In(self.stand_ins, columns),
            Float(self.chances[0]),
            Float(self.chances[1]),
            Random(self.key),
        ];
        gpu.launch("hide", rows * table.units, &arguments)
    }
}
