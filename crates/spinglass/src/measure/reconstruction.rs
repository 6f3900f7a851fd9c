//! Squared error, summed over a row's scaled values.

use candle_core::{Device, Tensor};

use crate::Result;
use crate::kernel::read_in_place;
use crate::rows::{Rows, map, weighted_mean};

/// Each row's squared distance from its reconstruction, in f64. A row with missing values is scaled
/// up from its observed ones, and one with none gets NaN.
pub fn row_errors(rows: &Tensor, reconstructions: &Tensor) -> Result<Tensor> {
    let (values, columns) = (rows.flatten_all()?.to_vec1::<f32>()?, rows.dim(1)?);
    let guesses = reconstructions.broadcast_as(rows.shape())?.flatten_all()?.to_vec1()?;
    let errors = values.chunks(columns).zip(guesses.chunks(columns)).map(|(row, guesses)| {
        let known = row.iter().zip(guesses).filter(|(value, _)| !value.is_nan());
        // A guess is NaN only where it has overflowed.
        let square = |(value, guess): (&f32, &f32)| f64::from(guess - value).powi(2).min(1e300);
        known.clone().map(square).sum::<f64>() * (columns as f64 / known.count() as f64)
    });
    Ok(Tensor::from_iter(errors, rows.device())?)
}

/// For documents of one length, each one's cross-entropy under its reconstruction, in nats a word.
pub fn word_errors(rows: &Tensor, reconstructions: &Tensor) -> Result<Tensor> {
    let (cpu, words) = (&Device::Cpu, rows.dim(1)?);
    let (counts, guesses) =
        (rows.to_device(cpu)?.contiguous()?, reconstructions.to_device(cpu)?.contiguous()?);
    let (counts, guesses) = (read_in_place::<f32>(&counts)?, read_in_place::<f32>(&guesses)?);
    // One row of guesses may serve every document.
    let errors =
        counts.chunks(words).zip(guesses.chunks(words).cycle()).map(|(counts, guesses)| {
            let total: f64 = guesses.iter().copied().map(f64::from).sum();
            let (mut cost, mut length) = (0.0, 0.0);
            for (&count, &guess) in counts.iter().zip(guesses).filter(|(count, _)| **count > 0.0) {
                cost -= f64::from(count) * (f64::from(guess) / total).max(1e-30).ln();
                length += f64::from(count);
            }
            cost / length
        });
    Ok(Tensor::from_iter(errors, rows.device())?)
}

/// The mean of [`row_errors`] under any way to reconstruct a batch.
pub fn squared_error(
    rows: &dyn Rows,
    reconstruct: impl Fn(&Tensor) -> Result<Tensor>,
) -> Result<f64> {
    mean_over(rows, |batch| row_errors(batch, &reconstruct(batch)?))
}

/// The mean of a figure for each row, which is left out where it is NaN.
pub fn mean_over(rows: &dyn Rows, figures: impl Fn(&Tensor) -> Result<Tensor>) -> Result<f64> {
    Ok(weighted_mean(rows, &map(rows, &Device::Cpu, figures)?.to_vec1()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_costs_the_log_of_its_share_and_an_empty_document_has_no_error() -> Result<()> {
        let rows = Tensor::new(&[[3f32, 0.0, 1.0], [0.0, 4.0, 0.0], [f32::NAN; 3]], &Device::Cpu)?;
        let shared = Tensor::new(&[[2f32, 1.0, 1.0]], &Device::Cpu)?;
        for guesses in [shared.repeat((3, 1))?, shared] {
            let bits = (word_errors(&rows, &guesses)? / 2f64.ln())?.to_vec1::<f64>()?;
            assert!((bits[0] - 1.25).abs() < 1e-9 && (bits[1] - 2.0).abs() < 1e-9, "{bits:?}");
            assert!(bits[2].is_nan());
        }
        Ok(())
    }
}
