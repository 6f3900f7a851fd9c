//! The micro-kernels of rounded products.

use fearless_simd::{f32x16, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::super::block::Block;
use super::super::line;
use super::super::nonzeros::Nonzeros;
use super::super::sizes::{PANEL, PANELS};
use super::dot::add_dot;
use super::panel::{Pairs, Panel};

/// The rows of a block that one panel of the left factor makes.
pub struct Band<'a> {
    pub row: usize,
    pub left: &'a Panel,
    /// One for each panel of the block.
    pub right: &'a [Panel],
    pub keep: f32,
}

impl Band<'_> {
    #[inline(always)]
    pub fn write_dense<S: Simd>(&self, simd: S, block: &mut Block) {
        // Where one register holds a whole line, there are enough for a tile across the block.
        match if S::i32s::LEN == PANEL { self.right.len() } else { 1 } {
            1 => (0..self.right.len()).for_each(|panel| self.tiles::<S, 1>(simd, block, panel)),
            2 => self.tiles::<S, 2>(simd, block, 0),
            3 => self.tiles::<S, 3>(simd, block, 0),
            _ => self.tiles::<S, PANELS>(simd, block, 0),
        }
    }

    #[inline(always)]
    pub fn write_sparse<S: Simd>(&self, simd: S, block: &mut Block, lists: &Nonzeros) {
        match self.right.len() {
            1 => self.add_lists::<S, 1>(simd, block, lists),
            2 => self.add_lists::<S, 2>(simd, block, lists),
            3 => self.add_lists::<S, 3>(simd, block, lists),
            _ => self.add_lists::<S, PANELS>(simd, block, lists),
        }
    }

    /// No more than six rows of sums fit in the registers.
    #[inline(always)]
    fn tiles<S: Simd, const WIDTH: usize>(&self, simd: S, block: &mut Block, panel: usize) {
        self.tile::<S, WIDTH, 6>(simd, block, 0, panel);
        self.tile::<S, WIDTH, 5>(simd, block, 6, panel);
        self.tile::<S, WIDTH, 5>(simd, block, 11, panel);
    }

    // Inlined beside the others, a tile loses registers to them.
    #[simd]
    #[inline(never)]
    #[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
    fn tile<S: Simd, const WIDTH: usize, const ROWS: usize>(
        &self,
        simd: S,
        block: &mut Block,
        lane: usize,
        panel: usize,
    ) {
        if self.row + lane >= block.rows().end {
            return;
        }
        assert!(lane <= PANEL - ROWS);
        let left = self.left.lines();
        let right = self.right_lines::<WIDTH>(panel, left.len());
        let mut sums = [[i32x16::splat(simd, 0); WIDTH]; ROWS];
        for pair in 0..left.len() {
            for i in 0..ROWS {
                let factor = i32x16::splat(simd, left[pair][lane + i]);
                for j in 0..WIDTH {
                    let line = i32x16::load_array_ref(simd, &right[j][pair]);
                    sums[i][j] = add_dot(sums[i][j], factor, line);
                }
            }
        }
        for i in 0..ROWS {
            if self.row + lane + i < block.rows().end {
                self.write_row(block, lane + i, panel, sums[i]);
            }
        }
    }

    #[simd]
    #[inline(never)]
    fn add_lists<S: Simd, const WIDTH: usize>(&self, simd: S, block: &mut Block, lists: &Nonzeros) {
        let right = self.right_lines::<WIDTH>(0, self.left.pairs);
        let zeros = [i32x16::splat(simd, 0); WIDTH];
        for (lane, (places, pairs)) in lists.rows().take(block.rows().end - self.row).enumerate() {
            let (mut sums, mut others) = (zeros, zeros);
            let ((two_places, last_place), (two_pairs, last_pair)) =
                (places.as_chunks::<2>(), pairs.as_chunks::<2>());
            // It takes eight registers of sums to hide an addition's latency.
            for (places, pairs) in two_places.iter().zip(two_pairs) {
                add_lines(&mut sums, &right, places[0], pairs[0]);
                add_lines(
                    if S::i32s::LEN == PANEL { &mut others } else { &mut sums },
                    &right,
                    places[1],
                    pairs[1],
                );
            }
            if let ([place], [pair]) = (last_place, last_pair) {
                add_lines(&mut sums, &right, *place, *pair);
            }
            for j in 0..WIDTH {
                sums[j] += others[j];
            }
            self.write_row(block, lane, 0, sums);
        }
    }

    /// With lengths known to be equal, one bounds check serves all the panels.
    #[inline(always)]
    fn right_lines<const WIDTH: usize>(&self, panel: usize, len: usize) -> [&[Pairs]; WIDTH] {
        let mut lines = [&[][..]; WIDTH];
        for (j, lines) in lines.iter_mut().enumerate() {
            *lines = &self.right[panel + j].lines()[..len];
        }
        lines
    }

    #[inline(always)]
    fn write_row<S: Simd, const WIDTH: usize>(
        &self,
        block: &mut Block,
        lane: usize,
        panel: usize,
        sums: [i32x16<S>; WIDTH],
    ) {
        if panel == 0 {
            block.prefetch(self.row + lane + PANEL);
        }
        let (simd, unit) = (sums[0].simd, self.left.units[lane]);
        let (out, right) =
            (&mut block.row(self.row + lane)[panel * PANEL..], &self.right[panel..][..WIDTH]);
        assert!(out.len() > (WIDTH - 1) * PANEL);
        for j in 0..WIDTH {
            let (out, units) =
                (&mut out[j * PANEL..], f32x16::load_array_ref(simd, &right[j].units));
            let mut values = sums[j].to_float::<f32x16<S>>() * unit * units;
            if self.keep != 0.0 {
                values += line::load(simd, out) * self.keep;
            }
            line::store(values, out);
        }
    }
}

#[inline(always)]
fn add_lines<S: Simd, const WIDTH: usize>(
    sums: &mut [i32x16<S>; WIDTH],
    right: &[&[Pairs]; WIDTH],
    place: u8,
    pair: i32,
) {
    let factor = i32x16::splat(sums[0].simd, pair);
    for j in 0..WIDTH {
        let line = i32x16::load_array_ref(factor.simd, &right[j][usize::from(place)]);
        sums[j] = add_dot(sums[j], factor, line);
    }
}
