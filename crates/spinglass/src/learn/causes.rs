//! Whether a belief net's training can start at a high temperature.
//!
//! That frees the posterior chains from local optima. But a hidden cause with weak evidence fades
//! while it lasts, and does not come back.

use super::thresholds::FEWEST_ROWS_TO_ANNEAL;
use crate::Result;
use crate::measure::{Pca, squared_error};
use crate::rows::{Rows, visits_per_epoch};

/// Past this many units, the principal components take too long to find.
const MOST_UNITS: usize = 500;

/// True only for a net of one hidden layer, on many rows.
pub fn has_strong_causes(rows: &dyn Rows, sizes: &[usize]) -> Result<bool> {
    match sizes {
        &[units] if visits_per_epoch(rows) >= FEWEST_ROWS_TO_ANNEAL => {
            pca_beats_columns(rows, units)
        }
        _ => Ok(false),
    }
}

/// Whether the columns have so much in common that each of `units` causes has evidence to spare:
/// that many principal components leave under half of what the most varied columns would.
fn pca_beats_columns(rows: &dyn Rows, units: usize) -> Result<bool> {
    if !(1..=MOST_UNITS.min(rows.units().columns() / 3)).contains(&units) {
        return Ok(false);
    }
    let pca = Pca::fit(rows, units)?;
    let variances = rows.units().each().zip(pca.mean.to_vec1::<f32>()?).map(|(unit, mean)| {
        let mean_square = if unit.kind.is_signed() { 1.0 } else { mean };
        f64::from(mean_square - mean * mean)
    });
    let mut variances = Vec::from_iter(variances);
    variances.sort_by(|a, b| b.total_cmp(a));
    let left_by_columns: f64 = variances.iter().skip(units).sum();
    Ok(squared_error(rows, |batch| pca.reconstruct(batch))? < 0.5 * left_by_columns)
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device, Tensor};

    use super::*;
    use crate::Key;
    use crate::model::LayeredNet;
    use crate::rows::TensorRows;
    use crate::units::{Kind, Units};

    #[test]
    fn planted_causes_count_only_if_they_are_strong_and_few() -> Result<()> {
        for kind in [Kind::Bernoulli, Kind::Spin] {
            let units = Units::new(kind, 30);
            let judge = |std_dev, causes| {
                let net = LayeredNet::random(&units, &[4], std_dev, Key::new(0), &Device::Cpu)?;
                let rows = TensorRows::new(net.sample(2000, Key::new(1))?, units.clone())?;
                pca_beats_columns(&rows, causes)
            };
            assert_eq!([judge(6.0, 6)?, judge(0.3, 6)?, judge(6.0, 11)?], [true, false, false]);
        }
        Ok(())
    }

    #[test]
    fn a_few_busy_columns_among_rare_ones_are_no_causes() -> Result<()> {
        let probabilities = (0..30).map(|column| if column < 5 { 0.5f32 } else { 0.005 });
        let probabilities = Tensor::from_iter(probabilities, &Device::Cpu)?;
        let bits = Key::new(0).uniform((2000, 30), &Device::Cpu)?.broadcast_lt(&probabilities)?;
        let rows = TensorRows::new(bits.to_dtype(DType::F32)?, Units::new(Kind::Bernoulli, 30))?;
        assert!(!pca_beats_columns(&rows, 6)?);
        Ok(())
    }
}
