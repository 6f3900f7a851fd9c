//! A right factor that is packed once, for many sparse products.

use std::cell::RefCell;

use candle_core::Tensor;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::matrix::{Matrix, stored};
use super::pack::Strip;
use super::sizes::{Line, PANEL, PANELS, STRIP};
use super::sparse::{Entry, add_entries, list};
use crate::Result;
use crate::kernel::host;

thread_local! {
    /// Memory from earlier packings, which saves the page faults of fresh memory.
    static SPARE: RefCell<Vec<Strip>> = RefCell::default();
}

/// Rows of the factor in a tile, which then fits the first-level cache.
const TILE_DEPTH: usize = 64;

pub struct Packed {
    /// Strip by strip, and down each strip.
    tiles: Vec<Strip>,
}

/// The left factor: for each stretch of [`TILE_DEPTH`] columns, the non-zero entries of its rows.
pub struct SparseRows {
    stretches: Vec<Stretch>,
}

#[derive(Clone, Default)]
struct Stretch {
    entries: Vec<Entry>,
    /// Where each row's entries end.
    ends: Vec<usize>,
}

impl SparseRows {
    pub fn new(columns: usize) -> Self {
        Self { stretches: vec![Stretch::default(); columns.div_ceil(TILE_DEPTH)] }
    }

    pub fn clear(&mut self) {
        self.stretches.iter_mut().for_each(|stretch| stretch.ends.clear());
    }

    #[simd]
    pub fn push<S: Simd>(&mut self, simd: S, row: &[f32]) {
        for (Stretch { entries, ends }, values) in
            self.stretches.iter_mut().zip(row.chunks(TILE_DEPTH))
        {
            let start = ends.last().copied().unwrap_or(0);
            entries.resize(entries.len().max(start + values.len()), Entry::default());
            ends.push(start + list(simd, values, &mut entries[start..]));
        }
    }
}

impl Packed {
    pub fn new(factor: &Tensor) -> Result<Self> {
        let (stored, (depth, columns)) = (stored(factor)?, factor.dims2()?);
        let values = host::read(&stored)?;
        let (matrix, down) = (Matrix::new(&values, factor)?, depth.div_ceil(TILE_DEPTH));
        let spare = |_| SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        let mut tiles: Vec<Strip> = (0..columns.div_ceil(STRIP) * down).map(spare).collect();
        tiles.par_iter_mut().enumerate().with_min_len(4).for_each(|(number, tile)| {
            let (term, column) = (number % down * TILE_DEPTH, number / down * STRIP);
            let (terms, columns) =
                (term..depth.min(term + TILE_DEPTH), column..columns.min(column + STRIP));
            dispatch!(Level::new(), simd => tile.pack(simd, matrix, terms, columns, 1.0));
        });
        Ok(Self { tiles })
    }

    /// Adds `left` times the factor to `sums`.
    #[simd]
    pub fn add_to<S: Simd>(&self, simd: S, sums: &mut Sums, left: &SparseRows) {
        for (tiles, sums) in
            self.tiles.chunks(left.stretches.len()).zip(sums.cells.chunks_mut(sums.rows))
        {
            for (tile, stretch) in tiles.iter().zip(&left.stretches) {
                match tile.panels {
                    1 => add::<S, 1>(simd, sums, stretch, tile),
                    2 => add::<S, 2>(simd, sums, stretch, tile),
                    3 => add::<S, 3>(simd, sums, stretch, tile),
                    _ => add::<S, PANELS>(simd, sums, stretch, tile),
                }
            }
        }
    }
}

/// A product's output, strip by strip, so that one tile's sums lie together.
pub struct Sums {
    cells: Vec<StripOfRow>,
    rows: usize,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
struct StripOfRow([Line; PANELS]);

impl Sums {
    pub fn new(rows: usize, columns: usize) -> Self {
        Self {
            cells: vec![StripOfRow([[0.0; PANEL]; PANELS]); rows * columns.div_ceil(STRIP)],
            rows,
        }
    }

    pub fn set_each_row(&mut self, values: &[f32]) {
        for (cells, values) in self.cells.chunks_mut(self.rows).zip(values.chunks(STRIP)) {
            cells
                .iter_mut()
                .for_each(|cell| cell.0.as_flattened_mut()[..values.len()].copy_from_slice(values));
        }
    }

    /// Writes `scale` times one row.
    #[inline(always)]
    pub fn read(&self, row: usize, scale: f32, out: &mut [f32]) {
        for (out, cell) in out.chunks_mut(STRIP).zip(self.cells[row..].iter().step_by(self.rows)) {
            for (out, sum) in out.iter_mut().zip(cell.0.as_flattened()) {
                *out = scale * sum;
            }
        }
    }
}

impl Drop for Packed {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.append(&mut self.tiles));
    }
}

#[inline(always)]
fn add<S: Simd, const WIDTH: usize>(
    simd: S,
    rows: &mut [StripOfRow],
    stretch: &Stretch,
    tile: &Strip,
) {
    let (panels, mut start) = (tile.first_panels(), 0);
    for (StripOfRow(lines), &end) in rows.iter_mut().zip(&stretch.ends) {
        let entries = &stretch.entries[std::mem::replace(&mut start, end)..end];
        let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
        for (sums, line) in sums.iter_mut().zip(&lines[..WIDTH]) {
            *sums = f32x16::load_array_ref(simd, line);
        }
        for (sums, line) in
            add_entries(simd, sums, entries, panels).into_iter().zip(&mut lines[..WIDTH])
        {
            sums.store_array(line);
        }
    }
}
