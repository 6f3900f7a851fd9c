use candle_core::Tensor;
use nalgebra::DMatrix;
use spinglass::measure::{Pca, squared_error};
use spinglass::rows::TensorRows;
use spinglass::units::{Kind, Units};

use crate::support::*;

#[test]
fn the_error_is_that_of_a_full_singular_value_decomposition() -> Outcome {
    for (len, columns, components) in
        [(400, 150, 10), (50, 8, 3), (5, 60, 2), (30, 4, 9), (1, 3, 1)]
    {
        let std_devs = Tensor::arange(1f32, columns as f32 + 1.0, CPU)?.powf(-0.5)?;
        let values = (normal(0, len, columns)
            .broadcast_mul(&std_devs)?
            .matmul(&normal(1, columns, columns))?
            + 3.0)?;
        let centred = numbers(&values.broadcast_sub(&values.mean(0)?)?);
        let singular = DMatrix::from_row_slice(len, columns, &centred).singular_values();
        let least = singular.iter().skip(components).map(|s| s * s / len as f64).sum::<f64>();

        let rows = TensorRows::new(values, Units::new(Kind::Gaussian, columns))?;
        let pca = Pca::fit(&rows, components)?;
        let error = squared_error(&rows, |batch| pca.reconstruct(batch))?;
        assert!((error - least).abs() <= 1e-3 * least + 1e-8, "{error} against {least}");
    }
    Ok(())
}
