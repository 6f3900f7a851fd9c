//! Copies a strip of the right factor into the order in which it is read.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::{f32x4, f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::matrix::Matrix;

/// Columns in a panel: one cache line, and one to four vector registers.
pub const PANEL: usize = 16;
/// Panels in a full strip.
pub const PANELS: usize = 4;
pub const STRIP: usize = PANEL * PANELS;

/// Terms packed at a time, so that a strip stays in the second-level cache.
pub const DEPTH: usize = 512;
const PREFETCH_ROWS: usize = 12;

pub type Line = [f32; PANEL];

/// Panels, one after another, each with a line for every term of the sum.
#[derive(Default)]
pub struct Strip {
    memory: Vec<f32>,
    pub panels: usize,
    pub depth: usize,
}

impl Strip {
    /// Lends out this thread's own strip.
    pub fn with_spare(body: impl FnOnce(&mut Self)) {
        thread_local!(static SPARE: RefCell<Strip> = RefCell::default());
        SPARE.with_borrow_mut(body);
    }

    #[inline(always)]
    pub fn panel(&self, panel: usize) -> &[Line] {
        &self.memory[self.first_line()..].as_chunks().0[panel * self.depth..][..self.depth]
    }

    #[inline(always)]
    pub fn first_panels<const COUNT: usize>(&self) -> [&[Line]; COUNT] {
        // `array::from_fn` would not be inlined.
        let mut panels = [self.panel(0); COUNT];
        for (number, panel) in panels.iter_mut().enumerate() {
            *panel = self.panel(number);
        }
        panels
    }

    /// Where one register holds a whole line, there are enough for a tile across the whole strip.
    #[inline(always)]
    pub fn fits_registers<S: Simd>(&self) -> bool {
        S::f32s::LEN == PANEL && self.panels == PANELS
    }

    #[inline(always)]
    fn first_line(&self) -> usize {
        self.memory.as_ptr().align_offset(size_of::<Line>())
    }

    /// Takes these rows and columns of `right`, times `scale`.
    #[simd]
    pub fn pack<S: Simd>(
        &mut self,
        simd: S,
        right: Matrix,
        terms: Range<usize>,
        columns: Range<usize>,
        scale: f32,
    ) {
        let (panels, depth) = (columns.len().div_ceil(PANEL), terms.len());
        (self.panels, self.depth) = (panels, depth);
        self.memory.resize(self.memory.len().max((panels * depth + 1) * PANEL), 0.0);
        let first = self.first_line();
        let lines: &mut [Line] = &mut self.memory[first..].as_chunks_mut().0[..panels * depth];
        if !columns.len().is_multiple_of(PANEL) {
            lines[(panels - 1) * depth..].fill([0.0; PANEL]);
        }
        if right.transposed {
            for (panel, column) in lines.chunks_mut(depth).zip(columns.clone().step_by(PANEL)) {
                let from = &right.values[column * right.rows + terms.start..];
                let shape = (PANEL.min(columns.end - column), depth);
                transpose(simd, from, right.rows, shape, panel.as_flattened_mut(), PANEL, scale);
            }
        } else {
            for (line, term) in terms.enumerate() {
                for panel in 0..=PANELS {
                    prefetch(
                        right.values,
                        (term + PREFETCH_ROWS) * right.columns + columns.start + panel * PANEL,
                    );
                }
                let (whole, rest) =
                    right.values[term * right.columns..][columns.clone()].as_chunks();
                for (panel, values) in whole.iter().enumerate() {
                    (f32x16::load_array_ref(simd, values) * scale)
                        .store_array(&mut lines[panel * depth + line]);
                }
                for (lane, value) in rest.iter().enumerate() {
                    lines[whole.len() * depth + line][lane] = value * scale;
                }
            }
        }
    }
}

/// Writes `scale` × the transpose of a matrix of this shape. Each side has its own row stride.
#[simd]
pub fn transpose<S: Simd>(
    simd: S,
    from: &[f32],
    from_stride: usize,
    shape: (usize, usize),
    to: &mut [f32],
    to_stride: usize,
    scale: f32,
) {
    let (rows, columns) = shape;
    assert!((rows - 1) * from_stride + columns <= from.len());
    assert!((columns - 1) * to_stride + rows <= to.len());
    let (tiled_rows, tiled_columns) = (rows / 4 * 4, columns / 4 * 4);
    for row in (0..tiled_rows).step_by(4) {
        for column in (0..tiled_columns).step_by(4) {
            // Every four tiles ask between them for a line of each of the next four rows.
            prefetch(from, (row + 4 + column / 4 % 4) * from_stride + column / PANEL * PANEL);
            let mut tile = [f32x4::splat(simd, 0.0); 4];
            for (i, four) in tile.iter_mut().enumerate() {
                let at = (row + i) * from_stride + column;
                // SAFETY: the tile is inside the shape, whose last cell the assertion covers.
                *four = f32x4::from_slice(simd, unsafe { from.get_unchecked(at..at + 4) }) * scale;
            }
            let (even, odd) = (tile[0].interleave(tile[2]), tile[1].interleave(tile[3]));
            let (low, high) = (even.0.interleave(odd.0), even.1.interleave(odd.1));
            for (i, four) in [low.0, low.1, high.0, high.1].into_iter().enumerate() {
                let at = (column + i) * to_stride + row;
                // SAFETY: as above.
                four.store_slice(unsafe { to.get_unchecked_mut(at..at + 4) });
            }
        }
    }
    for row in 0..rows {
        for column in if row < tiled_rows { tiled_columns } else { 0 }..columns {
            to[column * to_stride + row] = from[row * from_stride + column] * scale;
        }
    }
}

/// Asks for a line that lies too far off for the processor to foresee. Any index will do.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn prefetch(values: &[f32], index: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(values.as_ptr().wrapping_add(index).cast());
    }
}
