//! Where a NADE of sparse ratings starts: at a row's bias plus a column's (Koren 2008).
//!
//! A column with a handful of cells cannot teach a network that it is like the others.

use candle_core::{Device, Tensor};

use crate::Result;
use crate::error::require;
use crate::model::Nade;
use crate::rows::{Rows, for_each_batch};

/// A bias is shrunk as if it had this many more ratings, all of them average. That is about the ratio of
/// the noise's variance to the biases'.
const PRIOR_RATINGS: f32 = 3.0;

/// Gives an untrained net those biases. Every unit must be a category whose states have these `values`.
pub fn with_rating_biases(mut net: Nade, rows: &dyn Rows, values: &[f32]) -> Result<Nade> {
    let (states, columns) = (values.len(), rows.units().columns());
    require!(
        rows.units().all(|kind| kind.is_categorical() && kind.columns() == states),
        "every column must have the same ratings"
    );
    let (mut counts, mut rated_by_row) = (vec![0f32; columns], Vec::new());
    for_each_batch(rows, |batch| {
        for row in batch.values.to_vec2::<f32>()? {
            let chosen = row.iter().enumerate().filter(|(_, cell)| **cell == 1.0);
            rated_by_row.push(chosen.inspect(|(column, _)| counts[*column] += 1.0).count() as f32);
        }
        Ok(())
    })?;
    let counts = Tensor::from_vec(counts, (columns / states, states), &Device::Cpu)?;
    let overall = (counts.sum_keepdim(0)? + 1.0)?;
    let shares = overall.broadcast_div(&overall.sum_all()?)?;
    let values = Tensor::new(values, &Device::Cpu)?.unsqueeze(0)?;
    let deviations = values.broadcast_sub(&(&values * &shares)?.sum_all()?)?;
    // Tilting the overall shares by b × this moves their mean by about b.
    let tilt = deviations.broadcast_div(&(deviations.sqr()? * &shares)?.sum_all()?)?;

    let sums = counts.matmul(&deviations.t()?)?;
    let column_biases = (sums / (counts.sum_keepdim(1)? + f64::from(PRIOR_RATINGS))?)?;
    let logits = column_biases.matmul(&tilt)?.broadcast_add(&shares.log()?)?;
    // The direct path is linear, so one slope must serve rows with many ratings and rows with few.
    let moment = |power| rated_by_row.iter().map(|count| count.powi(power)).sum::<f32>();
    let slope = moment(2) / (moment(3) + PRIOR_RATINGS * moment(2)).max(1.0);
    let block = (tilt.t()?.matmul(&deviations)? * f64::from(slope))?;

    let device = rows.device();
    net.direct = block.repeat((columns / states, columns / states))?.to_device(device)?;
    net.centre = candle_nn::ops::softmax(&logits, 1)?.flatten_all()?.to_device(device)?;
    net.biases.pop();
    net.biases.push(logits.flatten_all()?.to_device(device)?);
    Ok(net)
}
