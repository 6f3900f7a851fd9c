//! Products whose left factor is mostly zeros: add up only the lines that count.

use fearless_simd::{Level, dispatch, f32x16, i32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::block::Block;
use super::pack::Strip;
use super::sizes::{DEPTH, Line, PANEL, PANELS, STRIP};
use crate::kernel::host::PIECE;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Entry {
    /// Counted from the start of the list's stretch.
    pub term: u32,
    pub value: f32,
}

/// The non-zero entries of a matrix, in a list for each stretch of a row that one strip covers.
/// A list lies where its stretch would.
#[derive(Default)]
pub struct Lists {
    entries: Vec<Entry>,
    lengths: Vec<usize>,
    columns: usize,
}

impl Lists {
    pub fn fill(&mut self, matrix: &[f32], columns: usize) {
        let (rows, stretches) = (matrix.len() / columns, columns.div_ceil(DEPTH));
        self.columns = columns;
        self.entries.resize(self.entries.len().max(matrix.len()), Entry::default());
        self.lengths.resize(rows * stretches, 0);
        let (entries, lengths) =
            (self.entries.par_chunks_mut(columns), self.lengths.par_chunks_mut(stretches));
        let rows = (matrix.par_chunks(columns), entries, lengths).into_par_iter();
        rows.with_min_len(PIECE.div_ceil(columns)).for_each(|(row, entries, lengths)| {
            let stretches = row.chunks(DEPTH).zip(entries.chunks_mut(DEPTH));
            for ((values, entries), length) in stretches.zip(lengths) {
                *length = dispatch!(Level::new(), simd => list(simd, values, entries));
            }
        });
    }

    #[inline(always)]
    fn of(&self, row: usize, start: usize) -> &[Entry] {
        let length = self.lengths[row * self.columns.div_ceil(DEPTH) + start / DEPTH];
        &self.entries[row * self.columns + start..][..length]
    }
}

/// Writes the non-zero values to the front of `entries`, which is as long as `values`, and counts them.
#[simd]
pub fn list<S: Simd>(simd: S, values: &[f32], entries: &mut [Entry]) -> usize {
    let (mut length, lanes) =
        (0, i32x16::load_array(simd, std::array::from_fn(|lane| lane as i32)));
    let (groups, rest) = values.as_chunks::<STRIP>();
    for (number, group) in groups.iter().enumerate() {
        let lines = group.as_chunks().0;
        let mut any = 0;
        for line in lines {
            any |= f32x16::load_array_ref(simd, line).simd_ne(0.0).to_bitmask();
        }
        for (line, first) in
            lines.iter().zip((number * STRIP..).step_by(PANEL)).filter(|_| any != 0)
        {
            let line = f32x16::load_array_ref(simd, line);
            let (kept, terms) = (line.simd_ne(0.0), lanes + first as i32);
            let (low, high) =
                terms.compress(kept).interleave(line.bitcast::<i32x16<S>>().compress(kept));
            let out: &mut [Entry; PANEL] =
                entries[length..].first_chunk_mut().expect("there is room for every value");
            // SAFETY: an entry is two words, which any bits suit.
            let out = unsafe { &mut *std::ptr::from_mut(out).cast::<[[i32; PANEL]; 2]>() };
            low.store_array(&mut out[0]);
            high.store_array(&mut out[1]);
            length += kept.to_bitmask().count_ones() as usize;
        }
    }
    for (term, &value) in (groups.len() as u32 * STRIP as u32..).zip(rest) {
        entries[length] = Entry { term, value };
        length += usize::from(value != 0.0);
    }
    length
}

/// Multiplies the block's rows, from term `start`, by the strip.
#[simd]
pub fn multiply<S: Simd>(
    simd: S,
    block: &mut Block,
    lists: &Lists,
    start: usize,
    strip: &Strip,
    keep: f32,
) {
    for row in block.rows() {
        let entries = lists.of(row, start);
        match strip.panels {
            1 => add_lines::<S, 1>(simd, block, row, entries, strip, keep),
            2 => add_lines::<S, 2>(simd, block, row, entries, strip, keep),
            3 => add_lines::<S, 3>(simd, block, row, entries, strip, keep),
            _ => add_lines::<S, PANELS>(simd, block, row, entries, strip, keep),
        }
    }
}

#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
fn add_lines<S: Simd, const WIDTH: usize>(
    simd: S,
    block: &mut Block,
    row: usize,
    entries: &[Entry],
    strip: &Strip,
    keep: f32,
) {
    let mut sums = [f32x16::splat(simd, 0.0); WIDTH];
    for j in 0..if keep != 0.0 { WIDTH } else { 0 } {
        sums[j] = block.load(simd, row, j) * keep;
    }
    let sums = add_entries(simd, sums, entries, strip.first_panels());
    for j in 0..WIDTH {
        block.store(row, j, sums[j]);
    }
}

/// The sums, with each entry's lines of the panels added in times its value.
#[inline(always)]
#[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
fn add_entries<S: Simd, const WIDTH: usize>(
    simd: S,
    mut sums: [f32x16<S>; WIDTH],
    entries: &[Entry],
    mut panels: [&[Line]; WIDTH],
) -> [f32x16<S>; WIDTH] {
    // With lengths known to be equal, one bounds check serves all the panels.
    for j in 0..WIDTH {
        panels[j] = &panels[j][..panels[0].len()];
    }
    for entry in entries {
        let factor = f32x16::splat(simd, entry.value);
        for j in 0..WIDTH {
            let line = f32x16::load_array_ref(simd, &panels[j][entry.term as usize]);
            sums[j] = line.mul_add(factor, sums[j]);
        }
    }
    sums
}
