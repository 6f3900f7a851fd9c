//! Finding clusters: k-means, with each kind of unit's own likelihood in place of distance.

use std::collections::HashSet;

use candle_core::Tensor;

use crate::kernel::multiply;
use crate::model::{Clusters, known_parts, membership, replace_missing, uniform_means};
use crate::rows::{Batches, Rows, random_rows, shuffled_visits, visits_per_epoch};
use crate::units::Units;
use crate::{Key, Result, streams};

const MOST_CLUSTERS: usize = 16;
/// A cluster's means are stored, and so must never be those of a few people.
const FEWEST_ROWS: usize = 15;
const FEWEST_KNOWN_VALUES: f32 = 5.0;
/// Enough to hold a cluster of half a percent, unless the rows are very wide.
const SAMPLE_ROWS: usize = 5000;
const SAMPLE_CELLS: usize = 4_000_000;
const ROUNDS: usize = 12;
/// Rows that are tried as each new centre.
const CANDIDATES: usize = 8;

/// Up to 16 clusters, none of which is small. They are meant to be more than the data has.
pub fn find_clusters(rows: &dyn Rows, key: Key) -> Result<Clusters> {
    streams! { enum Stream { Sample = 0, Seeds = 1 } }
    // However heavy a row is, it is one row of a stored mean.
    let (mut order, mut seen) = (shuffled_visits(rows, key.fold(Stream::Sample)), HashSet::new());
    order.retain(|&row| seen.insert(row));
    order.truncate(sample_size(rows));
    let sample = Batches::new(rows, order.clone(), order.len())?.get(0)?.values;
    clusters_in(&sample, rows.units(), FEWEST_ROWS, key.fold(Stream::Seeds))
}

/// As many rows at random as clusters are found in, each as often as its weight says.
pub(crate) fn sample_of(rows: &dyn Rows, key: Key) -> Result<Tensor> {
    random_rows(rows, sample_size(rows).min(visits_per_epoch(rows)), key)
}

fn sample_size(rows: &dyn Rows) -> usize {
    (SAMPLE_CELLS / rows.units().columns()).clamp(1000, SAMPLE_ROWS)
}

/// Each has at least `fewest` of the rows.
pub(crate) fn clusters_in(
    sample: &Tensor,
    units: &Units,
    fewest: usize,
    key: Key,
) -> Result<Clusters> {
    let (known, len) = (Known::new(sample, units)?, sample.dim(0)?);
    let count = (len / (2 * fewest)).clamp(1, MOST_CLUSTERS);
    let mut labels = seeded_labels(&replace_missing(sample, &known.overall)?, count, key)?;
    for _ in 0..ROUNDS {
        let next = known.clusters(&labels, fewest)?.of_known(&known.values, &known.mask)?;
        if std::mem::replace(&mut labels, next) == labels {
            break;
        }
    }
    known.clusters(&labels, fewest)
}

struct Known<'a> {
    units: &'a Units,
    values: Tensor,
    mask: Tensor,
    /// One more row in each mean, which leaves every state possible.
    pseudo_row: Tensor,
    overall: Tensor,
}

impl<'a> Known<'a> {
    fn new(sample: &Tensor, units: &'a Units) -> Result<Self> {
        let ((values, mask), pseudo_row) =
            (known_parts(sample)?, uniform_means(units, sample.device())?);
        let overall = ((values.sum(0)? + &pseudo_row)? / (mask.sum(0)? + 1.0)?)?;
        Ok(Self { units, values, mask, pseudo_row, overall })
    }

    /// Labels with too few rows are left out.
    fn clusters(&self, labels: &[u32], fewest: usize) -> Result<Clusters> {
        let device = self.values.device();
        let size = |label: &u32| labels.iter().filter(|it| *it == label).count();
        let kept = (0..MOST_CLUSTERS as u32).filter(|label| size(label) >= fewest);
        let kept = Vec::from_iter(kept);
        if kept.is_empty() {
            return Clusters::new(self.units, self.overall.unsqueeze(0)?);
        }
        let members = membership(&Tensor::new(labels, device)?, MOST_CLUSTERS)?
            .index_select(&Tensor::new(kept, device)?, 0)?;
        let counts = multiply(&members, &self.mask)?;
        let sums = multiply(&members, &self.values)?.broadcast_add(&self.pseudo_row)?;
        let (own, overall) =
            ((sums / (&counts + 1.0)?)?, self.overall.broadcast_as(counts.shape())?);
        Clusters::new(self.units, counts.ge(FEWEST_KNOWN_VALUES)?.where_cond(&own, &overall)?)
    }
}

/// Greedy k-means++: each centre is the best of a few rows that lie far from those before.
fn seeded_labels(rows: &Tensor, count: usize, key: Key) -> Result<Vec<u32>> {
    let squares = rows.sqr()?.sum(1)?;
    let (mut labels, mut nearest) = (vec![0; rows.dim(0)?], vec![f32::MAX; rows.dim(0)?]);
    for label in 0..count as u32 {
        let odds = nearest.iter().map(|&distance| f64::from(distance) + 1e-9);
        let candidates = Tensor::new(key.fold(label).resample(odds, CANDIDATES), rows.device())?;
        let products = multiply(&rows.index_select(&candidates, 0)?, &rows.t()?)?;
        let lengths =
            squares.index_select(&candidates, 0)?.unsqueeze(1)?.broadcast_add(&squares)?;
        let distances = (lengths - (products * 2.0)?)?.relu()?.to_vec2::<f32>()?;
        let cost = |own: &[f32]| own.iter().zip(&nearest).map(|(a, b)| a.min(*b)).sum::<f32>();
        let best = distances.iter().min_by(|a, b| cost(a).total_cmp(&cost(b)));
        for (row, &distance) in best.into_iter().flatten().enumerate() {
            if distance < nearest[row] {
                (labels[row], nearest[row]) = (label, distance);
            }
        }
    }
    Ok(labels)
}
