//! The non-zero words of some short rows, listed without a branch for each word.

use fearless_simd::{i32x16, mask8x16, prelude::*, u8x16};

use super::sizes::PANEL;

/// A word is the bits of an f32, or several whole numbers. A row has at most 256.
#[derive(Clone, Default)]
pub struct Nonzeros {
    places: Vec<u8>,
    words: Vec<i32>,
    /// Where each row's list ends.
    ends: Vec<usize>,
}

impl Nonzeros {
    pub fn clear(&mut self) {
        self.ends.clear();
    }

    /// Adds a row of `count` lines. `line` is called for each in turn, and must be inlined.
    #[inline(always)]
    pub fn push<S: Simd>(
        &mut self,
        simd: S,
        count: usize,
        mut line: impl FnMut(usize) -> i32x16<S>,
    ) {
        debug_assert!(count * PANEL <= 1 << u8::BITS);
        let mut end = self.ends.last().copied().unwrap_or(0);
        let room = end + count * PANEL;
        if self.words.len() < room {
            self.places.resize(room, 0);
            self.words.resize(room, 0);
        }
        let (places, words) = (&mut self.places[..room], &mut self.words[..room]);
        let mut numbers = u8x16::from_fn(simd, |lane| lane as u8);
        for number in 0..count {
            let line = line(number);
            let kept = line.simd_ne(0);
            let bits = kept.to_bitmask();
            line.compress(kept).store_slice(&mut words[end..end + PANEL]);
            numbers
                .compress(mask8x16::from_bitmask(simd, bits))
                .store_slice(&mut places[end..end + PANEL]);
            end += bits.count_ones() as usize;
            numbers += PANEL as u8;
        }
        self.ends.push(end);
    }

    /// For each row, the places of its non-zero words, and the words.
    #[inline(always)]
    pub fn rows(&self) -> impl Iterator<Item = (&[u8], &[i32])> {
        let mut start = 0;
        self.ends.iter().map(move |&end| {
            let list = std::mem::replace(&mut start, end)..end;
            (&self.places[list.clone()], &self.words[list])
        })
    }
}
