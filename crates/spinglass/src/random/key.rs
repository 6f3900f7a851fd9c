//! Addresses of random numbers.

use candle_core::{Device, Tensor};
use fearless_simd::{f32x16, i32x16, prelude::*, u32x16};
use rand::{RngCore, rand_core::impls, seq::SliceRandom};

use super::Label;
use super::philox::{philox, philox_lanes, philox_run};
use crate::Result;

/// The last word of a counter, which keeps the uses of one key apart.
#[derive(Clone, Copy)]
enum Purpose {
    Uniform = 0,
    Normal = 1,
    Fold = 2,
    Shuffle = 3,
    Fine = 4,
}

/// A random stream, named by a seed and a path of labels.
///
/// A key holds one uniform and one normal number for each row and column. They never change, so
/// [`fold`](Key::fold) a new label in for each use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Key(pub(crate) [u32; 2]);

impl Key {
    /// The root of all the randomness in a run.
    pub fn new(seed: u64) -> Self {
        Self([seed as u32, (seed >> 32) as u32])
    }

    /// An independent stream for each label.
    #[must_use]
    pub fn fold(self, label: impl Label) -> Self {
        let label = label.number();
        let [low, high, ..] = self.words(label as u32, (label >> 32) as u32, Purpose::Fold);
        Self([low, high])
    }

    /// A matrix of numbers strictly between 0 and 1.
    pub fn uniform(self, (rows, columns): (usize, usize), device: &Device) -> Result<Tensor> {
        self.uniform_streams(&Vec::from_iter(0..rows as u32), columns, device)
    }

    /// A matrix of standard normal numbers.
    pub fn normal(self, (rows, columns): (usize, usize), device: &Device) -> Result<Tensor> {
        self.normal_streams(&Vec::from_iter(0..rows as u32), columns, device)
    }

    /// The uniform numbers of these rows.
    pub(crate) fn uniform_streams(
        self,
        rows: &[u32],
        columns: usize,
        device: &Device,
    ) -> Result<Tensor> {
        let mut values = vec![0.0; rows.len() * columns];
        for (&row, values) in rows.iter().zip(values.chunks_mut(columns.max(1))) {
            for (four, block) in values.chunks_mut(4).zip(0..) {
                four.copy_from_slice(&self.four_uniforms(row as usize, block)[..four.len()]);
            }
        }
        Ok(Tensor::from_vec(values, (rows.len(), columns), device)?)
    }

    /// The normal numbers of these rows.
    pub(crate) fn normal_streams(
        self,
        rows: &[u32],
        columns: usize,
        device: &Device,
    ) -> Result<Tensor> {
        let values = rows
            .iter()
            .flat_map(|&row| (0..columns).map(move |column| self.normal_at(row as usize, column)));
        Ok(Tensor::from_vec(values.collect(), (rows.len(), columns), device)?)
    }

    /// A number between 0 and 1 with the 52 bits that a choice among millions of states needs.
    pub(crate) fn fine_uniform(self, number: usize) -> f64 {
        let [low, high, ..] =
            self.words(number as u32, (number as u64 >> 32) as u32, Purpose::Fine);
        (((u64::from(high) << 32 | u64::from(low)) >> 12) as f64 + 0.5) / (1u64 << 52) as f64
    }

    /// `count` places in rising order, each as often as its share of the weights says, to within one.
    pub(crate) fn resample(
        self,
        weights: impl Iterator<Item = f64> + Clone,
        count: usize,
    ) -> Vec<u32> {
        let (total, offset): (f64, _) = (weights.clone().sum(), self.fine_uniform(0));
        let (mut places, mut sum) = (Vec::with_capacity(count), 0.0);
        for (place, weight) in (0..).zip(weights) {
            sum += weight;
            places.resize(((sum / total * count as f64 + offset) as usize).min(count), place);
        }
        places
    }

    /// The numbers below `len`, shuffled.
    pub fn permutation(self, len: usize) -> Vec<u32> {
        let mut order: Vec<u32> = (0..len as u32).collect();
        order.shuffle(&mut Shuffler { key: self, drawn: 0 });
        order
    }

    /// The first uniform numbers of a row.
    #[inline(always)]
    pub(crate) fn fill_uniform<S: Simd>(self, simd: S, row: usize, out: &mut [f32]) {
        // Only the widest registers are enough for four runs of counters.
        let long = if S::u32s::LEN == 16 { (out.len() + 64) / 128 * 128 } else { 0 };
        let (start, end) = out.split_at_mut(long.min(out.len()));
        self.fill_uniform_from::<S, 4>(simd, row, 0, start);
        self.fill_uniform_from::<S, 1>(simd, row, long, end);
    }

    #[inline(always)]
    fn fill_uniform_from<S: Simd, const N: usize>(
        self,
        simd: S,
        row: usize,
        column: usize,
        out: &mut [f32],
    ) {
        for (out, block) in out.chunks_mut(32 * N).zip((column / 4..).step_by(8 * N)) {
            let counter = [block as u32, row as u32, 0, Purpose::Uniform as u32];
            let (words, mut lines) =
                (philox_run::<S, N>(simd, counter, self.0), [[[0.0; 16]; 2]; N]);
            for (line, &words) in lines.as_flattened_mut().iter_mut().zip(words.as_flattened()) {
                unit_interval_lanes(words).store_array(line);
            }
            let numbers = lines.as_flattened().as_flattened();
            match out.get_mut(..32 * N) {
                Some(whole) => whole.copy_from_slice(numbers),
                None => out.copy_from_slice(&numbers[..out.len()]),
            }
        }
    }

