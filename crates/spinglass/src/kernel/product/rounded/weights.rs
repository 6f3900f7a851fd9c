//! A copy of a weight matrix in bytes, which its update renews and every product until the next shares.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use fearless_simd::{Level, dispatch, i32x16, prelude::*, u8x64, u16x32};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::super::matrix::Matrix;
use super::super::prefetch::prefetch;
use super::super::sizes::{Line, PANEL, STRIP};
use super::super::transpose::Square;
use super::panel::{Order, Panel};
use super::round::Column;
use super::unit::Role;
use super::word::BYTES;

/// Empty until a product wants it. It follows from the weights alone, so a resume needs none of it.
#[derive(Default)]
pub struct RoundedWeights(Mutex<Option<ByteMatrix>>);

impl RoundedWeights {
    /// To be called when anything but a [`FusedUpdate`](super::FusedUpdate) changes the weights.
    pub fn forget(&self) {
        *self.lock() = None;
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, Option<ByteMatrix>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Each row has its own unit, which an update knows as soon as it has done that row.
pub struct ByteMatrix {
    /// For each band of sixteen rows, each strip of columns.
    squares: Vec<Square>,
    strips: usize,
    units: Vec<Line>,
}

/// Sixteen rows of a [`ByteMatrix`].
pub struct ByteBand<'a> {
    squares: &'a mut [Square],
    units: &'a mut Line,
}

impl ByteMatrix {
    /// Of a matrix that is stored row by row.
    pub fn new(level: Level, weights: Matrix) -> Self {
        let (bands, strips) = (weights.rows.div_ceil(PANEL), weights.columns.div_ceil(STRIP));
        let (squares, units) = (vec![Square::default(); bands * strips], vec![[0.0; PANEL]; bands]);
        let mut bytes = Self { squares, strips, units };
        let bands =
            bytes.bands().into_par_iter().zip(weights.values.par_chunks(PANEL * weights.columns));
        bands.for_each(|(mut band, values)| {
            for (lane, row) in values.chunks(weights.columns).enumerate() {
                dispatch!(level, simd => band.round_row(simd, lane, row));
            }
        });
        bytes
    }

    pub fn bands(&mut self) -> Vec<ByteBand<'_>> {
        let bands = self.squares.chunks_mut(self.strips).zip(&mut self.units);
        bands.map(|(squares, units)| ByteBand { squares, units }).collect()
    }

    pub fn units(&self) -> &[f32] {
        self.units.as_flattened()
    }

    /// Fills the panels of the strip at `column`. Its terms differ in their units, so the left factor
    /// must have been multiplied by those.
    #[simd]
    pub fn fill<S: Simd>(&self, simd: S, terms: Range<usize>, column: usize, panels: &mut [Panel]) {
        for panel in &mut *panels {
            panel.resize(terms.len().div_ceil(BYTES));
            (panel.units, panel.order) = ([1.0; PANEL], Order::ByTerm);
        }
        for (number, first) in terms.step_by(PANEL).enumerate() {
            let place = first / PANEL * self.strips + column / STRIP;
            self.prefetch(place + 2 * self.strips);
            for (word, rows) in
                (number * PANEL / BYTES..).zip(self.squares[place].0.as_chunks::<BYTES>().0)
            {
                let mut bytes = [u8x64::splat(simd, 0); BYTES];
                for (bytes, row) in bytes.iter_mut().zip(rows) {
                    *bytes = i32x16::load_array_ref(simd, row).bitcast();
                }
                let (upper, lower) = (bytes[0].interleave(bytes[1]), bytes[2].interleave(bytes[3]));
                let (a, b) =
                    upper.0.bitcast::<u16x32<S>>().interleave(lower.0.bitcast::<u16x32<S>>());
                let (c, d) =
                    upper.1.bitcast::<u16x32<S>>().interleave(lower.1.bitcast::<u16x32<S>>());
                for (panel, line) in panels.iter_mut().zip([a, b, c, d]) {
                    let out = &mut Square::lines_mut(&mut panel.squares)[word];
                    line.bitcast::<i32x16<S>>().store_array(out);
                }
            }
        }
    }

    /// Fills the panels of the transpose's strip at `column`.
    #[simd]
    pub fn fill_transposed<S: Simd>(
        &self,
        simd: S,
        terms: Range<usize>,
        column: usize,
        panels: &mut [Panel],
    ) {
        for (band, panel) in (column / PANEL..).zip(panels) {
            panel.resize(terms.len().div_ceil(BYTES));
            (panel.units, panel.order) = (self.units[band], Order::ByTerm);
            for (place, out) in (band * self.strips + terms.start / STRIP..).zip(&mut panel.squares)
            {
                self.prefetch(place + self.strips);
                *out = self.squares[place].transposed(simd);
            }
        }
    }

    #[inline(always)]
    fn prefetch(&self, square: usize) {
        (0..PANEL).for_each(|line| prefetch(Square::lines(&self.squares), square * PANEL + line));
    }
}

impl ByteBand<'_> {
    #[simd]
    pub fn round_row<S: Simd>(&mut self, simd: S, lane: usize, values: &[f32]) {
        let (role, ahead) = (Role::Weights, values.len());
        let row = Column { values, multipliers: None, role, corner: [0, 0], ahead };
        self.units[lane] = row.round::<S, BYTES>(simd, self.squares, lane);
    }
}
