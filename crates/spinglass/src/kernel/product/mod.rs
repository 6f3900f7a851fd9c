//! Matrix products.
//!
//! On the CPU each thread takes a strip of the output's columns, packs the matching strip of the
//! right factor into its own cache, and runs the left factor's rows over it. A left factor that is
//! mostly zeros, as pixels and drawn states are, is read as lists of its other entries. An
//! output's sum is the same either way, so the choice never changes a bit. Training may have large
//! factors rounded to 16 bits or to 8.

mod block;
mod copy;
mod dense;
mod fused;
pub(super) mod line;
mod matrix;
mod nonzeros;
mod pack;
mod packed;
mod prefetch;
mod rounded;
mod sizes;
mod sparse;
mod transpose;

use std::cell::Cell;

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cuda::Gpu;
use super::{Kernel, blend, host};
use crate::Result;
use crate::error::require;
use crate::units::{Kind, Units};
use block::Block;
pub(crate) use copy::contiguous_copy;
pub(super) use fused::Epilogue;
pub(crate) use fused::Fused;
pub(super) use line::Lines;
use matrix::Matrix;
use pack::Strip;
pub(super) use packed::{Packed, SparseRows, Sums};
pub(super) use prefetch::prefetch;
pub(super) use rounded::{BYTES, SHORTS, add_dot};
pub(crate) use rounded::{FusedUpdate, RoundedWeights};
use sizes::{DEPTH, STRIP};
pub(super) use sizes::{Line, PANEL};
use sparse::Lists;
pub(super) use sparse::{Entry, list};
pub(super) use transpose::transpose;

/// Multiplications below which a second thread costs more than it saves.
const SMALL: usize = 200_000;

/// The share of non-zero entries above which dense tiles are faster.
const DENSEST: f32 = 0.35;
/// Listing an entry costs as much as multiplying it by so many columns.
const LISTING: usize = 32;
/// With a shorter side, rounding the factors costs more than it saves.
const SHORTEST_ROUNDED: usize = 48;

/// How exactly training multiplies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// TF32 on a GPU. An x86 processor's large products have 8-bit factors where those suit, and 16-bit
    /// ones elsewhere.
    #[default]
    Auto,
    /// f32 throughout.
    F32,
    /// bf16 factors, or TF32 where cuBLAS prefers it. An x86 processor's large products have 16-bit factors.
    Bf16,
}

impl Precision {
    /// Other processors multiply 16-bit numbers no faster than f32.
    pub(super) fn rounds_on_cpu(self) -> bool {
        self != Self::F32 && cfg!(target_arch = "x86_64")
    }
}

/// What a product can bear, where its precision lets a CPU round the factors at all.
#[derive(Clone, Copy)]
pub enum Rounding<'a> {
    /// 16 bits.
    Fine,
    /// Bytes, whose error is about 1% of a typical sum, with no bias.
    Coarse,
    /// Bytes, where the right factor is a weight matrix that has this copy, or is its transpose.
    CoarseWith(&'a RoundedWeights),
}

impl Rounding<'_> {
    /// Whether training between these two layers can bear bytes. Real values and word counts have no
    /// bound, so their largest would set the unit, and a net may fit them more closely than bytes resolve.
    pub fn can_be_coarse(layers: [&Units; 2]) -> bool {
        layers.iter().all(|units| units.all(Kind::is_discrete))
    }
}

/// `out` = `keep` × `out` + `scale` × `left` · `right`, where a `keep` of 0 wipes out even NaN.
#[derive(Clone, Copy)]
pub struct Product<'a> {
    pub out: &'a Tensor,
    /// Contiguous, or the transpose of a contiguous matrix.
    pub left: &'a Tensor,
    /// Likewise.
    pub right: &'a Tensor,
    pub scale: f32,
    pub keep: f32,
    pub precision: Precision,
    pub rounding: Rounding<'a>,
}

impl<'a> Product<'a> {
    /// `out` = `left` · `right`.
    pub fn new(out: &'a Tensor, left: &'a Tensor, right: &'a Tensor, precision: Precision) -> Self {
        Self { out, left, right, scale: 1.0, keep: 0.0, precision, rounding: Rounding::Fine }
    }

