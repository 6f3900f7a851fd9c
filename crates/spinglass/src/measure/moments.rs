//! Means and pair correlations, which a good model's samples share with its data.

use candle_core::Tensor;

use crate::kernel::{Kernel, Precision, Product, ops, zeros};
use crate::model::replace_missing;
use crate::rows::{
    Batch, Batches, Rows, TensorRows, effective_rows, for_each_batch, for_each_visit,
    smoothed_means,
};
use crate::units::Units;
use crate::{Key, Result};

/// Of wider rows, only this many evenly spaced columns are paired.
const MOST_PAIRED: usize = 2500;

/// The first two moments of some rows, with missing values left out. One never observed is NaN.
#[derive(Clone, Debug)]
pub struct Moments {
    /// Of each column.
    pub means: Vec<f64>,
    /// ⟨xy⟩ − ⟨x⟩⟨y⟩ for each pair of columns from different units.
    pub correlations: Vec<f64>,
}

impl Moments {
    /// One pass for the means, and one for the pairs.
    pub fn of(rows: &dyn Rows) -> Result<Self> {
        let (means, device) = (smoothed_means(rows, 0.0)?, rows.device());
        let paired: Vec<u32> = (0..means.elem_count() as u32)
            .step_by(means.elem_count().div_ceil(MOST_PAIRED))
            .collect();
        let (chosen, shape) =
            (Tensor::new(paired.as_slice(), device)?, (paired.len(), paired.len()));
        let (sums, counts) = (zeros(shape, device)?, zeros(shape, device)?);
        let add_pairs = |out: &Tensor, right: &Tensor| {
            Product { keep: 1.0, ..Product::new(out, &right.t()?, right, Precision::F32) }.run()
        };
        let mut visits = 0.0;
        for_each_visit(rows, |batch| {
            let mut centred = batch.values.broadcast_sub(&means)?.index_select(&chosen, 1)?;
            if rows.has_missing() {
                let known = centred.eq(&centred)?;
                centred = known.where_cond(&centred, &centred.zeros_like()?)?;
                add_pairs(&counts, &known.to_dtype(centred.dtype())?)?;
            } else {
                visits += batch.numbers.len() as f64;
            }
            add_pairs(&sums, &centred)
        })?;
        let covariance = (sums / (counts + visits)?)?.to_vec2::<f32>()?;
        let correlations =
            pairs_apart(rows.units(), &paired).map(|(i, j)| covariance[i][j].into()).collect();
        Ok(Self {
            means: means.to_vec1::<f32>()?.into_iter().map(f64::from).collect(),
            correlations,
        })
    }
}

/// ⟨x⟩ and ⟨xxᵀ⟩, with each row counting exactly as its weight says. A missing value counts as its
/// column's mean.
pub(crate) fn raw_moments(rows: &dyn Rows) -> Result<(Tensor, Tensor)> {
    let (columns, device) = (rows.units().columns(), rows.device());
    let weight = |row: u32| rows.weights().map_or(1.0, |weights| weights[row as usize]);
    let total: f64 = (0..rows.len() as u32).map(|row| f64::from(weight(row))).sum();
    let fallback = rows.has_missing().then(|| smoothed_means(rows, 1e-3)).transpose()?;
    let (means, products) = (zeros((1, columns), device)?, zeros((columns, columns), device)?);
    for_each_batch(rows, |Batch { values, numbers, .. }| {
        let values =
            &fallback.as_ref().map_or(Ok(values.clone()), |it| replace_missing(values, it))?;
        let shares = numbers.iter().map(|&row| weight(row) / total as f32);
        let shares = Tensor::from_iter(shares, device)?.unsqueeze(1)?;
        Product { keep: 1.0, ..Product::new(&means, &shares.t()?, values, Precision::F32) }
            .run()?;
        let (left, right) = (&values.t()?, &ops::mul(values, &shares)?);
        Product { keep: 1.0, ..Product::new(&products, left, right, Precision::F32) }.run()
    })?;
    Ok((means.squeeze(0)?, products))
}

fn pairs_apart(units: &Units, columns: &[u32]) -> impl Iterator<Item = (usize, usize)> {
    let unit_of = units.unit_of_each_column();
    let units: Vec<usize> = columns.iter().map(|&column| unit_of[column as usize]).collect();
    (0..units.len())
        .flat_map(|j| (0..j).map(move |i| (i, j)))
        .filter(move |&(i, j)| units[i] != units[j])
}

/// How closely one list of figures follows another.
#[derive(Clone, Copy, Debug)]
pub struct Agreement {
    /// Pearson's r. It is NaN if either list is constant.
    pub r: f64,
    /// The root mean square of the differences.
    pub rms: f64,
    /// The standard deviation of the first list. If it is only sampling noise, r means nothing.
    pub std_dev: f64,
}

impl Agreement {
    /// The lists are matched by place, and NaN in either drops the pair.
    pub fn between(first: &[f64], second: &[f64]) -> Self {
        let pairs = first.iter().zip(second).filter(|(a, b)| !(*a + *b).is_nan());
        let len = pairs.clone().count() as f64;
        let mean = |term: &dyn Fn(f64, f64) -> f64| {
            pairs.clone().map(|(&a, &b)| term(a, b)).sum::<f64>() / len
        };
        let (x, y) = (mean(&|a, _| a), mean(&|_, b| b));
        let std_devs = (mean(&|a, _| (a - x).powi(2)) * mean(&|_, b| (b - y).powi(2))).sqrt();
        Self {
            r: mean(&|a, b| (a - x) * (b - y)) / std_devs,
            rms: mean(&|a, b| (a - b).powi(2)).sqrt(),
            std_dev: mean(&|a, _| (a - x).powi(2)).sqrt(),
        }
    }
}

/// The r between the pair correlations of these rows and of `count` more real ones. There is none if
/// the correlations of real rows are only noise.
///
/// With noise that falls as 1/n, sets of a and b rows have 1/r² = (1 + c/a)(1 + c/b) for some c, which
/// two sets of the rows give.
pub fn agreement_of_real_rows(rows: &dyn Rows, count: usize, key: Key) -> Result<Option<f64>> {
    const MOST_ROWS: usize = 2500;
    let order = key.permutation(rows.len());
    let weight = |row: &u32| rows.weights().map_or(1.0, |weights| weights[*row as usize].into());
    let size = MOST_ROWS.min(effective_rows(rows) as usize / 2).max(1);
    let drawn = key.fold(0usize).resample(order.iter().map(weight), 2 * size);
    let [first, second] = [0, 1].map(|half| {
        let numbers = drawn.iter().skip(half).step_by(2).map(|&place| order[place as usize]);
        let values = Batches::new(rows, numbers.collect(), size)?.get(0)?.values;
        Moments::of(&TensorRows::new(values, rows.units().clone())?)
    });
    let between = Agreement::between(&first?.correlations, &second?.correlations).r;
    let noise = size as f64 * (between.recip() - 1.0);
    let r = ((1.0 + noise / effective_rows(rows)) * (1.0 + noise / count as f64)).powf(-0.5);
    // The r of a handful of pairs is mostly luck.
    Ok((between > 3.5 / rows.units().each().count() as f64).then_some(r))
}
