//! The mean of −Σᵢ log P(unit i | the others) over some rows, and its gradient.

use candle_core::{Device, Tensor};

use super::pairs::Pairs;
use super::prior::Prior;
use crate::Result;
use crate::kernel::{Kernel, Loss, Precision, Product, Total, host, multiply, zeros};
use crate::model::replace_missing;
use crate::optim::Objective;
use crate::progress::report;
use crate::rows::{Batches, Rows};

/// Cells in a batch.
const BATCH_CELLS: usize = 1 << 21;
/// The pull of each bias toward the base's, in rows. It keeps an unseen state's bias finite.
const BIAS_COST: f32 = 0.02;

/// Its parameters are the [`Pairs`], and then the biases of centred units.
pub struct PseudoLoss<'a> {
    pub pairs: &'a Pairs,
    pub rows: &'a dyn Rows,
    /// Of each row, with a sum of 1.
    pub shares: Vec<f32>,
    /// `[columns]`: the centre, which also stands in for a missing value.
    pub means: &'a Tensor,
    pub variances: &'a [f32],
    pub base: &'a [f32],
    pub prior: Prior,
    /// The prior's, at the last gradient.
    pub ridges: Vec<f32>,
}

impl PseudoLoss<'_> {
    /// The weights and biases of plain units.
    pub fn plain(&self, values: &[f32]) -> Result<[Tensor; 2]> {
        let (n, device) = (self.pairs.columns, self.rows.device());
        let weight = Tensor::from_vec(self.pairs.to_matrix(values), (n, n), device)?;
        let centring = multiply(&self.means.unsqueeze(0)?, &weight)?.squeeze(0)?;
        Ok([weight, (Tensor::new(&values[self.pairs.len..], device)? - centring)?])
    }

    /// Without the prior.
    pub fn loss(&self, values: &[f32]) -> Result<f64> {
        let mut total = 0.0;
        self.for_each_batch(values, true, |_, shares, losses| {
            total += Total::sum(&multiply(&shares.t()?, losses)?)?;
            Ok(())
        })?;
        Ok(total)
    }

    /// Shows `visit` the rows, their shares, and each cell's loss or else the slope of that in its input.
    fn for_each_batch(
        &self,
        values: &[f32],
        wants_losses: bool,
        mut visit: impl FnMut(&Tensor, &Tensor, &Tensor) -> Result<()>,
    ) -> Result<()> {
        let ([weight, bias], units) = (&self.plain(values)?, self.rows.units());
        let counted = (0..self.rows.len() as u32).filter(|&row| self.shares[row as usize] > 0.0);
        let size = (BATCH_CELLS / self.pairs.columns).clamp(100, 2000).min(self.rows.len());
        let buffer = zeros((size, self.pairs.columns), self.rows.device())?;
        Batches::new(self.rows, counted.collect(), size)?.for_each(|batch| {
            let targets = &batch.values;
            let states = if self.rows.has_missing() {
                &replace_missing(targets, self.means)?
            } else {
                targets
            };
            let values = &buffer.narrow(0, 0, batch.numbers.len())?;
            Product::new(values, states, weight, Precision::F32).run()?;
            let losses = wants_losses.then(|| values.zeros_like()).transpose()?;
            Loss { values, bias, units, targets, scale: 1.0, losses: losses.as_ref() }.run()?;
            let shares = batch.numbers.iter().map(|&row| self.shares[row as usize]);
            let shares = Tensor::from_iter(shares, values.device())?.unsqueeze(1)?;
            visit(states, &shares, losses.as_ref().unwrap_or(values))?;
            report()
        })
    }
}

impl Objective for PseudoLoss<'_> {
    fn gradient(&mut self, at: &[f32]) -> Result<Vec<f32>> {
        let (n, device, len) = (self.pairs.columns, self.rows.device(), self.pairs.len);
        let (of_weights, of_biases) = (&zeros((n, n), device)?, &zeros((1, n), device)?);
        let add = |out, left: &Tensor, right: &Tensor, scale| {
            Product { scale, keep: 1.0, ..Product::new(out, left, right, Precision::F32) }.run()
        };
        self.for_each_batch(at, false, |states, shares, slopes| {
            add(of_biases, &shares.t()?, slopes, 1.0)?;
            scale_rows(slopes, shares)?;
            add(of_weights, &states.t()?, slopes, 1.0)
        })?;
        add(of_weights, &self.means.unsqueeze(1)?, of_biases, -1.0)?;

        let mut gradient = vec![0.0; len];
        self.pairs.fold(&host::read(&of_weights.to_device(&Device::Cpu)?)?, &mut gradient);
        self.ridges = self.prior.ridges(self.pairs, at);
        // Each coupling is in two of the conditionals, and so counts twice beside the likelihood.
        for ((slope, ridge), coupling) in gradient.iter_mut().zip(&self.ridges).zip(at) {
            *slope += 2.0 * ridge * coupling;
        }
        let biases =
            of_biases.squeeze(0)?.to_vec1::<f32>()?.into_iter().zip(&at[len..]).zip(self.base);
        gradient.extend(
            biases.map(|((slope, bias), base)| slope + BIAS_COST / self.prior.rows * (bias - base)),
        );
        Ok(gradient)
    }

    fn precondition(&self, gradient: &mut [f32]) {
        for (column, partners) in self.pairs.rows() {
            let (own, places) = (self.variances[column], self.pairs.places(column, &partners));
            let each = gradient[places.clone()].iter_mut().zip(&self.ridges[places]);
            for ((slope, ridge), other) in each.zip(&self.variances[partners]) {
                *slope /= 2.0 * (own * other + ridge);
            }
        }
        for (slope, variance) in gradient[self.pairs.len..].iter_mut().zip(self.variances) {
            *slope /= variance + 1.0 / self.prior.rows;
        }
    }
}

/// In place, since a new tensor for each batch would take as long as the products.
fn scale_rows(values: &Tensor, scales: &Tensor) -> Result<()> {
    if !values.device().is_cpu() {
        return crate::kernel::assign(values, &values.broadcast_mul(scales)?);
    }
    let scales = scales.flatten_all()?.to_vec1::<f32>()?;
    host::write_rows(values, None, |row, values, _| {
        values.iter_mut().for_each(|it| *it *= scales[row])
    })
}
