//! A product, and then a kernel that works on each unit of its output.
//!
//! On a GPU a launch takes about as long as a batch's product, for which cuBLAS often needs two. So
//! there one launch does both, if the product is small and may be rounded to TF32.

use candle_core::{Device, Tensor};

use super::{Precision, Product};
use crate::Result;
use crate::kernel::Kernel;
use crate::kernel::cuda::Argument::{self, In, Size};
use crate::kernel::cuda::{BLOCK, Gpu, UnitTable};
use crate::units::{Kind, Units};

/// Of the square tile that a block takes.
const SIDE: usize = 32;
/// Each tile reads its own factors. Past these, cuBLAS's larger tiles and split sums are faster.
const MOST_DEPTH: usize = 1280;
const MOST_TILES: usize = 128;

/// A kernel that changes a matrix in place, one unit at a time.
pub trait Epilogue: Kernel<Output = ()> {
    /// The CUDA kernel that multiplies first.
    const AFTER_PRODUCT: &'static str;

    fn units(&self) -> &Units;

    /// Those of its own CUDA kernel, of which the first is the matrix.
    fn arguments<'a>(&'a self, table: &'a UnitTable) -> Result<Vec<Argument<'a>>>;
}

pub struct Fused<'a, E> {
    /// Its output is the matrix that `then` changes.
    pub product: Product<'a>,
    pub then: E,
}

impl<E: Epilogue> Kernel for Fused<'_, E> {
    type Output = ();

    fn device(&self) -> &Device {
        self.product.device()
    }

    fn reference(&self) -> Result<()> {
        self.product.reference()?;
        self.then.reference()
    }

    fn cpu(&self) -> Result<()> {
        self.product.cpu()?;
        self.then.cpu()
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (Product { left, right, scale, keep, precision, .. }, (rows, columns, depth)) =
            (self.product, self.product.sizes()?);
        let tiles = rows.div_ceil(SIDE) * columns.div_ceil(SIDE);
        let is_small = depth <= MOST_DEPTH && tiles <= MOST_TILES;
        let is_plain = left.is_contiguous() && (scale, keep) == (1.0, 0.0);
        let may_round = precision != Precision::F32 && gpu.has_tf32();
        if !(is_small && is_plain && may_round && self.then.units().all(Kind::has_slope)) {
            self.product.cuda(gpu)?;
            return self.then.cuda(gpu);
        }
        let is_transposed = !right.is_contiguous();
        let stored = &if is_transposed { right.t()? } else { right.clone() };
        let factors = [In(left, rows * depth), In(stored, depth * columns)];
        let sizes =
            [rows, depth, is_transposed.into(), (is_aligned(left) && is_aligned(stored)).into()];
        let table = gpu.kept.table(self.then.units())?;
        let arguments = [&factors[..], &sizes.map(Size), &self.then.arguments(&table)?].concat();
        gpu.launch(E::AFTER_PRODUCT, tiles * BLOCK, &arguments)
    }
}

/// Whether each row of a contiguous matrix can be read four numbers at a time.
fn is_aligned(matrix: &Tensor) -> bool {
    [matrix.layout().start_offset(), matrix.dims()[1]].iter().all(|len| len.is_multiple_of(4))
}
