//! The part of a product's output that one thread owns.

use std::marker::PhantomData;
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};

use super::line;
use super::prefetch::prefetch_at;
use super::sizes::{PANEL, PANELS};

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

    /// The block's part of one of its rows.
    #[inline(always)]
    pub fn row(&mut self, row: usize) -> &mut [f32] {
        assert!(self.rows.contains(&row));
        let start = row * self.stride + self.columns.start;
        // SAFETY: the cells are inside this block's rectangle, which `split` cut from the output.
        unsafe { std::slice::from_raw_parts_mut(self.output.add(start), self.columns.len()) }
    }

    /// Asks for a row ahead of its use. Any row will do.
    #[inline(always)]
    pub fn prefetch(&self, row: usize) {
        let start = self.output.wrapping_add(row * self.stride + self.columns.start);
        for panel in 0..=PANELS {
            prefetch_at(start.wrapping_add(panel * PANEL));
        }
    }

    #[inline(always)]
    pub fn load<S: Simd>(&mut self, simd: S, row: usize, panel: usize) -> f32x16<S> {
        line::load(simd, &self.row(row)[panel * PANEL..])
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, row: usize, panel: usize, sums: f32x16<S>) {
        line::store(sums, &mut self.row(row)[panel * PANEL..]);
    }
}
