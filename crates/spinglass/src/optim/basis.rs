//! A running estimate of the eigenvectors of GGᵀ, for a changing gradient G.

use candle_core::{DType, Device, Tensor};

use crate::kernel::{Kernel, PowerIteration, Product, assign, multiply, ops, zeros};
use crate::model::NamedTensors;
use crate::{Precision, Result};

/// The share of the statistics that outlasts a turn of the basis.
const MEMORY: f64 = 0.67;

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
        Product { keep: 1.0, ..Product::new(out, gradient, right, precision) }.run()
    }

    /// One round of power iteration. Returns the matrix that takes old coordinates to new ones.
    pub fn turn(&self) -> Result<Tensor> {
        let vectors = PowerIteration { vectors: &self.vectors, matrix: &self.statistics }.run()?;
        let turn = multiply(&vectors, &self.vectors.t()?)?;
        assign(&self.vectors, &vectors)?;
        assign(&self.statistics, &ops::affine(&self.statistics, MEMORY, 0.0)?)?;
        Ok(turn)
    }

    pub fn state(&self) -> NamedTensors {
        vec![
            ("vectors".into(), self.vectors.clone()),
            ("statistics".into(), self.statistics.clone()),
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Key;
    use crate::kernel::check::difference;
    use crate::kernel::cuda::test_devices;

    #[test]
    fn the_vectors_stay_orthonormal_however_degenerate_the_gradient() -> Result<()> {
        test_devices().iter().try_for_each(turn_by_degenerate_gradients)
    }

    fn turn_by_degenerate_gradients(device: &Device) -> Result<()> {
        let normal = |shape| Key::new(0).normal(shape, device);
        let (size, identity) = (70, Tensor::eye(70, DType::F32, device)?);
        let fading = Tensor::from_iter((0..size).map(|n| 0.8f32.powi(n as i32)), device)?;
        let gradients = [
            identity.zeros_like()?,
            Tensor::ones((size, 2), DType::F32, device)?,
            normal((size / 2, 50))?.repeat((2, 1))?,
            (normal((20, 5))? * 1e-12)?.pad_with_zeros(0, 25, 25)?,
            (normal((size, size))?.broadcast_mul(&fading)? * 1e6)?,
        ];
        for (number, gradient) in gradients.iter().enumerate() {
            let basis = Basis::new(size, device)?;
            for _ in 0..6 {
                basis.observe(gradient, Precision::Auto)?;
                basis.turn()?;
                let miss = difference(&basis.vectors.matmul(&basis.vectors.t()?)?, &identity)?;
                assert!(miss < 1e-5, "gradient {number}: {miss}");
            }
        }
        Ok(())
    }

    #[test]
    fn the_vectors_stay_orthonormal_and_come_to_diagonalise_a_gradient_of_low_rank() -> Result<()> {
        test_devices().iter().try_for_each(diagonalise)
    }

    fn diagonalise(device: &Device) -> Result<()> {
        let (basis, identity) = (Basis::new(70, device)?, Tensor::eye(70, DType::F32, device)?);
        let scales = Tensor::new(&[9f32, 3.0, 1.0], device)?;
        let gradient = Key::new(0).normal((70, 3), device)?.broadcast_mul(&scales)?;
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
