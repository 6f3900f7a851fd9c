//! Copies a strip of the right factor into the order in which it is read.

use std::cell::RefCell;
use std::ops::Range;

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::line::Lines;
use super::matrix::Matrix;
use super::prefetch::prefetch;
use super::sizes::{Line, PANEL, PANELS};
use super::transpose::transpose;

const PREFETCH_ROWS: usize = 12;

/// Panels, one after another, each with a line for every term of the sum.
#[derive(Default)]
pub struct Strip {
    lines: Lines,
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
        &self.lines.get()[panel * self.depth..][..self.depth]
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
        self.lines.resize(panels * depth);
        let lines = self.lines.get_mut();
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
