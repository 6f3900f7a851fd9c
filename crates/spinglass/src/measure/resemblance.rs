//! Whether samples are as much like some rows as other real rows are.

use candle_core::Tensor;
use serde::{Deserialize, Serialize};

use super::clustering::clusters_in;
use super::{Agreement, Moments};
use crate::error::require;
use crate::model::{Clusters, known_parts};
use crate::rows::{
    Batches, Rows, TensorRows, are_states, effective_rows, has_counts, shuffled_visits,
};
use crate::{Key, Result, streams};

/// Real rows in each of the two sets, unless they are very wide.
const MOST_ROWS: usize = 2500;
const MOST_CELLS: usize = 4_000_000;
/// These clusters are not stored, so they may be small.
const FEWEST_IN_A_CLUSTER: usize = 5;
/// A share is wrong if it is this many standard errors off, which chance gives in one comparison
/// of a hundred, and also by enough to matter.
const CHANCE: f64 = 3.5;
const HARMLESS_GAP: f64 = 0.07;
const HARMLESS_RATIO: f64 = 2.0;
/// The share of real rows that count as far from every cluster.
const STRAYS: f64 = 0.01;

/// Samples beside real rows, and beside what more real rows would have given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resemblance {
    /// How many samples there were.
    pub samples: usize,
    /// How many real rows they were compared with.
    pub rows: usize,
    /// Pearson's r between the pair correlations of the two, and the r that as many real rows would
    /// have in place of the samples. There is none if real rows' correlations do not agree either.
    pub correlations: Option<[f64; 2]>,
    /// The group of like rows whose share is furthest off, if the rows have groups.
    pub group: Option<Group>,
    /// The share of samples that lie further from every cluster than 99% of real rows do.
    pub strays: Option<f64>,
}

/// One cluster of real rows, or several that lie together.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Group {
    /// Its share of the real rows.
    pub real: f64,
    /// Its share of the samples.
    pub sampled: f64,
    /// Whether they differ by more than chance would explain, and by enough to matter.
    pub is_wrong: bool,
    /// The place among the rows of a typical member.
    pub example: Option<u32>,
}

impl Resemblance {
    /// `others` are more real rows, such as those trained on. Without them, `rows` are halved.
    pub fn of(
        samples: &Tensor,
        rows: &dyn Rows,
        others: Option<&dyn Rows>,
        key: Key,
    ) -> Result<Self> {
        streams! { enum Stream { Rows = 0, Others = 1, Clusters = 2 } }
        let order = shuffled(rows, key.fold(Stream::Rows));
        require!(order.len() >= 4, "there are too few rows to compare samples with");
        let (real, reference) = match others {
            Some(others) => (
                Set::new(rows, &order)?,
                Set::new(others, &shuffled(others, key.fold(Stream::Others)))?,
            ),
            None => {
                let (first, second) = order.split_at(order.len() / 2);
                (Set::new(rows, first)?, Set::new(rows, second)?)
            }
        };
        let samples = TensorRows::new(samples.to_device(rows.device())?, rows.units().clone())?;
        let samples = Set::new(&samples, &Vec::from_iter(0..samples.len() as u32))?;
        // A cluster holds on to the rows that it was made from, so others are counted.
        let clusters = clusters_in(
            reference.rows.stored(),
            rows.units(),
            FEWEST_IN_A_CLUSTER,
            key.fold(Stream::Clusters),
        )?;
        let places = [real.places(&clusters)?, samples.places(&clusters)?];
        Ok(Self {
            samples: samples.numbers.len(),
            rows: order.len(),
            correlations: correlations(rows, &samples, [&real, &reference])?,
            group: furthest_group(&clusters, [&real, &samples], &places)?,
            // Bits are further from any mean than grey levels are.
            strays: are_states(&real.rows)?.then(|| strays(&places)),
        })
    }

    /// Whether many more samples than real rows lie far from every cluster.
    pub fn has_strays(&self) -> bool {
        self.strays.is_some_and(|share| share > 0.1 + 2.0 * CHANCE / self.rows as f64)
    }

    /// Whether the correlations are clearly less alike than those of real rows.
    pub fn misses_correlations(&self) -> bool {
        self.correlations.is_some_and(|[sampled, real]| sampled < real - 0.1 - 0.3 * (1.0 - real))
    }
}

/// Some rows, with their weights.
struct Set {
    rows: TensorRows,
    numbers: Vec<u32>,
    weights: Vec<f64>,
}

/// A row's cluster, and its mean squared distance from there.
type Place = (usize, f32);

