//! A right factor that is packed once, for many sparse products.

use std::cell::RefCell;

use candle_core::Tensor;
use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::line::{self, Lines};
use super::matrix::{Matrix, stored};
use super::nonzeros::Nonzeros;
use super::prefetch::prefetch;
use super::sizes::{Line, PANEL, PANELS};
use super::transpose::transpose;
use crate::Result;
use crate::kernel::host;

thread_local! {
    /// Memory from earlier packings, which saves the page faults of fresh memory.
    static SPARE: RefCell<Vec<Lines>> = RefCell::default();
}

pub struct Packed {
    /// Tiles: strip by strip, and down each strip.
    lines: Lines,
    strips: usize,
    /// Panels in a strip.
    width: usize,
}

/// The left factor: for each stretch of [`tile_depth`] columns, the non-zero entries of its rows.
pub struct SparseRows {
    stretches: Vec<Nonzeros>,
}

impl SparseRows {
    pub fn new(columns: usize) -> Self {
        let depth = dispatch!(Level::new(), simd => tile_depth(simd));
        Self { stretches: vec![Nonzeros::default(); columns.div_ceil(depth)] }
    }

    pub fn clear(&mut self) {
        self.stretches.iter_mut().for_each(Nonzeros::clear);
    }

    /// Adds the row `new` − `old`, and then copies `new` to `old`.
    #[simd]
    pub fn push_change<S: Simd>(&mut self, simd: S, old: &mut [f32], new: &[f32]) {
        let depth = tile_depth(simd);
        let stretches = old.chunks_mut(depth).zip(new.chunks(depth));
        for (stretch, (old, new)) in self.stretches.iter_mut().zip(stretches) {
            // A whole stretch has a known length, and so its loop unrolls.
            if let (Some(old), Some(new)) = (old.get_mut(..depth), new.get(..depth)) {
                push_change(simd, stretch, old, new);
            } else {
                push_change(simd, stretch, old, new);
            }
        }
    }
}

#[inline(always)]
fn push_change<S: Simd>(simd: S, stretch: &mut Nonzeros, old: &mut [f32], new: &[f32]) {
    stretch.push(
        simd,
        new.len().div_ceil(PANEL),
        #[inline(always)]
        |number| {
            let (old, new) = (&mut old[number * PANEL..], line::load(simd, &new[number * PANEL..]));
            let change = new - line::load(simd, old);
            line::store(new, old);
            change.bitcast()
        },
    );
}

impl Packed {
    pub fn new(factor: &Tensor) -> Result<Self> {
        let (stored, (depth, columns)) = (stored(factor)?, factor.dims2()?);
        let values = host::read(&stored)?;
        let (height, widest) = dispatch!(Level::new(), simd => (tile_depth(simd), widest(simd)));
        let (matrix, down) = (Matrix::new(&values, factor)?, depth.div_ceil(height));
        let panels = columns.div_ceil(PANEL).max(1);
        let strips = panels.div_ceil(widest);
        let width = panels.div_ceil(strips);
        let mut lines = SPARE.with_borrow_mut(Vec::pop).unwrap_or_default();
        lines.resize(strips * down * height * width);
        let tiles = lines.get_mut().par_chunks_mut(height * width).enumerate();
        tiles.with_min_len(2).for_each(|(number, tile)| {
            let corner = (number % down * height, number / down * width * PANEL);
            dispatch!(Level::new(), simd => pack(simd, matrix, corner, tile.as_flattened_mut()));
        });
        Ok(Self { lines, strips, width })
    }

    /// Room for so many rows of a product.
    pub fn sums(&self, rows: usize) -> Sums {
        let mut lines = Lines::default();
        lines.resize(self.strips * rows * self.width);
        Sums { lines, rows, width: self.width }
    }

    /// Adds `left` times the factor to `sums`.
    #[simd]
    pub fn add_to<S: Simd>(&self, simd: S, sums: &mut Sums, left: &SparseRows) {
        let mut tiles = self.lines.get().chunks(tile_depth(simd) * self.width);
        for sums in sums.lines.get_mut().chunks_mut(sums.rows * self.width) {
            for (stretch, tile) in left.stretches.iter().zip(&mut tiles) {
                match self.width.min(widest(simd)) {
                    1 => add::<S, 1>(simd, sums, stretch, tile),
                    2 => add::<S, 2>(simd, sums, stretch, tile),
                    3 => add::<S, 3>(simd, sums, stretch, tile),
                    4 => add::<S, 4>(simd, sums, stretch, tile),
                    5 => add::<S, 5>(simd, sums, stretch, tile),
                    6 => add::<S, 6>(simd, sums, stretch, tile),
                    7 => add::<S, 7>(simd, sums, stretch, tile),
                    _ => add::<S, 8>(simd, sums, stretch, tile),
                }
            }
        }
    }
}

