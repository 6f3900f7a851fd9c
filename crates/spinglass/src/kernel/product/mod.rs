//! Matrix products.
//!
//! On the CPU each thread takes a strip of the output's columns, packs the matching strip of the
//! right factor into its own cache, and runs the left factor's rows over it. A left factor that is
//! mostly zeros, as pixels and drawn states are, is read as lists of its other entries. In f32 an
//! output adds its terms in one order either way, so the choice never changes a bit. Training may
//! have large dense factors rounded to 16 bits instead.

mod block;
mod dense;
mod line;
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
use block::Block;
use matrix::Matrix;
use pack::Strip;
pub(super) use packed::{Packed, SparseRows, Sums};
use rounded::Rounded;
use sizes::{DEPTH, STRIP};
use sparse::Lists;
pub(super) use sparse::{Entry, list};

/// Multiplications below which a second thread costs more than it saves.
const SMALL: usize = 200_000;

/// The share of non-zero entries above which dense tiles are faster.
const DENSEST: f32 = 0.35;
/// With a shorter side, rounding the factors costs more than it saves.
const SHORTEST_ROUNDED: usize = 48;

/// How exactly training multiplies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// Factors of about 11 bits: TF32 on a GPU, and whole numbers in an x86 processor's large products.
    #[default]
    Auto,
    /// f32 throughout.
    F32,
    /// bf16 factors, or TF32 where cuBLAS prefers it. A CPU takes it as `Auto`.
    Bf16,
}

impl Precision {
    /// Other processors multiply 16-bit numbers no faster than f32.
    pub(super) fn rounds_on_cpu(self) -> bool {
        self != Self::F32 && cfg!(target_arch = "x86_64")
    }
}

/// `out` = `scale` × `left` · `right`, added to what `out` held if `accumulate` is set.
pub struct Product<'a> {
    pub out: &'a Tensor,
    /// Contiguous, or the transpose of a contiguous matrix.
    pub left: &'a Tensor,
    /// Likewise.
    pub right: &'a Tensor,
    pub scale: f32,
    pub accumulate: bool,
    pub precision: Precision,
}

impl<'a> Product<'a> {
    /// `out` = `left` · `right`.
    pub fn new(out: &'a Tensor, left: &'a Tensor, right: &'a Tensor, precision: Precision) -> Self {
        Self { out, left, right, scale: 1.0, accumulate: false, precision }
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
        blend(self.out, f32::from(self.accumulate), product)
    }

    fn cpu(&self) -> Result<()> {
        thread_local!(static SPARE: Cell<(Vec<f32>, Lists, Rounded)> = Cell::default());
        let (rows, columns, depth) = self.sizes()?;
        if rows * columns == 0 {
            return Ok(());
        }
        let stored = (matrix::stored(self.left)?, matrix::stored(self.right)?);
        let (left, right) = (host::read(&stored.0)?, host::read(&stored.1)?);
        let (left, right) = (Matrix::new(&left, self.left)?, Matrix::new(&right, self.right)?);
        let rounds =
            self.precision.rounds_on_cpu() && rows.min(columns).min(depth) >= SHORTEST_ROUNDED;
        let (mut copy, mut lists, mut rounded) = SPARE.take();
        let left = if rounds {
            rounded.fill(left);
            Left::Rounded(&rounded)
        } else if left.density() < DENSEST {
            lists.fill(left.by_rows(&mut copy), depth);
            Left::Sparse(&lists)
        } else {
            Left::Dense(left.by_rows(&mut copy))
        };
        host::write(self.out, |out| {
            let small = rows * columns * depth < SMALL;
            let blocks = Block::split(out, columns, STRIP, rayon::current_num_threads());
            let (fewest, most) = if small { (usize::MAX, usize::MAX) } else { (1, 1) };
            let blocks = blocks.into_par_iter().with_min_len(fewest).with_max_len(most);
            blocks.for_each(|mut block| self.fill_block(&mut block, left, right));
            Ok(())
        })?;
        SPARE.set((copy, lists, rounded));
        Ok(())
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        gpu.multiply(self)
    }
}

/// The left factor, in the form that is fastest for it.
#[derive(Clone, Copy)]
enum Left<'a> {
    Dense(&'a [f32]),
    Sparse(&'a Lists),
    Rounded(&'a Rounded),
}

impl Product<'_> {
    fn fill_block(&self, block: &mut Block, left: Left, right: Matrix) {
        if let Left::Rounded(left) = left {
            let &Self { scale, accumulate, .. } = self;
            return dispatch!(Level::new(), simd => left.multiply(simd, block, right, scale, accumulate));
        }
        let depth = right.rows;
        for start in (0..depth).step_by(DEPTH) {
            let (terms, adds) = (start..depth.min(start + DEPTH), self.accumulate || start > 0);
            Strip::with_spare(|strip| {
                dispatch!(Level::new(), simd => {
                    strip.pack(simd, right, terms, block.columns(), self.scale);
                    match left {
                        Left::Dense(rows) => dense::multiply(simd, block, &rows[start..], depth, strip, adds),
                        Left::Sparse(lists) => sparse::multiply(simd, block, lists, start, strip, adds),
                        Left::Rounded(_) => unreachable!(),
                    }
                })
            });
        }
    }
}
