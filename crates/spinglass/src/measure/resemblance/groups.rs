//! The share of each cluster of the pool, and of rows that lie far from theirs.

use candle_core::Tensor;

use super::pool::{Pool, above, sorted};
use super::{Feature, Statistic};
use crate::model::known_parts;
use crate::modes::clusters_in;
use crate::{Key, Result};

/// These clusters are not stored, so they may be small.
const FEWEST_IN_A_CLUSTER: usize = 5;

pub fn features(pool: &Pool, key: Key) -> Result<Vec<Feature>> {
    let clusters = clusters_in(&pool.rows, &pool.units, FEWEST_IN_A_CLUSTER, key)?;
    let (labels, (values, mask)) = (clusters.of_rows(&pool.rows)?, known_parts(&pool.rows)?);
    let centres = clusters.means().index_select(&Tensor::new(&labels[..], values.device())?, 0)?;
    let squares = ((values - centres)?.sqr()? * &mask)?.sum(1)?;
    let distances = (squares / mask.sum(1)?.maximum(1f32)?)?.to_vec1::<f32>()?;

    let share = |members: Vec<usize>| {
        let is_member = |row: &usize| members.contains(&(labels[*row] as usize));
        let real = (0..pool.real).filter(is_member);
        let typical = real.min_by(|&a, &b| distances[a].total_cmp(&distances[b]));
        let marks = (0..pool.len()).map(|row| is_member(&row).into()).collect();
        pool.share(Statistic::Group(typical.map(|row| pool.numbers[row])), marks)
    };
    let beyond = |rows: &[f32], share: f64| {
        above(&distances, sorted(rows)[(share * rows.len() as f64) as usize])
    };
    // The feature may not know which rows are real, though its figures may.
    let strays = Feature {
        values: beyond(&distances, 0.9),
        ..pool.share(Statistic::Strays, beyond(&distances[..pool.real], 0.99))
    };
    Ok(groups(&clusters.means().to_vec2()?).into_iter().map(share).chain([strays]).collect())
}

/// Each cluster, and each union on the way to joining them all, the nearest first. One mode of the
/// data is often several clusters.
fn groups(means: &[Vec<f32>]) -> Vec<Vec<usize>> {
    let between =
        |a: &Vec<f32>, b: &Vec<f32>| a.iter().zip(b).map(|(a, b)| (a - b).powi(2)).sum::<f32>();
    let distances =
        Vec::from_iter(means.iter().map(|a| Vec::from_iter(means.iter().map(|b| between(a, b)))));
    let mean_distance = |a: &[usize], b: &[usize]| {
        a.iter()
            .flat_map(|&a| b.iter().map(move |&b| (a, b)))
            .map(|(a, b)| distances[a][b])
            .sum::<f32>()
            / (a.len() * b.len()) as f32
    };
    let mut open = Vec::from_iter((0..means.len()).map(|cluster| vec![cluster]));
    let mut all = Vec::new();
    while let Some((a, b, _)) = (0..open.len())
        .flat_map(|b| (0..b).map(move |a| (a, b)))
        .map(|(a, b)| (a, b, mean_distance(&open[a], &open[b])))
        .min_by(|x, y| x.2.total_cmp(&y.2))
    {
        let pair = [open.remove(b), open.remove(a)];
        open.push(pair.concat());
        all.extend(pair);
    }
    all
}
