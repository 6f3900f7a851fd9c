//! The standard errors of couplings between bits or spins.

use candle_core::Tensor;

use super::objective::PseudoLoss;
use super::shares;
use crate::kernel::{Combine, Kernel, Unfold, ops, zeros};
use crate::measure::raw_moments;
use crate::optim::{Until, minimise};
use crate::progress::Meter;
use crate::rows::Rows;
use crate::{Key, Result};

/// Halves of the rows whose fits give the standard errors.
pub const RESAMPLES: usize = 24;

/// A square matrix of them, for the `values` that minimise `loss` on these rows.
pub fn standard_errors(
    mut loss: PseudoLoss,
    (values, until): (&Tensor, Until),
    rows: &dyn Rows,
    meter: &Meter,
    key: Key,
) -> Result<Tensor> {
    // A fit to half the rows differs from the fit to all by as much as that does from the truth.
    let variances = &zeros(loss.pairs.len, rows.device())?;
    for order in (0..RESAMPLES).map(|half| key.fold(half).permutation(rows.len())) {
        loss.shares = shares(rows, |row| if order[row].is_multiple_of(2) { 1.0 } else { -1.0 });
        let own = ops::copy(values)?;
        minimise(&mut loss, &own, until)?;
        let [squares, _] = &loss.split(&(own - values)?.sqr()?)?;
        Combine { out: variances, keep: 1.0, scale: 1.0 / RESAMPLES as f32, values: squares }
            .run()?;
        meter.advance(1)?;
    }
    let mut variances = variances.maximum(&least_variances(rows, loss.prior.rows.into())?)?;
    if let Some(mask) = loss.mask {
        variances = (variances * mask)?;
    }
    Unfold { values: &variances.sqrt()?, pairs: loss.pairs }.run()
}

/// Where the rows say little about a pair, the penalty gives every half the same coupling. But no
/// coupling is known better than the log odds ratio of its own 2×2 table, whose variance is Woolf's.
fn least_variances(rows: &dyn Rows, count: f64) -> Result<Tensor> {
    let (means, products) = raw_moments(rows)?;
    let (means, products) = (means.to_vec1::<f32>()?, products.to_vec2::<f32>()?);
    let lows = rows.units().by_column(|kind| if kind.is_signed() { -1.0 } else { 0.0 });
    let variance = |(i, j): (usize, usize)| {
        let [first, second, product] = [means[i], means[j], products[i][j]].map(f64::from);
        let spans = (1.0 - lows[i]) * (1.0 - lows[j]);
        let both = (product - first * lows[j] - second * lows[i] + lows[i] * lows[j]) / spans;
        let (first, second) =
            ((first - lows[i]) / (1.0 - lows[i]), (second - lows[j]) / (1.0 - lows[j]));
        let cells = [both, first - both, second - both, 1.0 - first - second + both];
        let woolf: f64 = cells.iter().map(|share| (count * share.max(0.0) + 0.5).recip()).sum();
        (woolf / (spans * spans)) as f32
    };
    Ok(Tensor::from_iter(rows.units().column_pairs().map(variance), rows.device())?)
}
