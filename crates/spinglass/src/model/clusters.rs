//! Clusters of rows, each summed up by independent units with its own means.

use candle_core::{D, DType, Tensor};

use super::uniform_means;
use crate::error::require;
use crate::kernel::{multiply, ops};
use crate::units::Units;
use crate::{Key, Result};

/// A row belongs to the cluster under whose means it is likeliest. They are found by
/// [`find_clusters`](crate::modes::find_clusters).
#[derive(Clone, Debug)]
pub struct Clusters {
    means: Tensor,
    /// `[clusters, columns]`: the inputs that give those means.
    pub(crate) inputs: Tensor,
    /// `[columns, clusters]`: each unit's Γ, spread over its columns.
    cumulants: Tensor,
    /// `[clusters]`: their sums.
    log_normalisers: Tensor,
}

impl Clusters {
    /// `means` is `[clusters, columns]`, and must give no state a probability of 0.
    pub fn new(units: &Units, means: Tensor) -> Result<Self> {
        require!(
            matches!(*means.dims(), [count, columns] if count > 0 && columns == units.columns()),
            "expected clusters with {} means each",
            units.columns()
        );
        let inputs = units.input_for_mean(&means)?;
        let even =
            uniform_means(units, means.device())?.broadcast_as(means.shape())?.contiguous()?;
        let cumulants = (units.loss(&inputs, &even)? + (even * &inputs)?)?.t()?.contiguous()?;
        let log_normalisers = cumulants.sum(0)?;
        require!(
            log_normalisers.sum_all()?.to_scalar::<f32>()?.is_finite(),
            "a cluster's means must leave every state possible"
        );
        Ok(Self { means, inputs, cumulants, log_normalisers })
    }

    /// `[clusters, columns]`.
    pub fn means(&self) -> &Tensor {
        &self.means
    }

    /// How many there are.
    pub fn count(&self) -> usize {
        self.means.dims()[0]
    }

    /// The same clusters, with each Gaussian column divided by any standard deviation.
    pub(crate) fn divided(&self, std_devs: Option<&Tensor>) -> Result<Self> {
        let Some(std_devs) = std_devs else { return Ok(self.clone()) };
        let (means, inputs) = (ops::div(&self.means, std_devs)?, ops::div(&self.inputs, std_devs)?);
        let gains = ops::sub(&ops::mul(&inputs, &inputs)?, &ops::mul(&self.inputs, &self.inputs)?)?;
        let cumulants = ops::add(&self.cumulants, &ops::affine(&gains, 0.5, 0.0)?.t()?)?;
        Ok(Self { means, inputs, log_normalisers: ops::sum(&cumulants, 0)?, cumulants })
    }

    /// A state from each of these clusters. Any further `units` beyond the visible ones are drawn evenly.
    pub(crate) fn draw(&self, clusters: &Tensor, units: &Units, key: Key) -> Result<Tensor> {
        let inputs = self.inputs.index_select(clusters, 0)?;
        units.sample(
            &units.mean(&inputs.pad_with_zeros(1, 0, units.columns() - inputs.dim(1)?)?)?,
            key,
        )
    }

    /// The cluster of each state, as u32. Any hidden units in it are ignored.
    pub(crate) fn of_states(&self, states: &Tensor) -> Result<Tensor> {
        Ok(self.fits(states)?.argmax(D::Minus1)?)
    }

    /// The same as `[states, clusters]`, with 1 for each state's own.
    pub(crate) fn members(&self, states: &Tensor) -> Result<Tensor> {
        ops::mark_largest(&self.fits(states)?)
    }

    fn fits(&self, states: &Tensor) -> Result<Tensor> {
        let visible = ops::contiguous(&states.narrow(1, 0, self.means.dim(1)?)?)?;
        ops::sub(&multiply(&visible, &self.inputs.t()?)?, &self.log_normalisers)
    }

    /// The cluster of each row, by its known values.
    pub fn of_rows(&self, rows: &Tensor) -> Result<Vec<u32>> {
        let (values, is_known) = known_parts(rows)?;
        self.of_known(&values, &is_known)
    }

    /// Each one's share of some rows.
    pub(crate) fn shares_of(&self, rows: &Tensor) -> Result<Vec<f64>> {
        let (labels, mut shares) = (self.of_rows(rows)?, vec![0.0; self.count()]);
        labels.iter().for_each(|&label| shares[label as usize] += 1.0 / labels.len() as f64);
        Ok(shares)
    }

    pub(crate) fn of_known(&self, values: &Tensor, is_known: &Tensor) -> Result<Vec<u32>> {
        let fits = (multiply(values, &self.inputs.t()?)? - multiply(is_known, &self.cumulants)?)?;
        Ok(fits.argmax(D::Minus1)?.to_vec1()?)
    }
}

/// The rows with 0 for each missing value, and a mask with 1 for each known one.
pub(crate) fn known_parts(rows: &Tensor) -> Result<(Tensor, Tensor)> {
    let is_known = rows.eq(rows)?;
    Ok((is_known.where_cond(rows, &rows.zeros_like()?)?, is_known.to_dtype(DType::F32)?))
}

/// `[count, rows]`: 1 where a row has the label.
pub(crate) fn membership(labels: &Tensor, count: usize) -> Result<Tensor> {
    let all = Tensor::arange(0, count as u32, labels.device())?.unsqueeze(1)?;
    Ok(all.broadcast_eq(&labels.unsqueeze(0)?)?.to_dtype(DType::F32)?)
}
