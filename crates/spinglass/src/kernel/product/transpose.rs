//! Turns a matrix over, a tile at a time.

use fearless_simd::{f32x4, prelude::*};
use fearless_simd_macros::simd;

use super::prefetch::prefetch;
use super::sizes::PANEL;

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
