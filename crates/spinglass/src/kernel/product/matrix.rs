//! Views of a product's factors, and of the parts of its output that threads own.

use std::marker::PhantomData;
use std::ops::Range;

use candle_core::Tensor;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::pack::{PANEL, transpose};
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

/// A rectangle of the output, which no other block overlaps.
pub struct Block<'a> {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
    output: *mut f32,
    stride: usize,
    borrow: PhantomData<&'a mut [f32]>,
}

// SAFETY: a block touches only its own rectangle, so it is as exclusive as a `&mut`.
unsafe impl Send for Block<'_> {}

impl<'a> Block<'a> {
    /// Cuts a matrix into strips of columns, and those into bands if threads would go short.
    pub fn split(out: &'a mut [f32], columns: usize, width: usize, threads: usize) -> Vec<Self> {
        // A whole number of panels, and of dense tiles.
        const SHORTEST_BAND: usize = 48;
        let rows = out.len() / columns;
        let bands = (2 * threads).div_ceil(columns.div_ceil(width));
        let height = rows.div_ceil(bands).next_multiple_of(SHORTEST_BAND);
        let output = out.as_mut_ptr();
        let cut = |len: usize, step| (0..len).step_by(step).map(move |at| at..len.min(at + step));
        let strips = cut(columns, width).flat_map(|strip| {
            cut(rows, height).map(move |rows| Self {
                rows,
                columns: strip.clone(),
                output,
                stride: columns,
                borrow: PhantomData,
            })
        });
        strips.collect()
    }

    /// The cells of one panel in one of the block's rows. The last panel may be narrow.
    #[inline(always)]
    fn cells(&mut self, row: usize, panel: usize) -> &mut [f32] {
        let start = self.columns.start + panel * PANEL;
        assert!(self.rows.contains(&row) && start < self.columns.end);
        let len = PANEL.min(self.columns.end - start);
        // SAFETY: the cells are inside this block's rectangle, which `split` cut from the output.
        unsafe { std::slice::from_raw_parts_mut(self.output.add(row * self.stride + start), len) }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, row: usize, panel: usize) -> f32x16<S> {
        let cells = self.cells(row, panel);
        if cells.len() == PANEL {
            return f32x16::from_slice(simd, cells);
        }
        let mut padded = [0.0; PANEL];
        padded[..cells.len()].copy_from_slice(cells);
        f32x16::load_array(simd, padded)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, row: usize, panel: usize, sums: f32x16<S>) {
        let cells = self.cells(row, panel);
        if cells.len() == PANEL {
            sums.store_slice(cells);
        } else {
            cells.copy_from_slice(&sums.to_array()[..cells.len()]);
        }
    }
}
