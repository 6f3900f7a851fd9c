//! Turns a matrix over, a square of vector registers at a time.

use fearless_simd::{i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::line;
use super::prefetch::prefetch;
use super::sizes::PANEL;

/// As many lines as a line has lanes, each of 32 bits.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub struct Square(pub [[i32; PANEL]; PANEL]);

impl Square {
    #[inline(always)]
    pub fn lines(squares: &[Self]) -> &[[i32; PANEL]] {
        // SAFETY: a square is exactly its lines, with no padding.
        unsafe { std::slice::from_raw_parts(squares.as_ptr().cast(), squares.len() * PANEL) }
    }

    #[inline(always)]
    pub fn lines_mut(squares: &mut [Self]) -> &mut [[i32; PANEL]] {
        // SAFETY: as above.
        unsafe {
            std::slice::from_raw_parts_mut(squares.as_mut_ptr().cast(), squares.len() * PANEL)
        }
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
    pub fn transposed<S: Simd>(&self, simd: S) -> Self {
        let (side, mut out) = (S::i32s::LEN, Self::default());
        for top in 0..PANEL / side {
            for left in 0..PANEL / side {
                let mut rows = [S::i32s::splat(simd, 0); PANEL];
                for i in 0..side {
                    rows[i] =
                        S::i32s::from_slice(simd, &self.0[top * side + i][left * side..][..side]);
                }
                // Each perfect shuffle moves one bit of the row's number into the column's.
                for _ in 0..side.ilog2() {
                    let before = rows;
                    for i in 0..side / 2 {
                        (rows[2 * i], rows[2 * i + 1]) = before[i].interleave(before[i + side / 2]);
                    }
                }
                for i in 0..side {
                    rows[i].store_slice(&mut out.0[left * side + i][top * side..][..side]);
                }
            }
        }
        out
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
    let ((rows, columns), mut square) = (shape, Square::default());
    for row in (0..rows).step_by(PANEL) {
        let height = PANEL.min(rows - row);
        for column in (0..columns).step_by(PANEL) {
            for (i, bits) in square.0[..height].iter_mut().enumerate() {
                let start = (row + i) * from_stride + column;
                prefetch(from, start + PANEL * from_stride);
                let values = line::load(simd, &from[start..]) * scale;
                values.bitcast::<i32x16<S>>().store_array(bits);
            }
            let turned = square.transposed(simd);
            for (i, bits) in turned.0[..PANEL.min(columns - column)].iter().enumerate() {
                let values = i32x16::load_array_ref(simd, bits).bitcast();
                line::store(values, &mut to[(column + i) * to_stride + row..][..height]);
            }
        }
    }
}
