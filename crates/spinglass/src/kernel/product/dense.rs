//! The micro-kernel: a tile of sums stays in registers while its terms stream past.

use fearless_simd::{f32x16, prelude::*};
use fearless_simd_macros::simd;

use super::block::Block;
use super::line;
use super::pack::Strip;
use super::sizes::{PANEL, PANELS};

const ROWS: usize = 6;

/// Multiplies the block's rows of `left`, which lie `stride` apart, by the strip.
#[simd]
pub fn multiply<S: Simd>(
    simd: S,
    block: &mut Block,
    left: &[f32],
    stride: usize,
    strip: &Strip,
    keep: f32,
) {
    for row in block.rows().step_by(ROWS) {
        // A tile that hangs over the end repeats the last row.
        let mut rows = [&left[..0]; ROWS];
        for (i, terms) in rows.iter_mut().enumerate() {
            *terms = &left[(row + i).min(block.rows().end - 1) * stride..];
        }
        // Where one register holds a whole line, there are enough for a tile across the strip.
        match if S::f32s::LEN == PANEL { strip.panels } else { 1 } {
            1 => {
                for panel in 0..strip.panels {
                    tile::<S, 1>(simd, block, row, panel, rows, strip, keep);
                }
            }
            2 => tile::<S, 2>(simd, block, row, 0, rows, strip, keep),
            3 => tile::<S, 3>(simd, block, row, 0, rows, strip, keep),
            _ => tile::<S, PANELS>(simd, block, row, 0, rows, strip, keep),
        }
    }
}

#[simd]
#[inline(never)]
#[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
fn tile<S: Simd, const WIDTH: usize>(
    simd: S,
    block: &mut Block,
    row: usize,
    panel: usize,
    left: [&[f32]; ROWS],
    strip: &Strip,
    keep: f32,
) {
    let (depth, height) = (strip.depth, ROWS.min(block.rows().end - row));
    let (zero, mut left) = (f32x16::splat(simd, 0.0), left);
    let mut panels = [strip.panel(panel); WIDTH];
    for j in 0..WIDTH {
        panels[j] = &strip.panel(panel + j)[..depth];
    }
    for terms in &mut left {
        *terms = &terms[..depth];
    }
    // Cells are indexed at run time, so they lie in memory, and the sums must be a copy of them.
    let (mut cells, mut sums) = ([[zero; WIDTH]; ROWS], [[zero; WIDTH]; ROWS]);
    if keep != 0.0 {
        for i in 0..height {
            let values = &block.row(row + i)[panel * PANEL..];
            for j in 0..WIDTH {
                cells[i][j] = line::load(simd, &values[j * PANEL..]);
            }
        }
        for i in 0..ROWS {
            for j in 0..WIDTH {
                sums[i][j] = cells[i][j] * keep;
            }
        }
    }
    for term in 0..depth {
        let mut lines = [zero; WIDTH];
        for j in 0..WIDTH {
            lines[j] = f32x16::load_array_ref(simd, &panels[j][term]);
        }
        for i in 0..ROWS {
            let factor = f32x16::splat(simd, left[i][term]);
            for j in 0..WIDTH {
                sums[i][j] = lines[j].mul_add(factor, sums[i][j]);
            }
        }
    }
    if height == ROWS && block.columns().len() >= (panel + WIDTH) * PANEL {
        for i in 0..ROWS {
            let out = &mut block.row(row + i).as_chunks_mut().0[panel..][..WIDTH];
            for j in 0..WIDTH {
                sums[i][j].store_array(&mut out[j]);
            }
        }
        return;
    }
    for i in 0..ROWS {
        for j in 0..WIDTH {
            cells[i][j] = sums[i][j];
        }
    }
    for i in 0..height {
        for j in 0..WIDTH {
            block.store(row + i, panel + j, cells[i][j]);
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::{Level, dispatch};

    use super::super::matrix::Matrix;
    use super::super::sizes::STRIP;
    use super::*;

    #[test]
    fn the_tile_for_wide_registers_is_right_on_any_processor() {
        const TERMS: usize = 5;
        let left: Vec<f32> = (0..ROWS * TERMS).map(|i| (i % 7) as f32).collect();
        let right: Vec<f32> = (0..TERMS * STRIP).map(|i| (i % 11) as f32).collect();
        let (mut out, mut strip) = (vec![1.0; ROWS * STRIP], Strip::default());
        let matrix = Matrix { values: &right, rows: TERMS, columns: STRIP, transposed: false };
        let block = &mut Block::split(&mut out, STRIP, STRIP, 1)[0];
        let rows = std::array::from_fn(|row| &left[row * TERMS..]);
        dispatch!(Level::new(), simd => {
            strip.pack(simd, matrix, 0..TERMS, 0..STRIP, 1.0);
            tile::<_, PANELS>(simd, block, 0, 0, rows, &strip, 1.0);
        });
        for (i, &sum) in out.iter().enumerate() {
            let terms =
                (0..TERMS).map(|k| left[i / STRIP * TERMS + k] * right[k * STRIP + i % STRIP]);
            assert_eq!(sum, 1.0 + terms.sum::<f32>());
        }
    }
}
