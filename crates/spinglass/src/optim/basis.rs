//! A running estimate of the eigenvectors of GGᵀ, for a changing gradient G.

use candle_core::{DType, Device, Tensor};

use crate::kernel::{Kernel, Product, assign, multiply, zeros};
use crate::model::{NamedTensors, from_matrix, to_matrix};
use crate::{Precision, Result};

/// The share of the statistics that outlasts a turn of the basis.
const MEMORY: f64 = 0.67;
/// Eigenvalues count as at least this share of the largest, so that no vector is left to rounding.
const FLOOR: f64 = 1e-7;
/// Vectors that the host makes orthonormal at a time.
const BLOCK: usize = 32;

pub struct Basis {
    /// Orthonormal rows.
    vectors: Tensor,
    /// A fading sum of GGᵀ.
    statistics: Tensor,
}

impl Basis {
    pub fn new(size: usize, device: &Device) -> Result<Self> {
        let vectors = Tensor::eye(size, DType::F32, device)?;
        Ok(Self { vectors, statistics: zeros((size, size), device)? })
    }

    pub fn vectors(&self) -> &Tensor {
        &self.vectors
    }

    pub fn observe(&self, gradient: &Tensor, precision: Precision) -> Result<()> {
        let (out, right) = (&self.statistics, &gradient.t()?);
        Product { out, left: gradient, right, scale: 1.0, keep: 1.0, precision }.run()
    }

    /// One round of power iteration. Returns the matrix that takes old coordinates to new ones.
    pub fn turn(&self) -> Result<Tensor> {
        let stretched = multiply(&self.vectors, &self.statistics)?;
        let values = (&stretched * &self.vectors)?.sum(1)?.to_vec1::<f32>()?;
        let mut order: Vec<u32> = (0..values.len() as u32).collect();
        order.sort_by(|&a, &b| values[b as usize].total_cmp(&values[a as usize]));
        let largest = f64::from(values[order[0] as usize]).max(1e-30);
        let stretched = ((stretched / largest)? + (&self.vectors * FLOOR)?)?;
        let order = Tensor::new(order, stretched.device())?;
        let vectors = orthonormal(&stretched.index_select(&order, 0)?)?;
        let turn = multiply(&vectors, &self.vectors.t()?)?;
        assign(&self.vectors, &vectors)?;
        assign(&self.statistics, &(&self.statistics * MEMORY)?)?;
        Ok(turn)
    }

    pub fn state(&self) -> NamedTensors {
        vec![
            ("vectors".into(), self.vectors.clone()),
            ("statistics".into(), self.statistics.clone()),
        ]
    }
}

/// Gram-Schmidt over blocks of rows. Each is done twice, which restores what rounding loses.
fn orthonormal(rows: &Tensor) -> Result<Tensor> {
    let (len, done) = (rows.dim(0)?, rows.zeros_like()?);
    for start in (0..len).step_by(BLOCK) {
        let mut block = rows.narrow(0, start, BLOCK.min(len - start))?;
        for _ in 0..2 {
            if start > 0 {
                let earlier = done.narrow(0, 0, start)?;
                block = (&block - multiply(&multiply(&block, &earlier.t()?)?, &earlier)?)?;
            }
            let columns = to_matrix(&block)?.transpose().qr().q();
            block = from_matrix(&columns, rows.device())?.t()?;
        }
        done.slice_set(&block, 0, start)?;
    }
    Ok(done)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;
    use crate::kernel::check::difference;

    #[test]
    fn the_vectors_stay_orthonormal_and_come_to_diagonalise_a_gradient_of_low_rank() -> Result<()> {
        let (basis, identity) =
            (Basis::new(70, &Device::Cpu)?, Tensor::eye(70, DType::F32, &Device::Cpu)?);
        let scales = Tensor::new(&[9f32, 3.0, 1.0], &Device::Cpu)?;
        let gradient = Key::new(0).normal((70, 3), &Device::Cpu)?.broadcast_mul(&scales)?;
        for _ in 0..8 {
            basis.observe(&gradient, Precision::F32)?;
            basis.turn()?;
            assert!(difference(&basis.vectors.matmul(&basis.vectors.t()?)?, &identity)? < 1e-5);
        }
        let rotated = basis.vectors.matmul(&gradient)?;
        let statistics = rotated.matmul(&rotated.t()?)?;
        assert!(difference(&(&statistics * identity)?, &statistics)? < 1e-4);
        Ok(())
    }
}
