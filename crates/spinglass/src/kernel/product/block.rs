//! The part of a product's output that one thread owns.

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::sizes::PANEL;

/// A rectangle of the output, which no other block overlaps.
pub struct Block<'a> {
    // Private, since writing through `output` is sound only within the ranges that `split` gave.
    rows: Range<usize>,
    columns: Range<usize>,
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

    #[inline(always)]
    pub fn rows(&self) -> Range<usize> {
        self.rows.clone()
    }

    #[inline(always)]
    pub fn columns(&self) -> Range<usize> {
        self.columns.clone()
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
