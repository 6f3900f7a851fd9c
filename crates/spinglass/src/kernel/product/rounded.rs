//! Products in 16-bit whole numbers, of which an x86 processor multiplies twice as many as of f32.
//!
//! Each stretch of a left row or a right column gets a power of two for its unit, as fine as keeps
//! its length under √2³¹. No dot product can then overflow, so the sums are exact, and the one error
//! is the rounding of the factors. Over a stretch that is about TF32's, but small terms beside a
//! large one keep fewer digits.

use std::array::from_ref;
use std::cell::Cell;

use fearless_simd::{Level, dispatch, f32x16, i16x32, i32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::block::Block;
use super::matrix::Matrix;
use super::pack::Strip;
use super::sizes::{DEPTH, Line, PANEL, PANELS, STRIP};
use crate::kernel::pointwise::ROUND;

/// √2³¹, less the ½√[`DEPTH`] that rounding can add.
const LONGEST: f32 = 46_300.0;

/// Two neighbouring terms in each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Pairs([i32; PANEL]);

/// One panel of a strip, rounded.
#[derive(Clone, Default)]
pub struct Panel {
    pairs: Vec<Pairs>,
    /// What 1 stands for in each lane.
    units: Line,
}

impl Panel {
    #[simd]
    pub fn round<S: Simd>(&mut self, simd: S, lines: &[Line]) {
        let splat = |value| f32x16::splat(simd, value);
        let ((twos, odd), zeros) = (lines.as_chunks::<2>(), [0.0; PANEL]);
        let last = odd.first().map(|&line| [line, zeros]);
        // The floor keeps the sums out of the denormals.
        let (mut squares, mut largest) = ([splat(1e-30); 2], splat(0.0));
        for two in [twos, last.as_slice()].into_iter().flatten() {
            let (a, b) = (f32x16::load_array(simd, two[0]), f32x16::load_array(simd, two[1]));
            squares = [a.mul_add(a, squares[0]), b.mul_add(b, squares[1])];
            largest = largest.max(a.abs().max(b.abs()));
        }
        let length = (squares[0] + squares[1]).sqrt();
        let finest = (splat(LONGEST) / length).min(splat(i16::MAX.into()) / largest);
        let scale: f32x16<S> = (finest.bitcast::<i32x16<S>>() & (0xff << 23)).bitcast();
        // A NaN or an infinity must reach the product.
        (splat(1.0) / scale + length * 0.0).store_array(&mut self.units);

        self.pairs.resize(lines.len().div_ceil(2), Pairs::default());
        let (whole, rest) = self.pairs.split_at_mut(twos.len());
        for (pairs, twos) in [(whole, twos), (rest, last.as_slice())] {
            for (Pairs(pairs), [low, high]) in pairs.iter_mut().zip(twos) {
                ((to_whole(scale, low) & 0xffff) | (to_whole(scale, high) << 16))
                    .store_array(pairs);
            }
        }
    }
}

/// Right in its low 16 bits only.
#[inline(always)]
fn to_whole<S: Simd>(scale: f32x16<S>, line: &Line) -> i32x16<S> {
    f32x16::load_array_ref(scale.simd, line).mul_add(scale, ROUND).bitcast()
}

/// A whole left factor: for each [`STRIP`] of rows, the panels of each stretch of [`DEPTH`] terms.
#[derive(Default)]
pub struct Rounded {
    strips: Vec<[Panel; PANELS]>,
    stretches: usize,
}

impl Rounded {
    pub fn fill(&mut self, left: Matrix) {
        let (turned, stretches) = (left.turned(), left.columns.div_ceil(DEPTH));
        let count = left.rows.div_ceil(STRIP) * stretches;
        self.stretches = stretches;
        self.strips.resize_with(self.strips.len().max(count), Default::default);
        self.strips[..count].par_iter_mut().enumerate().for_each(|(number, panels)| {
            let (row, term) = (number / stretches * STRIP, number % stretches * DEPTH);
            let (rows, terms) =
                (row..left.rows.min(row + STRIP), term..left.columns.min(term + DEPTH));
            Strip::with_spare(|strip| {
                dispatch!(Level::new(), simd => {
                    strip.pack(simd, turned, terms, rows, 1.0);
                    round_all(simd, strip, panels);
                })
            });
        });
    }

    #[inline(always)]
    fn panel(&self, row: usize, start: usize) -> &Panel {
        &self.strips[row / STRIP * self.stretches + start / DEPTH][row / PANEL % PANELS]
    }
}

#[inline(always)]
fn round_all<S: Simd>(simd: S, strip: &Strip, panels: &mut [Panel; PANELS]) {
    for (number, panel) in panels[..strip.panels].iter_mut().enumerate() {
        panel.round(simd, strip.panel(number));
    }
}

/// Multiplies the block's rows, from term `start`, by the strip.
#[simd]
pub fn multiply<S: Simd>(
    simd: S,
    block: &mut Block,
    left: &Rounded,
    start: usize,
    strip: &Strip,
    accumulate: bool,
) {
    thread_local!(static RIGHT: Cell<[Panel; PANELS]> = Default::default());
    let mut right = RIGHT.take();
    round_all(simd, strip, &mut right);
    for row in block.rows().step_by(PANEL) {
        let left = left.panel(row, start);
        if strip.fits_registers::<S>() {
            Band { row, panel: 0, left, right: &right, accumulate }.write(simd, block);
        } else {
            for (panel, right) in right[..strip.panels].iter().enumerate() {
                Band { row, panel, left, right: from_ref(right), accumulate }.write(simd, block);
            }
        }
    }
    RIGHT.set(right);
}

/// One panel's rows of the output, across `WIDTH` panels of a block.
struct Band<'a, const WIDTH: usize> {
    row: usize,
    panel: usize,
    left: &'a Panel,
    right: &'a [Panel; WIDTH],
    accumulate: bool,
}

