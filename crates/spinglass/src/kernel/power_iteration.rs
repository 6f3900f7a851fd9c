//! One round of power iteration on a whole basis, toward the eigenvectors of a symmetric matrix.

use candle_core::{DType, Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{Float, In, InF64, Out, OutF64, Size};
use super::cuda::{Gpu, WARP};
use super::householder::orthonormalise;
use super::{Kernel, Precision, Product, multiply, scratch};
use crate::Result;

/// Eigenvalues count as at least this share of the largest, so that no vector is left to rounding.
const FLOOR: f64 = 1e-7;
/// What a matrix of zeros has as its largest eigenvalue.
const LEAST: f64 = 1e-30;
/// Rows that are made orthonormal at a time.
const PANEL: usize = 32;
/// Of Cholesky QR. The first leaves nearly dependent rows only roughly orthonormal.
const PASSES: usize = 3;
/// On a CPU, which stops after two unless some rows were dependent.
const MOST_PASSES: usize = 6;

/// Multiplies the vectors by the matrix, sorts them by falling eigenvalue, and returns them made
/// orthonormal in that order, each up to its sign.
pub struct PowerIteration<'a> {
    /// Orthonormal rows.
    pub vectors: &'a Tensor,
    pub matrix: &'a Tensor,
}

impl PowerIteration<'_> {
    fn sorted(&self) -> Result<Tensor> {
        let stretched = multiply(self.vectors, self.matrix)?;
        let values = (&stretched * self.vectors)?.sum(1)?.to_vec1::<f32>()?;
        let mut order: Vec<u32> = (0..values.len() as u32).collect();
        order.sort_by(|&a, &b| values[b as usize].total_cmp(&values[a as usize]));
        let largest = f64::from(values[order[0] as usize]).max(LEAST);
        let stretched = ((stretched / largest)? + (self.vectors * FLOOR)?)?;
        Ok(stretched.index_select(&Tensor::new(order, self.device())?, 0)?)
    }
}

impl Kernel for PowerIteration<'_> {
    type Output = Tensor;

    fn device(&self) -> &Device {
        self.vectors.device()
    }

    /// Gram-Schmidt, a row at a time.
    fn reference(&self) -> Result<Tensor> {
        let rows = self.sorted()?.to_dtype(DType::F64)?;
        let done = rows.zeros_like()?;
        for number in 0..rows.dim(0)? {
            let mut row = rows.narrow(0, number, 1)?;
            for _ in 0..2 {
                row = (&row - row.matmul(&done.t()?)?.matmul(&done)?)?;
            }
            done.slice_set(&row.broadcast_div(&row.sqr()?.sum_keepdim(1)?.sqrt()?)?, 0, number)?;
        }
        Ok(done.to_dtype(DType::F32)?)
    }

    /// Gram-Schmidt over panels of rows. Each is done again, which restores what rounding loses.
    fn cpu(&self) -> Result<Tensor> {
        let rows = self.sorted()?;
        let (size, done) = (rows.dim(0)?, rows.zeros_like()?);
        for start in (0..size).step_by(PANEL) {
            let mut panel = rows.narrow(0, start, PANEL.min(size - start))?;
            for pass in 0..MOST_PASSES {
                let mut overlap = 0.0;
                if start > 0 {
                    let earlier = done.narrow(0, 0, start)?;
                    let overlaps = multiply(&panel, &earlier.t()?)?;
                    overlap = overlaps.sqr()?.sum_all()?.to_scalar::<f32>()?;
                    panel = (&panel - multiply(&overlaps, &earlier)?)?;
                }
                let values = panel.flatten_all()?.to_vec1()?;
                let values = dispatch!(Level::new(), simd => orthonormalise(simd, values, size));
                panel = Tensor::from_vec(values, panel.shape(), self.device())?;
                // Kahan's test: orthonormal rows that lost under half their length are now exact.
                if pass > 0 && overlap < 0.5 {
                    break;
                }
            }
            done.slice_set(&panel, 0, start)?;
        }
        Ok(done)
    }

    /// The same, with Cholesky QR for each panel, which needs nothing from the host.
    fn cuda(&self, gpu: &Gpu) -> Result<Tensor> {
        let (size, stretched) = (self.vectors.dim(0)?, &multiply(self.vectors, self.matrix)?);
        let (cells, buffer) = (size * size, |len| scratch(len, self.device()));
        let (out, quotients, overlaps) =
            (buffer(cells)?.reshape((size, size))?, &buffer(size)?, buffer(PANEL * size)?);
        let (stretched, vectors) = (In(stretched, cells), In(self.vectors, cells));
        let arguments = [Out(quotients, size), stretched, vectors, Size(size)];
        gpu.launch("rayleigh_quotients", size * WARP, &arguments)?;
        let (least, floor) = (Float(LEAST as f32), Float(FLOOR as f32));
        let arguments =
            [Out(&out, cells), stretched, vectors, In(quotients, size), Size(size), least, floor];
        gpu.launch("sort_stretched", size * WARP, &arguments)?;

        let gram = gpu.buffer((PANEL * PANEL).into(), DType::F64, false)?;
        for start in (0..size).step_by(PANEL) {
            let rows = PANEL.min(size - start);
            let (panel, earlier) = (&out.narrow(0, start, rows)?, &out.narrow(0, 0, start)?);
            let overlaps = &overlaps.narrow(0, 0, rows * start)?.reshape((rows, start))?;
            let (cells, pairs) = (rows * size, rows * rows);
            let gram = &gram.narrow(0, 0, pairs)?;
            for _ in 0..PASSES {
                if start > 0 {
                    Product::new(overlaps, panel, &earlier.t()?, Precision::F32).run()?;
                    let projection = Product::new(panel, overlaps, earlier, Precision::F32);
                    Product { scale: -1.0, keep: 1.0, ..projection }.run()?;
                }
                let arguments = [OutF64(gram, pairs), In(panel, cells), Size(rows), Size(size)];
                gpu.launch("gram_matrix", pairs * WARP, &arguments)?;
                let arguments = [Out(panel, cells), InF64(gram, pairs), Size(rows)];
                gpu.launch("cholesky_solve", size, &arguments)?;
            }
        }
        Ok(out)
    }
}
