//! Sums and shares of weights that are known by their logarithms.

use candle_core::{Device, Tensor};
use rayon::prelude::*;

use crate::Result;

pub fn log_sum_exp(values: impl Iterator<Item = f64> + Clone) -> f64 {
    let largest = values.clone().fold(f64::NEG_INFINITY, f64::max);
    largest + values.map(|value| (value - largest).exp()).sum::<f64>().ln()
}

/// Each row of log weights as shares, and the log of its total.
pub fn weigh(mut rows: Vec<Vec<f64>>) -> (Vec<Vec<f64>>, Vec<f64>) {
    let log_totals = rows.par_iter_mut().map(|row| {
        let log_total = log_sum_exp(row.iter().copied());
        row.iter_mut().for_each(|log_weight| *log_weight = (*log_weight - log_total).exp());
        log_total
    });
    let log_totals = log_totals.collect();
    (rows, log_totals)
}

pub fn to_tensor(rows: &[Vec<f64>], device: &Device) -> Result<Tensor> {
    Ok(Tensor::from_iter(rows.iter().flatten().map(|&x| x as f32), device)?
        .reshape((rows.len(), ()))?)
}
