//! Principal components: the best linear code, and so an autoencoder's baseline.

use candle_core::{Device, Tensor};
use nalgebra::DMatrix;

use crate::error::require;
use crate::kernel::{Centre, Kernel, Precision, Product, multiply, zeros};
use crate::model::{from_matrix, replace_missing, to_matrix};
use crate::rows::{Rows, for_each_visit, smoothed_means, visits_per_epoch};
use crate::{Key, Result};

/// Passes over the rows. With the spare directions, the error is then within 0.1% of the least.
const PASSES: usize = 6;
const SPARE_DIRECTIONS: usize = 34;

/// A mean, and the directions of greatest variance around it.
#[derive(Clone, Debug)]
pub struct Pca {
    /// `[columns]`.
    pub mean: Tensor,
    /// `[components, columns]`, orthonormal and with the greatest variance first.
    pub directions: Tensor,
}

impl Pca {
    /// Finds them by subspace iteration, so that wide rows never need their whole covariance.
    pub fn fit(rows: &dyn Rows, components: usize) -> Result<Self> {
        require!(components > 0, "PCA needs at least one component");
        let (mean, columns, device) =
            (smoothed_means(rows, 1e-9)?, rows.units().columns(), rows.device());
        let width = columns.min(components + SPARE_DIRECTIONS);
        let mut basis = to_matrix(&Key::new(0).normal((columns, width), &Device::Cpu)?)?.qr().q();
        let mut stretched = scatter(rows, &mean, &basis)?;
        // A basis that spans every column has nothing to converge to.
        for _ in 1..if width == columns { 1 } else { PASSES } {
            basis = stretched.qr().q();
            stretched = scatter(rows, &mean, &basis)?;
        }
        require!(stretched.iter().all(|x| x.is_finite()), "the rows are too large for PCA");
        let eigen = (basis.transpose() * stretched).symmetric_eigen();
        let mut order: Vec<usize> = (0..width).collect();
        order.sort_by(|&a, &b| eigen.eigenvalues[b].total_cmp(&eigen.eigenvalues[a]));
        order.truncate(components);
        let directions =
            from_matrix(&(basis * eigen.eigenvectors.select_columns(&order)), device)?.t()?;
        Ok(Self { mean, directions })
    }

    /// Each row's coordinates along the directions. A missing value is replaced by its column's
    /// mean.
    pub fn encode(&self, rows: &Tensor) -> Result<Tensor> {
        multiply(
            &replace_missing(rows, &self.mean)?.broadcast_sub(&self.mean)?,
            &self.directions.t()?,
        )
    }

    /// The nearest point to each row that the directions reach from the mean.
    pub fn reconstruct(&self, rows: &Tensor) -> Result<Tensor> {
        Ok(multiply(&self.encode(rows)?, &self.directions)?.broadcast_add(&self.mean)?)
    }
}

/// The rows' covariance times `basis`.
fn scatter(rows: &dyn Rows, mean: &Tensor, basis: &DMatrix<f64>) -> Result<DMatrix<f64>> {
    let basis = from_matrix(basis, rows.device())?;
    let (out, scale) = (&zeros(basis.dims(), rows.device())?, 1.0 / visits_per_epoch(rows) as f32);
    for_each_visit(rows, |batch| {
        let values = if rows.has_missing() {
            replace_missing(&batch.values, mean)?
        } else {
            batch.values.clone()
        };
        let centred = values.zeros_like()?;
        Centre { out: &centred, values: &values, centre: mean }.run()?;
        let (left, right) = (&centred.t()?, &multiply(&centred, &basis)?);
        Product { scale, keep: 1.0, ..Product::new(out, left, right, Precision::F32) }.run()
    })?;
    to_matrix(out)
}
