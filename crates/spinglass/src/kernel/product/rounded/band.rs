//! The micro-kernels of rounded products.

use fearless_simd::{f32x16, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::super::block::Block;
use super::super::line;
use super::super::prefetch::prefetch;
use super::super::sizes::{PANEL, PANELS};
use super::panel::{Order, Panel};
use super::word::{BYTES, Words, add_dot};

/// The rows of a block that one panel of the left factor makes.
pub struct Band<'a, const TERMS: usize> {
    pub row: usize,
    pub left: &'a Panel,
    /// One for each panel of the block.
    pub right: &'a [Panel],
    pub keep: f32,
    /// Memory that is needed next. As much of each as the band has cells is fetched meanwhile.
    pub upcoming: &'a [&'a [f32]],
}

impl<const TERMS: usize> Band<'_, TERMS> {
    #[inline(always)]
    pub fn write<S: Simd>(&self, simd: S, block: &mut Block) {
        match self.left.order {
            Order::ByTerm => self.write_dense(simd, block),
            Order::ByColumn => self.write_sparse(simd, block),
        }
    }

    #[inline(always)]
    fn write_dense<S: Simd>(&self, simd: S, block: &mut Block) {
        // Where one register holds a whole line, there are enough for a tile across the block.
        match if S::i32s::LEN == PANEL { self.right.len() } else { 1 } {
            1 => (0..self.right.len()).for_each(|panel| self.tiles::<S, 1>(simd, block, panel)),
            2 => self.tiles::<S, 2>(simd, block, 0),
            3 => self.tiles::<S, 3>(simd, block, 0),
            _ => self.tiles::<S, PANELS>(simd, block, 0),
        }
    }

    #[inline(always)]
    fn write_sparse<S: Simd>(&self, simd: S, block: &mut Block) {
        match self.right.len() {
            1 => self.add_lists::<S, 1>(simd, block),
            2 => self.add_lists::<S, 2>(simd, block),
            3 => self.add_lists::<S, 3>(simd, block),
            _ => self.add_lists::<S, PANELS>(simd, block),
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
        for i in 0..ROWS {
            sums[i] = [self.start(simd, lane + i); WIDTH];
        }
        for word in 0..left.len() {
            for i in 0..ROWS {
                let factor = i32x16::splat(simd, left[word][lane + i]);
                for j in 0..WIDTH {
                    let line = i32x16::load_array_ref(simd, &right[j][word]);
                    sums[i][j] = add_dot::<S, TERMS>(sums[i][j], factor, line);
                }
            }
        }
        // Cells are indexed at run time, so they lie in memory, and the sums must not.
        let mut cells = [[f32x16::splat(simd, 0.0); WIDTH]; ROWS];
        for i in 0..ROWS {
            cells[i] = self.values(lane + i, panel, sums[i]);
        }
        for (lane, values) in (lane..block.rows().end - self.row).zip(&cells) {
            self.write_row(block, lane, panel, values);
        }
    }

    #[simd]
    #[inline(never)]
    fn add_lists<S: Simd, const WIDTH: usize>(&self, simd: S, block: &mut Block) {
        let (lists, rows) = (&self.left.lists, block.rows().end - self.row);
        let right = self.right_lines::<WIDTH>(0, self.left.words);
        let zeros = [i32x16::splat(simd, 0); WIDTH];
        for (lane, (places, words)) in lists.rows().take(rows).enumerate() {
            let (mut sums, mut others) = ([self.start(simd, lane); WIDTH], zeros);
            let (two_places, last_place) = places.as_chunks::<2>();
            let (two_words, last_word) = words.as_chunks::<2>();
            // It takes eight registers of sums to hide an addition's latency.
            for (places, words) in two_places.iter().zip(two_words) {
                Self::add_lines(&mut sums, &right, places[0], words[0]);
                let second = if S::i32s::LEN == PANEL { &mut others } else { &mut sums };
                Self::add_lines(second, &right, places[1], words[1]);
            }
            if let ([place], [word]) = (last_place, last_word) {
                Self::add_lines(&mut sums, &right, *place, *word);
            }
            for j in 0..WIDTH {
                sums[j] += others[j];
            }
            self.write_row(block, lane, 0, &self.values(lane, 0, sums));
        }
    }

    #[inline(always)]
    fn add_lines<S: Simd, const WIDTH: usize>(
        sums: &mut [i32x16<S>; WIDTH],
        right: &[&[Words]; WIDTH],
        place: u8,
        word: i32,
    ) {
        let factor = i32x16::splat(sums[0].simd, word);
        for j in 0..WIDTH {
            let line = i32x16::load_array_ref(factor.simd, &right[j][usize::from(place)]);
            sums[j] = add_dot::<S, TERMS>(sums[j], factor, line);
        }
    }

    #[inline(always)]
    fn start<S: Simd>(&self, simd: S, lane: usize) -> i32x16<S> {
        i32x16::splat(simd, if TERMS == BYTES { self.left.starts[lane] } else { 0 })
    }

    /// With lengths known to be equal, one bounds check serves all the panels.
    #[inline(always)]
    fn right_lines<const WIDTH: usize>(&self, panel: usize, len: usize) -> [&[Words]; WIDTH] {
        let mut lines = [&[][..]; WIDTH];
        for (j, lines) in lines.iter_mut().enumerate() {
            *lines = &self.right[panel + j].lines()[..len];
        }
        lines
    }

    /// What one row's sums stand for.
    #[inline(always)]
    fn values<S: Simd, const WIDTH: usize>(
        &self,
        lane: usize,
        panel: usize,
        sums: [i32x16<S>; WIDTH],
    ) -> [f32x16<S>; WIDTH] {
        let (simd, right) = (sums[0].simd, &self.right[panel..][..WIDTH]);
        let mut values = [f32x16::splat(simd, self.left.units[lane]); WIDTH];
        for j in 0..WIDTH {
            values[j] = sums[j].to_float::<f32x16<S>>()
                * values[j]
                * f32x16::load_array_ref(simd, &right[j].units);
        }
        values
    }

    #[inline(always)]
    fn write_row<S: Simd, const WIDTH: usize>(
        &self,
        block: &mut Block,
        lane: usize,
        panel: usize,
        values: &[f32x16<S>; WIDTH],
    ) {
        if panel == 0 && self.upcoming.is_empty() {
            block.prefetch(self.row + lane + PANEL);
        }
        for upcoming in self.upcoming {
            for j in 0..WIDTH {
                prefetch(upcoming, (lane * self.right.len() + panel + j) * PANEL);
            }
        }
        let out = &mut block.row(self.row + lane)[panel * PANEL..];
        assert!(out.len() > (WIDTH - 1) * PANEL);
        for (j, &(mut values)) in values.iter().enumerate() {
            let out = &mut out[j * PANEL..];
            if self.keep != 0.0 {
                values += line::load(values.simd, out) * self.keep;
            }
            line::store(values, out);
        }
    }
}
