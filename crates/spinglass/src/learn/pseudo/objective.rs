//! The mean of −Σᵢ log P(unit i | the others) over some rows, and its gradient.

use candle_core::Tensor;

use super::Penalty;
use crate::Result;
use crate::kernel::{
    Fold, Kernel, Loss, Pairs, Penalise, Precision, Prior, Product, Total, Unfold, assign, host,
    multiply, ops, scratch, zeros,
};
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
    pub variances: &'a Tensor,
    pub base: &'a Tensor,
    pub prior: Prior,
    /// 0 for each coupling that is held at zero, and 1 for the rest.
    pub mask: Option<&'a Tensor>,
    /// Receives an estimate of the Hessian's diagonal with each gradient.
    pub curvatures: &'a Tensor,
}

impl PseudoLoss<'_> {
    /// Views of the couplings and the biases.
    pub fn split(&self, values: &Tensor) -> Result<[Tensor; 2]> {
        let &Pairs { len, columns, .. } = self.pairs;
        Ok([values.narrow(0, 0, len)?, values.narrow(0, len, columns)?])
    }

    /// The weights and biases of plain units.
    pub fn plain(&self, values: &Tensor) -> Result<[Tensor; 2]> {
        let [couplings, biases] = &self.split(values)?;
        let weight = Unfold { values: couplings, pairs: self.pairs }.run()?;
        let centring = multiply(&self.means.unsqueeze(0)?, &weight)?.squeeze(0)?;
        Ok([weight, ops::sub(biases, &centring)?])
    }

    pub fn hold_off_the_graph(&self, out: &Tensor) -> Result<()> {
        self.mask.map_or(Ok(()), |mask| assign(out, &ops::mul(out, mask)?))
    }

    /// The quadratic penalty that has the prior's slope at these values.
    pub fn penalty(&self, values: &Tensor) -> Result<Penalty> {
        let (&Self { pairs, prior, .. }, [couplings, _]) = (self, &self.split(values)?);
        let (gradient, curvatures) = (&couplings.zeros_like()?, &couplings.zeros_like()?);
        // With no variances, a curvature is just twice its ridge.
        let variances = &self.variances.zeros_like()?;
        Penalise { gradient, curvatures, couplings, variances, pairs, prior }.run()?;
        let ridges = ops::affine(curvatures, 0.5, 0.0)?;
        Ok(Penalty { ridges, mask: self.mask.cloned() })
    }

    /// Without the prior.
    pub fn loss(&self, values: &Tensor) -> Result<f64> {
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
        values: &Tensor,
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
    fn gradient(&mut self, at: &Tensor) -> Result<Tensor> {
        let &mut Self { pairs, prior, variances, .. } = self;
        let (n, device) = (pairs.columns, at.device());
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

        let whole = scratch(at.shape(), device)?;
        let ([couplings, biases], [gradient, bias_gradient]) =
            (&self.split(at)?, &self.split(&whole)?);
        let [curvatures, bias_curvatures] = &self.split(self.curvatures)?;
        Fold { out: gradient, matrix: of_weights, pairs }.run()?;
        Penalise { gradient, curvatures, couplings, variances, pairs, prior }.run()?;
        self.hold_off_the_graph(gradient)?;
        let pull =
            ops::affine(&ops::sub(biases, self.base)?, (BIAS_COST / prior.rows).into(), 0.0)?;
        assign(bias_gradient, &ops::add(&of_biases.squeeze(0)?, &pull)?)?;
        assign(bias_curvatures, &ops::affine(variances, 1.0, prior.rows.recip().into())?)?;
        Ok(whole)
    }

    fn curvatures(&self) -> &Tensor {
        self.curvatures
    }
}

/// In place, since a new tensor for each batch would take as long as the products.
fn scale_rows(values: &Tensor, scales: &Tensor) -> Result<()> {
    if !values.device().is_cpu() {
        return assign(values, &ops::mul(values, scales)?);
    }
    let scales = scales.flatten_all()?.to_vec1::<f32>()?;
    host::write_rows(values, None, |row, values, _| {
        values.iter_mut().for_each(|it| *it *= scales[row])
    })
}