impl<const WIDTH: usize> Band<'_, WIDTH> {
    /// No more than six rows of sums fit in the registers.
    #[inline(always)]
    fn write<S: Simd>(&self, simd: S, block: &mut Block) {
        self.tile::<S, 0, 6>(simd, block);
        self.tile::<S, 6, 5>(simd, block);
        self.tile::<S, 11, 5>(simd, block);
    }

    // Inlined beside the others, a tile loses registers to them.
    #[simd]
    #[inline(never)]
    #[expect(clippy::needless_range_loop, reason = "fixed indices unroll into registers")]
    fn tile<S: Simd, const LANE: usize, const ROWS: usize>(&self, simd: S, block: &mut Block) {
        let (left, row) = (&self.left.pairs[..], self.row + LANE);
        if row >= block.rows().end {
            return;
        }
        let mut panels = [left; WIDTH];
        for j in 0..WIDTH {
            panels[j] = &self.right[j].pairs[..left.len()];
        }
        let mut sums = [[i32x16::splat(simd, 0); WIDTH]; ROWS];
        for term in 0..left.len() {
            for i in 0..ROWS {
                let factor: i16x32<S> = i32x16::splat(simd, left[term].0[LANE + i]).bitcast();
                for j in 0..WIDTH {
                    let line = i32x16::load_array_ref(simd, &panels[j][term].0);
                    sums[i][j] += factor.pairwise_dot_product(line.bitcast::<i16x32<S>>());
                }
            }
        }
        for i in 0..ROWS {
            for j in 0..if row + i < block.rows().end { WIDTH } else { 0 } {
                let units = f32x16::load_array_ref(simd, &self.right[j].units);
                let mut values =
                    sums[i][j].to_float::<f32x16<S>>() * self.left.units[LANE + i] * units;
                if self.accumulate {
                    values += block.load(simd, row + i, self.panel + j);
                }
                block.store(row + i, self.panel + j, values);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device, Tensor};

    use super::*;
    use crate::kernel::{Kernel, Precision, Product, zeros};
    use crate::{Key, Result};

    fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
        let out = zeros((left.dim(0)?, right.dim(1)?), &Device::Cpu)?;
        Product::new(&out, left, right, Precision::Auto).run()?;
        Ok(out)
    }

    fn normal(seed: u64, shape: (usize, usize)) -> Result<Tensor> {
        Key::new(seed).normal(shape, &Device::Cpu)
    }

    #[test]
    fn each_output_is_as_close_as_tf32_would_be_whatever_the_size_of_its_row_and_column()
    -> Result<()> {
        let sizes = |seed, shape| Ok::<_, crate::Error>((normal(seed, shape)? * 5.0)?.exp()?);
        let left = normal(0, (70, 1101))?.broadcast_mul(&sizes(1, (70, 1))?)?;
        let right = normal(2, (1101, 83))?.broadcast_mul(&sizes(3, (1, 83))?)?;
        let (wide_left, wide_right) = (left.to_dtype(DType::F64)?, right.to_dtype(DType::F64)?);
        let misses =
            (product(&left, &right)?.to_dtype(DType::F64)? - wide_left.matmul(&wide_right)?)?;
        let shares = (misses.sqr()? / wide_left.sqr()?.matmul(&wide_right.sqr()?)?)?;
        // Rounding both factors to TF32's 11 bits gives 2.9e-4.
        assert!(shares.mean_all()?.to_scalar::<f64>()?.sqrt() < 3e-4);
        assert!(shares.max_all()?.to_scalar::<f64>()?.sqrt() < 2e-3);
        Ok(())
    }

    #[test]
    fn no_sum_overflows_when_factors_line_up_or_have_one_large_term() -> Result<()> {
        for step in 0..64 {
            let value = 1.0 + step as f32 / 63.01;
            for others in [value, 1e-9] {
                let row = Tensor::from_iter(
                    (0..DEPTH).map(|n| if n == 0 { value } else { others }),
                    &Device::Cpu,
                )?;
                let rows = row.repeat((48, 1))?;
                let expected = value * value + (DEPTH - 1) as f32 * others * others;
                let least = product(&rows, &rows.t()?)?.min_all()?.to_scalar::<f32>()?;
                assert!((least / expected - 1.0).abs() < 1e-3, "{least} for {expected}");
            }
        }
        Ok(())
    }

    #[test]
    fn zeros_stay_zeros_and_what_is_not_finite_stays_so() -> Result<()> {
        let odd = [0.0, f32::NAN, f32::INFINITY].into_iter().chain([1.0; 47]);
        let left = normal(0, (50, 60))?
            .broadcast_mul(&Tensor::from_iter(odd, &Device::Cpu)?.unsqueeze(1)?)?;
        let rows = product(&left, &normal(1, (60, 50))?)?.to_vec2::<f32>()?;
        assert_eq!(rows[0], [0.0; 50]);
        assert!(rows[1..3].iter().flatten().all(|x| !x.is_finite()));
        assert!(rows[3..].iter().flatten().all(|x| x.is_finite()));
        Ok(())
    }

    #[test]
    fn the_band_for_wide_registers_is_right_on_any_processor() {
        let lines = |shift: usize| -> Vec<Line> {
            (0..5)
                .map(|term| std::array::from_fn(|lane| ((shift + 3 * term + lane) % 7) as f32))
                .collect()
        };
        let (mut out, mut left) = (vec![1.0; PANEL * STRIP], Panel::default());
        let mut right: [Panel; PANELS] = Default::default();
        let block = &mut Block::split(&mut out, STRIP, STRIP, 1)[0];
        dispatch!(Level::new(), simd => {
            left.round(simd, &lines(5));
            (0..PANELS).for_each(|panel| right[panel].round(simd, &lines(panel)));
            Band { row: 0, panel: 0, left: &left, right: &right, accumulate: true }.write(simd, block);
        });
        for (i, &sum) in out.iter().enumerate() {
            let terms = lines(5).into_iter().zip(lines(i % STRIP / PANEL));
            assert_eq!(sum, 1.0 + terms.map(|(a, b)| a[i / STRIP] * b[i % PANEL]).sum::<f32>());
        }
    }
}