impl Set {
    fn new(rows: &dyn Rows, order: &[u32]) -> Result<Self> {
        let most = (MOST_CELLS / rows.units().columns()).clamp(500, MOST_ROWS);
        let own = rows.weights().filter(|_| !has_counts(rows));
        let weight = |row: u32| own.map_or(1.0, |weights| weights[row as usize]);
        let numbers = order[..most.min(order.len())].to_vec();
        let weights = Vec::from_iter(numbers.iter().map(|&row| weight(row)));
        let values = Batches::new(rows, numbers.clone(), numbers.len())?.get(0)?.values;
        let rows = TensorRows::new(values, rows.units().clone())?.weighted(weights.clone())?;
        Ok(Self { rows, numbers, weights: weights.into_iter().map(f64::from).collect() })
    }

    fn places(&self, clusters: &Clusters) -> Result<Vec<Place>> {
        let (labels, (values, mask)) =
            (clusters.of_rows(self.rows.stored())?, known_parts(self.rows.stored())?);
        let centres =
            clusters.means().index_select(&Tensor::new(&labels[..], values.device())?, 0)?;
        let distances =
            (((values - centres)?.sqr()? * &mask)?.sum(1)? / mask.sum(1)?.maximum(1f32)?)?;
        Ok(labels.into_iter().map(|label| label as usize).zip(distances.to_vec1()?).collect())
    }
}

/// The rows that have any weight, at random. One that has a count comes that many times.
fn shuffled(rows: &dyn Rows, key: Key) -> Vec<u32> {
    if has_counts(rows) {
        return shuffled_visits(rows, key);
    }
    let mut order = key.permutation(rows.len());
    order.retain(|&row| rows.weights().is_none_or(|weights| weights[row as usize] > 0.0));
    order
}

/// With noise that falls as 1/n, sets of a and b rows have 1/r² = (1 + c/a)(1 + c/b) for some c.
fn correlations(rows: &dyn Rows, samples: &Set, real: [&Set; 2]) -> Result<Option<[f64; 2]>> {
    let r = |first: &dyn Rows, second: &dyn Rows| -> Result<f64> {
        Ok(Agreement::between(
            &Moments::of(first)?.correlations,
            &Moments::of(second)?.correlations,
        )
        .r)
    };
    let (sampled, between_real) = (r(rows, &samples.rows)?, r(&real[0].rows, &real[1].rows)?);
    let [a, b] = real.map(|set| effective_rows(&set.rows));
    let c = (((a - b).powi(2) + 4.0 * a * b / between_real.powi(2)).sqrt() - a - b) / 2.0;
    let expected =
        ((1.0 + c / effective_rows(rows)) * (1.0 + c / samples.rows.len() as f64)).powf(-0.5);
    // The r of a handful of pairs is mostly luck.
    let units = rows.units().each().count() as f64;
    let is_telling = between_real > CHANCE / units && (sampled + expected).is_finite();
    Ok(is_telling.then_some([sampled, expected]))
}

fn strays([real, samples]: &[Vec<Place>; 2]) -> f64 {
    let mut distances = Vec::from_iter(real.iter().map(|place| place.1));
    distances.sort_unstable_by(|a, b| b.total_cmp(a));
    let furthest = distances[(STRAYS * distances.len() as f64) as usize];
    samples.iter().filter(|place| place.1 > furthest).count() as f64 / samples.len() as f64
}

fn furthest_group(
    clusters: &Clusters,
    sets: [&Set; 2],
    places: &[Vec<Place>; 2],
) -> Result<Option<Group>> {
    let sizes = sets.map(|set| effective_rows(&set.rows));
    let judge = |members: Vec<usize>| {
        let [real, sampled] = [0, 1].map(|set| {
            let own =
                places[set].iter().zip(&sets[set].weights).filter(|it| members.contains(&it.0.0));
            own.fold(0.0, |sum, it| sum + it.1) / sets[set].weights.iter().sum::<f64>()
        });
        let pooled = (real * sizes[0] + sampled * sizes[1]) / (sizes[0] + sizes[1]);
        let variance = pooled * (1.0 - pooled) * (sizes[0].recip() + sizes[1].recip());
        let standard_errors = (real - sampled).abs() / variance.max(1e-12).sqrt();
        let matters = (real - sampled).abs() > HARMLESS_GAP
            || real.max(sampled) > HARMLESS_RATIO * real.min(sampled);
        let own = places[0].iter().zip(&sets[0].numbers).filter(|it| members.contains(&it.0.0));
        let example = own.min_by(|a, b| a.0.1.total_cmp(&b.0.1)).map(|it| *it.1);
        let is_wrong = matters && standard_errors > CHANCE;
        ((is_wrong, standard_errors), Group { real, sampled, is_wrong, example })
    };
    let judged = groups(&clusters.means().to_vec2()?).into_iter().map(judge);
    Ok(judged.max_by(|a, b| a.0.0.cmp(&b.0.0).then(a.0.1.total_cmp(&b.0.1))).map(|it| it.1))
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
