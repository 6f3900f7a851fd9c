//! A view of a product's factor.

use candle_core::Tensor;
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::sizes::PANEL;
use super::transpose::transpose;
use crate::Result;
use crate::kernel::host::PIECE;

/// A factor as it lies in memory.
pub fn stored(factor: &Tensor) -> Result<Tensor> {
    Ok(if factor.is_contiguous() { factor.clone() } else { factor.t()? })
}

#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub values: &'a [f32],
    pub rows: usize,
    pub columns: usize,
    /// Whether `values` runs column by column.
    pub transposed: bool,
}

impl<'a> Matrix<'a> {
    pub fn new(values: &'a [f32], factor: &Tensor) -> Result<Self> {
        let (rows, columns) = factor.dims2()?;
        Ok(Self { values, rows, columns, transposed: !factor.is_contiguous() })
    }

    pub fn turned(self) -> Self {
        Self { rows: self.columns, columns: self.rows, transposed: !self.transposed, ..self }
    }

    /// The share of a sample of its entries that are not zero. A small matrix counts as dense.
    pub fn density(self) -> f32 {
        const SAMPLES: usize = 1024;
        if self.values.len() < SAMPLES {
            return 1.0;
        }
        let sample = (0..SAMPLES).map(|i| self.values[i * 7919 % self.values.len()]);
        sample.filter(|&x| x != 0.0).count() as f32 / SAMPLES as f32
    }

    /// Its values row by row. Transposed ones are copied into `spare` for the purpose.
    pub fn by_rows(self, spare: &'a mut Vec<f32>) -> &'a [f32] {
        if !self.transposed {
            return self.values;
        }
        spare.resize(spare.len().max(self.values.len()), 0.0);
        let copy = &mut spare[..self.values.len()];
        let bands = copy.par_chunks_mut(PANEL * self.columns).enumerate();
        bands.with_min_len(PIECE.div_ceil(PANEL * self.columns)).for_each(|(band, out)| {
            let (from, shape) = (&self.values[band * PANEL..], (self.columns, out.len() / self.columns));
            dispatch!(Level::new(), simd => transpose(simd, from, self.rows, shape, out, self.columns, 1.0));
        });
        copy
    }
}
