//! Sixteen columns of a rounded factor.

use fearless_simd::{i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::super::nonzeros::Nonzeros;
use super::super::sizes::{Line, PANEL};
use super::super::transpose::Square;
use super::word::{BYTES, Words, add_dot, largest_byte};

/// The share of non-zero words above which dense tiles are faster than lists.
const DENSEST: f32 = 0.4;

/// What each line of a panel's squares holds.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Order {
    /// One word, from every column.
    #[default]
    ByTerm,
    /// Sixteen words, from one column.
    ByColumn,
}

/// One stretch of the terms. Columns past the factor's edge hold anything.
#[derive(Default)]
pub struct Panel {
    /// Each has sixteen words of every column. In a left factor, terms past the end are zeros.
    pub squares: Vec<Square>,
    pub order: Order,
    pub words: usize,
    /// What 1 stands for in each column.
    pub units: Line,
    /// In a left factor of bytes, what each row's sums start from, to cancel what was added to the right.
    pub starts: Words,
    /// In a left factor that is in order by column, the non-zero words.
    pub lists: Nonzeros,
}

impl Panel {
    pub fn resize(&mut self, words: usize) {
        self.words = words;
        self.squares.resize(words.div_ceil(PANEL), Square::default());
    }

    /// Readies a right factor's panel for the micro-kernels, and multiplies it by `scale`.
    #[inline(always)]
    pub fn finish_right<S: Simd>(&mut self, simd: S, scale: f32) {
        self.arrange(simd, Order::ByTerm);
        self.units.iter_mut().for_each(|unit| *unit *= scale);
    }

    /// Readies a left factor's: in the order of its terms if it is dense, and otherwise as lists.
    #[simd]
    pub fn finish_left<S: Simd, const TERMS: usize>(&mut self, simd: S) {
        if TERMS == BYTES {
            (self.column_sums(simd) * -largest_byte(simd)).store_array(&mut self.starts);
        }
        if self.density(simd) >= DENSEST {
            return self.arrange(simd, Order::ByTerm);
        }
        self.arrange(simd, Order::ByColumn);
        self.lists.clear();
        for column in 0..PANEL {
            self.lists.push(
                simd,
                self.squares.len(),
                #[inline(always)]
                |square| i32x16::load_array_ref(simd, &self.squares[square].0[column]),
            );
        }
    }

    /// A line for each word.
    #[inline(always)]
    pub fn lines(&self) -> &[Words] {
        debug_assert!(self.order == Order::ByTerm);
        &Square::lines(&self.squares)[..self.words]
    }

    #[simd]
    fn arrange<S: Simd>(&mut self, simd: S, order: Order) {
        if std::mem::replace(&mut self.order, order) != order {
            for square in &mut self.squares {
                *square = square.transposed(simd);
            }
        }
    }

    /// The share of the words that are not zero.
    #[inline(always)]
    fn density<S: Simd>(&self, simd: S) -> f32 {
        let mut count = 0;
        for line in Square::lines(&self.squares) {
            count += i32x16::load_array_ref(simd, line).simd_ne(0).to_bitmask().count_ones();
        }
        count as f32 / (PANEL * self.words) as f32
    }

    /// Of signed bytes.
    #[inline(always)]
    fn column_sums<S: Simd>(&self, simd: S) -> i32x16<S> {
        let (zero, ones) = (i32x16::splat(simd, 0), i32x16::splat(simd, 0x0101_0101));
        let mut folded = Square::default();
        for (number, out) in folded.0.iter_mut().enumerate() {
            let mut sums = zero;
            for square in &self.squares {
                sums = add_dot::<S, BYTES>(
                    sums,
                    i32x16::load_array_ref(simd, &square.0[number]),
                    ones,
                );
            }
            sums.store_array(out);
        }
        if self.order == Order::ByColumn {
            folded = folded.transposed(simd);
        }
        let mut sums = zero;
        for line in &folded.0 {
            sums += i32x16::load_array_ref(simd, line);
        }
        sums
    }
}
