//! Products in 16-bit whole numbers, of which an x86 processor multiplies twice as many as of f32.
//!
//! Each stretch of a left row or a right column has its own unit. Sums are exact, so the one error
//! is the rounding of the factors. Over a stretch that is about TF32's, but small terms beside a
//! large one keep fewer digits. Rows that are mostly zeros are read as lists, with the same result.

mod band;
mod dot;
mod panel;

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::block::Block;
use super::matrix::Matrix;
use super::nonzeros::Nonzeros;
use super::sizes::{DEPTH, PANEL, PANELS, STRIP};
use band::Band;
use panel::{Order, Panel, round};

/// The share of non-zero pairs of terms above which dense tiles are faster than lists.
const DENSEST: f32 = 0.5;

/// A whole left factor: for each [`STRIP`] of rows, each stretch of [`DEPTH`] terms.
#[derive(Default)]
pub struct Rounded {
    strips: Vec<LeftStrip>,
    stretches: usize,
}

#[derive(Default)]
struct LeftStrip {
    panels: [Panel; PANELS],
    lists: [Nonzeros; PANELS],
}

impl Rounded {
    pub fn fill(&mut self, left: Matrix) {
        let (turned, stretches) = (left.turned(), left.columns.div_ceil(DEPTH));
        let count = left.rows.div_ceil(STRIP) * stretches;
        self.stretches = stretches;
        self.strips.resize_with(self.strips.len().max(count), Default::default);
        self.strips[..count].par_iter_mut().enumerate().for_each(|(number, strip)| {
            let (row, term) = (number / stretches * STRIP, number % stretches * DEPTH);
            let (rows, terms) =
                (row..left.rows.min(row + STRIP), term..left.columns.min(term + DEPTH));
            dispatch!(Level::new(), simd => strip.fill(simd, turned, terms, rows));
        });
    }

    /// block = `keep` × block + `scale` × this factor · `right`.
    #[simd]
    pub fn multiply<S: Simd>(
        &self,
        simd: S,
        block: &mut Block,
        right: Matrix,
        scale: f32,
        keep: f32,
    ) {
        thread_local!(static RIGHT: Cell<[Panel; PANELS]> = Default::default());
        let mut spare = RIGHT.take();
        let panels = &mut spare[..block.columns().len().div_ceil(PANEL)];
        for start in (0..right.rows).step_by(DEPTH) {
            round(simd, right, start..right.rows.min(start + DEPTH), block.columns(), panels);
            for panel in &mut *panels {
                panel.arrange(simd, Order::ByTerm);
                panel.units.iter_mut().for_each(|unit| *unit *= scale);
            }
            for row in block.rows().step_by(PANEL) {
                let strip = &self.strips[row / STRIP * self.stretches + start / DEPTH];
                let (number, keep) = (row / PANEL % PANELS, if start == 0 { keep } else { 1.0 });
                let band = Band { row, left: &strip.panels[number], right: panels, keep };
                match band.left.order {
                    Order::ByTerm => band.write_dense(simd, block),
                    Order::ByColumn => band.write_sparse(simd, block, &strip.lists[number]),
                }
            }
        }
        RIGHT.set(spare);
    }
}

impl LeftStrip {
    /// Leaves dense panels in the order of their terms, and lists the others.
    #[simd]
    fn fill<S: Simd>(&mut self, simd: S, turned: Matrix, terms: Range<usize>, rows: Range<usize>) {
        let panels = &mut self.panels[..rows.len().div_ceil(PANEL)];
        round(simd, turned, terms, rows, panels);
        for (panel, lists) in panels.iter_mut().zip(&mut self.lists) {
            if panel.density(simd) < DENSEST {
                panel.arrange(simd, Order::ByColumn);
                panel.list(simd, lists);
            } else {
                panel.arrange(simd, Order::ByTerm);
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

    /// Whole numbers this small are rounded exactly, so plain loops give the very same product.
    #[test]
    fn lists_and_tiles_are_exact_at_every_width_and_density() -> Result<()> {
        let (rows, depth) = (53, DEPTH + 37);
        let whole = |seed, shape| Ok::<_, crate::Error>((normal(seed, shape)? * 9.0)?.round()?);
        // The rows grow denser, from all zeros to none.
        let shares = (Tensor::arange(0f32, rows as f32, &Device::Cpu)? / 45.0)?.unsqueeze(1)?;
        let kept = Key::new(2).uniform((rows, depth), &Device::Cpu)?.broadcast_lt(&shares)?;
        let left = (whole(0, (rows, depth))? * kept.to_dtype(DType::F32)?)?;
        let by_columns = |factor: &Tensor| factor.t()?.contiguous()?.t();
        for columns in [48, 64, 65, 90, 111, 127] {
            let right = whole(1, (depth, columns))?;
            let (a, b) = (left.to_vec2::<f32>()?, right.t()?.to_vec2::<f32>()?);
            let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
            let expected = a.iter().map(|a| b.iter().map(|b| dot(a, b)).collect::<Vec<_>>());
            let expected = Vec::from_iter(expected);
            for left in [&left, &by_columns(&left)?] {
                for right in [&right, &by_columns(&right)?] {
                    assert_eq!(product(left, right)?.to_vec2::<f32>()?, expected);
                }
            }
        }
        Ok(())
    }
}
