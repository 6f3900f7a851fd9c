//! How units go together: in pairs, each with all the others, and all at once.

use std::ops::Range;

use candle_core::{Device, Tensor};

use super::pool::{Pool, above, centred, is_common, sorted};
use super::{Feature, Statistic};
use crate::Result;
use crate::kernel::multiply;
use crate::measure::Pca;
use crate::rows::TensorRows;
use crate::units::{Kind, Units};

/// Of wider rows, only evenly spaced units are paired.
const MOST_COLUMNS: usize = 1200;
/// The strongest pairs, which are compared one by one.
const PAIRS: usize = 300;
const COMPONENTS: usize = 3;

/// Centred columns with 0 for a missing value, and a variance of 1 for each unit. Numbers are ranks.
#[derive(Default)]
struct Scores {
    columns: Vec<Vec<f32>>,
    /// Each unit's number, and its place among the columns.
    units: Vec<(usize, Range<usize>)>,
}

impl Scores {
    fn of(pool: &Pool) -> Self {
        let varying = pool.spans().into_iter().map(|span| {
            let own = pool.columns[span.columns].iter();
            match span.kind.is_real_valued() {
                true => Vec::from_iter(own.map(|column| centred(&ranks(column)))),
                false => {
                    own.filter(|it| is_common(&above(it, 0.0))).map(|it| centred(it)).collect()
                }
            }
        });
        let varying = Vec::from_iter(varying);
        let step = varying.iter().map(Vec::len).sum::<usize>().div_ceil(MOST_COLUMNS).max(1);
        let mut scores = Self::default();
        for (unit, mut own) in varying.into_iter().enumerate().step_by(step) {
            let variance = own.iter().map(|it| dot(it, it)).sum::<f64>() / pool.len() as f64;
            if variance > 0.0 {
                own.iter_mut().flatten().for_each(|value| *value /= variance.sqrt() as f32);
                scores.units.push((unit, scores.columns.len()..scores.columns.len() + own.len()));
                scores.columns.extend(own);
            }
        }
        scores
    }
}

/// The correlations, and the spreads.
pub fn features(pool: &Pool) -> Result<[Vec<Feature>; 2]> {
    let scores = Scores::of(pool);
    if scores.columns.len() < 2 {
        return Ok(Default::default());
    }
    let matrix = Tensor::new(scores.columns.clone(), &Device::Cpu)?;
    let mut products = multiply(&matrix, &matrix.t()?)?.to_vec2::<f32>()?;
    for (_, own) in &scores.units {
        products[own.clone()].iter_mut().for_each(|row| row[own.clone()].fill(0.0));
    }
    let mut features = pairs(pool, &scores, &products);
    features.extend(ties(
        pool,
        &scores,
        &multiply(&Tensor::new(products, &Device::Cpu)?, &matrix)?,
    )?);
    Ok([features, spreads(pool, &matrix.t()?.contiguous()?)?])
}

fn pairs(pool: &Pool, Scores { columns, units }: &Scores, products: &[Vec<f32>]) -> Vec<Feature> {
    let unit_of = Vec::from_iter(units.iter().flat_map(|(unit, own)| own.clone().map(|_| *unit)));
    let all = (0..columns.len()).flat_map(|second| (0..second).map(move |first| (first, second)));
    let mut pairs = Vec::from_iter(all.filter(|&(a, b)| products[a][b] != 0.0));
    if pairs.len() > PAIRS {
        let strength = |&(a, b): &(usize, usize)| products[a][b].abs();
        pairs.select_nth_unstable_by(PAIRS, |x, y| strength(y).total_cmp(&strength(x)));
        pairs.truncate(PAIRS);
    }
    let feature = |(a, b): (usize, usize)| {
        correlation(pool, Statistic::Pair(unit_of[a], unit_of[b]), &columns[a..=a], &columns[b..=b])
    };
    pairs.into_iter().map(feature).collect()
}

/// `predicted` has, for each column, the sum of the other units' columns times their products with it.
fn ties(
    pool: &Pool,
    Scores { columns, units }: &Scores,
    predicted: &Tensor,
) -> Result<Vec<Feature>> {
    let squares = |own: &[Vec<f32>]| {
        Vec::from_iter(
            (0..pool.len()).map(|row| own.iter().map(|it| it[row] * it[row]).sum::<f32>()),
        )
    };
    let (mut predicted, whole) = (predicted.to_vec2::<f32>()?, squares(columns));
    let feature = |(unit, own): &(usize, Range<usize>)| {
        let (actual, predicted) = (&columns[own.clone()], &mut predicted[own.clone()]);
        let others =
            Vec::from_iter(whole.iter().zip(squares(actual)).map(|(whole, own)| whole - own));
        // A row's own share of the products would make any unit look tied.
        for (predicted, actual) in predicted.iter_mut().zip(actual) {
            (0..pool.len()).for_each(|row| predicted[row] -= actual[row] * others[row]);
        }
        correlation(pool, Statistic::Ties(*unit), actual, predicted)
    };
    Ok(units.iter().filter(|_| units.len() > 2).map(feature).collect())
}

fn spreads(pool: &Pool, rows: &Tensor) -> Result<Vec<Feature>> {
    let units = Units::new(Kind::Gaussian, rows.dim(1)?);
    let components = Pca::fit(&TensorRows::new(rows.clone(), units)?, COMPONENTS)?.encode(rows)?;
    let mut directions = components.t()?.contiguous()?.to_vec2::<f32>()?;
    // The states of a category always add up to 1.
    directions.extend(
        pool.units.all(|kind| kind.columns() == 1).then(|| rows.sum(1)?.to_vec1()).transpose()?,
    );
    let feature = |along: Vec<f32>| {
        let std_dev =
            |part: &[f32]| (dot(&centred(part), &centred(part)) / part.len() as f64).sqrt();
        let figures = pool.of_both(|rows| std_dev(&along[rows]) / std_dev(&along));
        Feature {
            statistic: Statistic::Spread,
            values: along.iter().map(|it| it.abs()).collect(),
            figures,
        }
    };
    // A direction in which the rows hardly vary holds only rounding errors.
    let varies = |along: &Vec<f32>| dot(along, along) > 1e-3 * pool.len() as f64;
    Ok(directions.into_iter().filter(varies).map(feature).collect())
}

/// Of some columns with as many others, all taken together.
fn correlation(
    pool: &Pool,
    statistic: Statistic,
    first: &[Vec<f32>],
    second: &[Vec<f32>],
) -> Feature {
    let product = |row: usize| first.iter().zip(second).map(|(a, b)| a[row] * b[row]).sum();
    let figures = pool.of_both(|rows| {
        let joined = |columns: &[Vec<f32>]| {
            Vec::from_iter(columns.iter().flat_map(|it| centred(&it[rows.clone()])))
        };
        let (first, second) = (joined(first), joined(second));
        dot(&first, &second) / (dot(&first, &first) * dot(&second, &second)).sqrt()
    });
    Feature { statistic, values: (0..pool.len()).map(product).collect(), figures }
}

fn dot(first: &[f32], second: &[f32]) -> f64 {
    first.iter().zip(second).map(|(a, b)| f64::from(a * b)).sum()
}

/// Equal values share the middle of their places.
fn ranks(values: &[f32]) -> Vec<f32> {
    let sorted = sorted(values);
    let rank = |value: f32| {
        sorted.partition_point(|&it| it < value) + sorted.partition_point(|&it| it <= value)
    };
    values.iter().map(|&value| if value.is_nan() { value } else { rank(value) as f32 }).collect()
}