impl Drop for Packed {
    fn drop(&mut self) {
        SPARE.with_borrow_mut(|spare| spare.push(std::mem::take(&mut self.lines)));
    }
}

/// The most panels in a strip. It takes eight registers of sums to hide an addition's latency.
#[inline(always)]
fn widest<S: Simd>(_: S) -> usize {
    if S::f32s::LEN == PANEL { 2 * PANELS } else { PANELS }
}

/// Rows of the factor in a tile. A deeper one overflows the first-level cache, and a shallower one
/// loads and stores its sums more often.
#[inline(always)]
fn tile_depth<S: Simd>(simd: S) -> usize {
    PANEL * widest(simd)
}

/// Fills a tile from this corner of the factor. Columns past its edge are zeros.
#[simd]
fn pack<S: Simd>(simd: S, factor: Matrix, corner: (usize, usize), tile: &mut [f32]) {
    let ((top, left), stride) = (corner, tile.len() / tile_depth(simd));
    let (rows, columns) =
        (tile_depth(simd).min(factor.rows - top), stride.min(factor.columns - left));
    if columns < stride {
        tile.fill(0.0);
    }
    if factor.transposed {
        let from = &factor.values[left * factor.rows + top..];
        transpose(simd, from, factor.rows, (columns, rows), tile, stride, 1.0);
    } else {
        for (row, out) in (top..top + rows).zip(tile.chunks_mut(stride)) {
            out[..columns]
                .copy_from_slice(&factor.values[row * factor.columns + left..][..columns]);
        }
    }
}

#[simd]
#[inline(never)]
fn add<S: Simd, const WIDTH: usize>(simd: S, rows: &mut [Line], stretch: &Nonzeros, tile: &[Line]) {
    let depth = tile_depth(simd);
    let tile = &tile.as_chunks::<WIDTH>().0[..depth];
    let rows = rows.as_chunks_mut::<WIDTH>().0;
    // A tile's rows are read in no order, so the next tile is fetched meanwhile, a share for each row.
    // The widest tiles leave no room for that.
    let share = if widest(simd) > PANELS { 0 } else { (depth * WIDTH).div_ceil(rows.len()) };
    let mut upcoming = depth * WIDTH..2 * depth * WIDTH;
    for (lines, (places, words)) in rows.iter_mut().zip(stretch.rows()) {
        for line in upcoming.by_ref().take(share) {
            prefetch(tile.as_flattened(), line);
        }
        let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
        for j in 0..WIDTH {
            sums[j] = f32x16::load_array_ref(simd, &lines[j]);
        }
        for (&place, &word) in places.iter().zip(words) {
            let factor: f32x16<S> = i32x16::splat(simd, word).bitcast();
            let terms = &tile[usize::from(place) % depth];
            for j in 0..WIDTH {
                sums[j] = f32x16::load_array_ref(simd, &terms[j]).mul_add(factor, sums[j]);
            }
        }
        for j in 0..WIDTH {
            sums[j].store_array(&mut lines[j]);
        }
    }
}

/// A product's output, strip by strip, so that one tile's sums lie together.
pub struct Sums {
    lines: Lines,
    rows: usize,
    width: usize,
}

impl Sums {
    pub fn set_each_row(&mut self, values: &[f32]) {
        let strips = self.lines.get_mut().chunks_mut(self.rows * self.width);
        for (strip, values) in strips.zip(values.chunks(self.width * PANEL)) {
            for row in strip.chunks_mut(self.width) {
                row.as_flattened_mut()[..values.len()].copy_from_slice(values);
            }
        }
    }

    /// Writes `scale` times one row.
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S, row: usize, scale: f32, out: &mut [f32]) {
        let lines = self.lines.get();
        for (strip, out) in out.chunks_mut(self.width * PANEL).enumerate() {
            let first = (strip * self.rows + row) * self.width;
            for (number, out) in (first..).zip(out.chunks_mut(PANEL)) {
                prefetch(lines, number + self.width);
                line::store(f32x16::load_array_ref(simd, &lines[number]) * scale, out);
            }
        }
    }
}
