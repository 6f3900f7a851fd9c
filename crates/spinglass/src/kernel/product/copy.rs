//! Contiguous copies of weights, which training keeps transposed.

use candle_core::Tensor;

use super::matrix::Matrix;
use crate::Result;
use crate::kernel::host;

/// As `force_contiguous`, but a transposed matrix on the CPU is turned over in cache-sized squares.
pub fn contiguous_copy(matrix: &Tensor) -> Result<Tensor> {
    let turned = matrix.t()?;
    if !matrix.device().is_cpu() || matrix.is_contiguous() || !turned.is_contiguous() {
        return Ok(matrix.force_contiguous()?);
    }
    let mut values = Vec::new();
    Matrix::new(&host::read(&turned)?, matrix)?.by_rows(&mut values);
    Ok(Tensor::from_vec(values, matrix.shape(), matrix.device())?)
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::Key;

    #[test]
    fn a_copy_of_any_view_has_its_values_and_is_contiguous() -> Result<()> {
        let matrix = Key::new(0).normal((37, 21), &Device::Cpu)?;
        let (rows, columns) = (matrix.narrow(0, 2, 30)?, matrix.narrow(1, 2, 17)?);
        for view in [matrix.t()?, rows.t()?, columns.t()?, matrix, rows, columns] {
            let copy = contiguous_copy(&view)?;
            assert!(copy.is_contiguous());
            assert_eq!(copy.to_vec2::<f32>()?, view.to_vec2::<f32>()?);
        }
        Ok(())
    }
}