    /// One uniform number.
    pub(crate) fn uniform_at(self, row: usize, column: usize) -> f32 {
        self.four_uniforms(row, column / 4)[column % 4]
    }

    #[inline(always)]
    fn four_uniforms(self, row: usize, block: usize) -> [f32; 4] {
        let [a, b, c, d] = self.words(block as u32, row as u32, Purpose::Uniform);
        [unit_interval(a), unit_interval(b), unit_interval(c), unit_interval(d)]
    }

    /// One normal number, by the Box-Muller transform.
    pub(crate) fn normal_at(self, row: usize, column: usize) -> f32 {
        let [radius, angle, ..] = self.words(column as u32, row as u32, Purpose::Normal);
        let radius = (-2.0 * unit_interval(radius).ln()).sqrt();
        radius * (std::f32::consts::TAU * unit_interval(angle)).cos()
    }

    /// The uniform numbers of the four columns from 4 × `block`, for a row in each lane.
    #[inline(always)]
    pub(crate) fn uniform_lanes<S: Simd>(self, rows: u32x16<S>, block: usize) -> [f32x16<S>; 4] {
        self.lanes(u32x16::splat(rows.simd, block as u32), rows, Purpose::Uniform)
    }

    /// The two uniform numbers that a normal number is made from, for a row and a column in each lane.
    #[inline(always)]
    pub(crate) fn polar_lanes<S: Simd>(
        self,
        rows: u32x16<S>,
        columns: u32x16<S>,
    ) -> [f32x16<S>; 2] {
        let [radius, angle, ..] = self.lanes(columns, rows, Purpose::Normal);
        [radius, angle]
    }

    /// The [`unit_interval`] of each of the [`words`](Self::words).
    #[inline(always)]
    fn lanes<S: Simd>(self, low: u32x16<S>, high: u32x16<S>, purpose: Purpose) -> [f32x16<S>; 4] {
        let zero = u32x16::splat(high.simd, 0);
        let words = philox_lanes([low, high, zero, zero + purpose as u32], self.0);
        let mut numbers = [f32x16::splat(high.simd, 0.0); 4];
        for (number, &word) in numbers.iter_mut().zip(&words) {
            *number = unit_interval_lanes(word);
        }
        numbers
    }

    #[inline(always)]
    fn words(self, low: u32, high: u32, purpose: Purpose) -> [u32; 4] {
        philox([low, high, 0, purpose as u32], self.0)
    }
}

/// The middle of one of 2²³ equal bins, which f32 holds exactly.
#[inline(always)]
fn unit_interval(word: u32) -> f32 {
    ((word >> 9) as i32 as f32 + 0.5) * (1.0 / (1 << 23) as f32)
}

#[inline(always)]
fn unit_interval_lanes<S: Simd>(words: u32x16<S>) -> f32x16<S> {
    let bin: f32x16<S> = (words >> 9).bitcast::<i32x16<S>>().to_float();
    bin.mul_add(f32::EPSILON, f32::EPSILON / 2.0)
}

/// Reads a key in sequence, for `rand`.
struct Shuffler {
    key: Key,
    drawn: u64,
}

impl RngCore for Shuffler {
    fn next_u32(&mut self) -> u32 {
        self.drawn += 1;
        self.key.words(self.drawn as u32, (self.drawn >> 32) as u32, Purpose::Shuffle)[0]
    }

    fn next_u64(&mut self) -> u64 {
        impls::next_u64_via_u32(self)
    }

    fn fill_bytes(&mut self, bytes: &mut [u8]) {
        impls::fill_bytes_via_next(self, bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mean(values: &Tensor) -> Result<f32> {
        Ok(values.mean_all()?.to_scalar()?)
    }

    #[test]
    fn numbers_have_the_moments_of_their_distributions() -> Result<()> {
        let uniform = Key::new(1).uniform((300, 333), &Device::Cpu)?;
        assert!((mean(&uniform)? - 0.5).abs() < 0.003);
        assert!((mean(&uniform.sqr()?)? - 1.0 / 3.0).abs() < 0.003);
        let normal = Key::new(1).normal((300, 333), &Device::Cpu)?;
        assert!(mean(&normal)?.abs() < 0.01);
        assert!((mean(&normal.sqr()?)? - 1.0).abs() < 0.015);
        assert!((mean(&normal.sqr()?.sqr()?)? - 3.0).abs() < 0.1);
        Ok(())
    }

    #[test]
    fn folded_keys_are_uncorrelated_and_depend_on_the_order_of_labels() -> Result<()> {
        let key = Key::new(7);
        let first = key.fold(0).fold(1).normal((300, 333), &Device::Cpu)?;
        let second = key.fold(1).fold(0).normal((300, 333), &Device::Cpu)?;
        assert!(mean(&(first * second)?)?.abs() < 0.01);
        Ok(())
    }

    #[test]
    fn a_row_made_in_vectors_has_the_numbers_of_its_columns() {
        for len in [0, 1, 16, 31, 33, 128, 129, 300] {
            let (key, mut row) = (Key::new(5), vec![0.0; len]);
            fearless_simd::dispatch!(fearless_simd::Level::new(), simd => key.fill_uniform(simd, 7, &mut row));
            assert!(row.into_iter().eq((0..len).map(|column| key.uniform_at(7, column))), "{len}");
        }
    }

    #[test]
    fn a_permutation_has_each_number_once() {
        let mut order = Key::new(3).permutation(100);
        assert!(!order.is_sorted());
        order.sort_unstable();
        assert!(order.into_iter().eq(0..100));
    }
}
