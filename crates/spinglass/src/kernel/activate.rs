//! From a layer's summed inputs to its means, and perhaps to drawn states, in one pass.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{self, In, Null, Out, Random, Size};
use super::cuda::{Gpu, UnitTable};
use super::draw_words::draw_words;
use super::product::Epilogue;
use super::units::{draw, take_means};
use super::{Kernel, assign, host};
use crate::units::Units;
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
        let table = gpu.kept.table(self.units)?;
        gpu.launch("activate", table.threads(self.values.dim(0)?), &self.arguments(&table)?)?;
        self.draw.map_or(Ok(()), |(states, key)| draw_words(gpu, states, self.units, None, key))
    }
}

impl Epilogue for Activate<'_> {
    const AFTER_PRODUCT: &'static str = "multiply_and_activate";

    fn units(&self) -> &Units {
        self.units
    }

    fn arguments<'a>(&'a self, table: &'a UnitTable) -> Result<Vec<Argument<'a>>> {
        let (columns, (states, key)) = (self.units.columns(), self.draw.unzip());
        let cells = self.values.dim(0)? * columns;
        Ok(vec![
            Out(self.values, cells),
            In(self.bias, columns),
            table.entries(),
            Size(table.units),
            Size(columns),
            states.map_or(Null, |states| Out(states, cells)),
            Random(key.unwrap_or(Key::new(0))),
            self.centre.map_or(Null, |centre| In(centre, columns)),
        ])
    }
}
