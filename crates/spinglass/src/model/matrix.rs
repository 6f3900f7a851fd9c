//! Between tensors and the matrices of linear algebra.

use candle_core::{DType, Device, Tensor};
use nalgebra::DMatrix;

use crate::Result;

/// A matrix in f64 on the host, for linear algebra.
pub(crate) fn to_matrix(tensor: &Tensor) -> Result<DMatrix<f64>> {
    let ((rows, columns), values) = (tensor.dims2()?, tensor.to_dtype(DType::F64)?.flatten_all()?);
    Ok(DMatrix::from_row_slice(rows, columns, &values.to_vec1()?))
}

/// The way back, as the transpose of a contiguous tensor.
pub(crate) fn from_matrix(matrix: &DMatrix<f64>, device: &Device) -> Result<Tensor> {
    let by_columns = matrix.iter().map(|&x| x as f32).collect();
    Ok(Tensor::from_vec(by_columns, (matrix.ncols(), matrix.nrows()), device)?.t()?)
}
