//! Matrix products.
//!
//! On the CPU each thread takes a strip of the output's columns, packs the matching strip of the
//! right factor into its own cache, and runs the left factor's rows over it. A left factor that is
//! mostly zeros, as pixels and drawn states are, is read as lists of its other entries. Either way
//! an output adds its terms in one order, so the choice never changes a bit.

mod dense;
mod matrix;
mod pack;
mod packed;
mod sparse;

use std::cell::Cell;

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::cuda::Gpu;
use super::{Kernel, blend, host};
use crate::Result;
use crate::error::require;
use matrix::{Block, Matrix, with_rows};
use pack::{DEPTH, STRIP, Strip};
pub(super) use packed::{Packed, SparseRows, Sums};
use sparse::Lists;
pub(super) use sparse::{Entry, list};

/// Multiplications below which a second thread costs more than it saves.
const SMALL: usize = 200_000;

/// How exactly a GPU multiplies. The CPU always uses f32.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Precision {
    /// TF32 factors, with f32 sums.
    #[default]
    Auto,
    /// f32 throughout.
    F32,
    /// bf16 factors, or TF32 where cuBLAS prefers it, with f32 sums.
    Bf16,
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
        thread_local!(static LISTS: Cell<Lists> = Cell::default());
        let (rows, columns, depth) = self.sizes()?;
        if rows * columns == 0 {
            return Ok(());
        }
        let stored = matrix::stored(self.right)?;
        let (right, mut lists) = (host::read(&stored)?, LISTS.take());
        let right = Matrix::new(&right, self.right)?;
        with_rows(self.left, |left| {
            let sparse = lists.fill_if_sparse(left, depth).then_some(&lists);
            host::write(self.out, |out| {
                let small = rows * columns * depth < SMALL;
                let blocks = Block::split(out, columns, STRIP, rayon::current_num_threads());
                let (fewest, most) = if small { (usize::MAX, usize::MAX) } else { (1, 1) };
                blocks.into_par_iter().with_min_len(fewest).with_max_len(most).for_each(
                    |mut block| {
                        self.fill_block(&mut block, left, sparse, right);
                    },
                );
                Ok(())
            })
        })?;
        LISTS.set(lists);
        Ok(())
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        gpu.multiply(self)
    }
}

impl Product<'_> {
    fn fill_block(&self, block: &mut Block, left: &[f32], sparse: Option<&Lists>, right: Matrix) {
        thread_local!(static STRIP: Cell<Strip> = Cell::default());
        let mut strip = STRIP.take();
        let depth = right.rows;
        for start in (0..depth).step_by(DEPTH) {
            let terms = start..depth.min(start + DEPTH);
            let accumulate = self.accumulate || start > 0;
            dispatch!(Level::new(), simd => {
                strip.pack(simd, right, terms, block.columns.clone(), self.scale);
                match sparse {
                    Some(lists) => sparse::multiply(simd, block, lists, start, &strip, accumulate),
                    None => dense::multiply(simd, block, &left[start..], depth, &strip, accumulate),
                }
            });
        }
        STRIP.set(strip);
    }
}
