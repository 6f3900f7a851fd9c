//! The exact likelihood of a NADE, and the loss that it learns from.

use candle_core::{DType, Tensor};

use crate::kernel::{Conceal, Kernel, LogLoss, zeros};
use crate::model::Nade;
use crate::progress::{Task, track};
use crate::sample::{Walker, log_sum_exp};
use crate::units::Bins;
use crate::{Key, Result};

/// In a score, no bin counts as narrower than this, in standard deviations and in normal scores.
const NARROWEST: [f32; 2] = [0.05, 0.2];

impl Nade {
    /// Each row's exact log-likelihood, which is a density in its real-valued columns. The missing
    /// units of a row are taken to come last in every order.
    pub fn log_likelihoods(&self, rows: &Tensor) -> Result<Vec<f64>> {
        self.log_probabilities_plus(rows, Bins::log_density_within)
    }

    /// A number for each row that is larger for more anomalous ones.
    ///
    /// It is the negative log-likelihood, but for a constant and two changes to real-valued columns.
    /// Fine detail is blurred, so that it does not matter how many decimals a column has. And a value
    /// that many rows share is spread over its width in normal scores, or it would outweigh the rest
    /// of its row.
    pub fn anomaly_scores(&self, rows: &Tensor) -> Result<Vec<f64>> {
        let each = self.log_probabilities_plus(rows, |bins, score| {
            let widths = bins.widths_at(score).into_iter().zip(NARROWEST);
            let spread: f32 = widths.map(|(width, least)| (width / least).max(1.0)).product();
            -bins.excess(score) - f64::from(spread).ln()
        })?;
        Ok(each.into_iter().map(|value| -value).collect())
    }

    /// Hides a random half of each row on average, and predicts it from the rest. This gives the
    /// sum of −log P over the hidden units, and their number.
    pub fn log_loss(&self, rows: &Tensor, key: Key) -> Result<(f64, usize)> {
        let (shown, targets, coding) = (&rows.zeros_like()?, &rows.zeros_like()?, &self.coding);
        Conceal { shown, targets, rows: &rows.contiguous()?, coding, skew: 1.0, key }.run()?;
        let losses = LogLoss::of(&self.outputs(shown)?, self.output_bias(), coding, targets)?;
        let hidden =
            |row: Vec<f32>| coding.firsts.iter().filter(|&&it| !row[it as usize].is_nan()).count();
        Ok((
            losses.into_iter().map(f64::from).sum(),
            targets.to_vec2()?.into_iter().map(hidden).sum(),
        ))
    }

    /// The log-probability of each row's states and bins, plus a `term` for each known real value.
    fn log_probabilities_plus(
        &self,
        rows: &Tensor,
        term: impl Fn(&Bins, f32) -> f64,
    ) -> Result<Vec<f64>> {
        let (walker, count) = (Walker::new(self)?, rows.dim(0)?);
        let losses = zeros((self.coding.count(), count, 1), rows.device())?;
        let mut parts = track(Task::Enumerating, &self.orders, |order| {
            let walk = walker.start(count)?;
            for unit in order.iter().map(|&unit| unit as usize) {
                let cells = walker.cells(rows, unit)?;
                walk.write_losses(unit, &cells, &losses.get(unit)?)?;
                walk.show(unit, &cells)?;
            }
            Ok(losses.to_dtype(DType::F64)?.sum(0)?)
        })?;
        // The rows come back with their losses, so that there is one wait for the device.
        parts.push(rows.to_dtype(DType::F64)?);
        let each = Tensor::cat(&parts, 1)?.to_vec2::<f64>()?.into_iter().map(|values| {
            let (losses, row) = values.split_at(self.orders.len());
            let known = self.coding.bins().filter(|&(column, _)| !row[column].is_nan());
            let terms: f64 = known.map(|(column, bins)| term(bins, row[column] as f32)).sum();
            log_sum_exp(losses.iter().map(|loss| -loss)) - (losses.len() as f64).ln() + terms
        });
        Ok(each.collect())
    }
}