    /// The output's rows and columns, and the length of each sum.
    pub(super) fn sizes(&self) -> Result<(usize, usize, usize)> {
        let ((rows, depth), (inner, columns)) = (self.left.dims2()?, self.right.dims2()?);
        require!(
            depth == inner && depth > 0 && self.out.dims() == [rows, columns],
            "cannot multiply {rows}×{depth} by {inner}×{columns} into {:?}",
            self.out.dims()
        );
        Ok((rows, columns, depth))
    }
}

impl Kernel for Product<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        let product = (self.left.matmul(self.right)? * f64::from(self.scale))?;
        blend(self.out, self.keep, product)
    }

    fn cpu(&self) -> Result<()> {
        self.cpu_at(Level::new())
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        gpu.multiply(self)
    }
}

/// A left factor in f32, in the form that is fastest for it.
#[derive(Clone, Copy)]
enum Left<'a> {
    Dense(&'a [f32]),
    Sparse(&'a Lists),
}

impl Product<'_> {
    fn cpu_at(&self, level: Level) -> Result<()> {
        match self.rounding_on_cpu()? {
            _ if self.out.elem_count() == 0 => Ok(()),
            Some(rounding) => rounded::multiply(level, self, rounding),
            None => self.with_factors(|left, right| self.multiply_in_f32(left, right)),
        }
    }

    fn rounding_on_cpu(&self) -> Result<Option<Rounding<'_>>> {
        let (rows, columns, depth) = self.sizes()?;
        let rounds =
            self.precision.rounds_on_cpu() && rows.min(columns).min(depth) >= SHORTEST_ROUNDED;
        Ok(rounds.then_some(if self.precision == Precision::Auto {
            self.rounding
        } else {
            Rounding::Fine
        }))
    }

    fn with_factors(&self, body: impl FnOnce(Matrix, Matrix) -> Result<()>) -> Result<()> {
        let stored = (matrix::stored(self.left)?, matrix::stored(self.right)?);
        let (left, right) = (host::read(&stored.0)?, host::read(&stored.1)?);
        body(Matrix::new(&left, self.left)?, Matrix::new(&right, self.right)?)
    }

    fn multiply_in_f32(&self, left: Matrix, right: Matrix) -> Result<()> {
        thread_local!(static SPARE: Cell<(Vec<f32>, Lists)> = Cell::default());
        let (mut copy, mut lists) = SPARE.take();
        let left =
            if left.density() < DENSEST * right.columns as f32 / (right.columns + LISTING) as f32 {
                lists.fill(left.by_rows(&mut copy), left.columns);
                Left::Sparse(&lists)
            } else {
                Left::Dense(left.by_rows(&mut copy))
            };
        self.for_each_block(|block| self.fill_block(block, left, right))?;
        SPARE.set((copy, lists));
        Ok(())
    }

    /// Shares the output among the threads.
    fn for_each_block(&self, fill: impl Fn(&mut Block) + Sync) -> Result<()> {
        let (rows, columns, depth) = self.sizes()?;
        let small = rows * columns * depth < SMALL;
        let (fewest, most) = if small { (usize::MAX, usize::MAX) } else { (1, 1) };
        host::write(self.out, |out| {
            let blocks = Block::split(out, columns, STRIP, rayon::current_num_threads());
            let blocks = blocks.into_par_iter().with_min_len(fewest).with_max_len(most);
            blocks.for_each(|mut block| fill(&mut block));
            Ok(())
        })
    }

    fn fill_block(&self, block: &mut Block, left: Left, right: Matrix) {
        let depth = right.rows;
        for start in (0..depth).step_by(DEPTH) {
            let terms = start..depth.min(start + DEPTH);
            let keep = if start == 0 { self.keep } else { 1.0 };
            Strip::with_spare(|strip| {
                dispatch!(Level::new(), simd => {
                    strip.pack(simd, right, terms, block.columns(), self.scale);
                    match left {
                        Left::Dense(rows) => dense::multiply(simd, block, &rows[start..], depth, strip, keep),
                        Left::Sparse(lists) => sparse::multiply(simd, block, lists, start, strip, keep),
                    }
                })
            });
        }
    }
}
