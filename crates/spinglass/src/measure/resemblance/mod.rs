//! Whether samples can be told from real rows, by a permutation test.
//!
//! Each statistic is the mean of some feature of a row. Features are made from both sets pooled, with no
//! regard to which is which, so random splits of the pool show what chance alone gives. The largest
//! standardised difference in each split, within each of four families, allows for the many comparisons (Westfall and Young 1993).

mod associations;
mod groups;
mod pool;

use std::collections::BTreeMap;

use candle_core::{Device, Tensor};
use serde::{Deserialize, Serialize};

use crate::kernel::multiply;
use crate::rows::Rows;
use crate::units::Units;
use crate::{Key, Result, streams};
use pool::Pool;

/// A difference is significant if no split has a larger one in its family. Chance then fails 1 test in 200.
const SPLITS: usize = 799;
/// With many rows every model is detectably imperfect, so a difference must also exceed these.
const HARMLESS_SHARE: f64 = 0.07;
const HARMLESS_SHARE_RATIO: f64 = 2.0;
const HARMLESS_CORRELATION: f64 = 0.2;
const HARMLESS_SPREAD_RATIO: f64 = 1.15;
const HARMLESS_STRAYS: f64 = 0.1;

/// How samples compare with real rows.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Resemblance {
    /// How many samples there were.
    pub samples: usize,
    /// How many real rows they were compared with.
    pub rows: usize,
    /// The differences that chance does not explain and that matter, with the clearest first.
    pub faults: Vec<Difference>,
    /// The clearest difference in the share of a group, if the rows have groups.
    pub worst_group: Option<Difference>,
    /// The share of samples that lie further from their cluster than 99% of real rows do.
    pub strays: f64,
}

/// One statistic of both sets.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Difference {
    /// What was measured.
    pub statistic: Statistic,
    /// Its value for the real rows.
    pub real: f64,
    /// Its value for the samples.
    pub sampled: f64,
    /// Its size, in standard errors.
    pub z: f64,
    /// Whether that is more than chance explains.
    pub is_significant: bool,
}

/// What is compared. Units and states count from 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Statistic {
    /// The share of rows in which a unit has this state.
    State(usize, usize),
    /// The share in which it lies above some level.
    Above(usize),
    /// The share in which it is missing.
    Blanks(usize),
    /// A unit's correlation with what the others predict of it.
    Ties(usize),
    /// The correlation of two units, or of a state of each.
    Pair(usize, usize),
    /// The standard deviation of a row's sum or of a leading principal component, where the pool's is 1.
    Spread,
    /// The share of some clusters that lie together. This real row is typical of them, if any is there.
    Group(Option<u32>),
    /// The share of rows that lie further from their cluster than 99% of real rows do.
    Strays,
}

impl Statistic {
    /// Those that it is about.
    pub fn units(self) -> Vec<usize> {
        match self {
            Self::State(unit, _) | Self::Above(unit) | Self::Blanks(unit) | Self::Ties(unit) => {
                vec![unit]
            }
            Self::Pair(first, second) => vec![first, second],
            Self::Spread | Self::Group(_) | Self::Strays => Vec::new(),
        }
    }
}

impl Difference {
    fn matters(&self) -> bool {
        let (low, high) = (self.real.min(self.sampled), self.real.max(self.sampled));
        match self.statistic {
            Statistic::Ties(_) | Statistic::Pair(..) => high - low > HARMLESS_CORRELATION,
            Statistic::Spread => high > HARMLESS_SPREAD_RATIO * low,
            Statistic::Strays => self.sampled - self.real > HARMLESS_STRAYS,
            _ => high - low > HARMLESS_SHARE || high > HARMLESS_SHARE_RATIO * low,
        }
    }
}

/// A number for each row of the pool, or NaN, and the figures of both sets that its mean speaks for.
struct Feature {
    statistic: Statistic,
    values: Vec<f32>,
    figures: [f64; 2],
}

impl Resemblance {
    /// The columns are compared as these `units`, which may part those of the rows.
    /// `round` is applied to every row of both sets, so that equal values are equal to the last bit.
    pub fn of(
        samples: &Tensor,
        rows: &dyn Rows,
        units: &Units,
        round: &dyn Fn(&mut [f32]),
        key: Key,
    ) -> Result<Self> {
        streams! { enum Stream { Pool = 0, Clusters = 1, Splits = 2 } }
        let pool = Pool::new(samples, rows, units, round, key.fold(Stream::Pool))?;
        let [correlations, spreads] = associations::features(&pool)?;
        let groups = groups::features(&pool, key.fold(Stream::Clusters))?;
        let splits = splits(&pool, key.fold(Stream::Splits))?;
        let mut all = Vec::new();
        for family in [pool.distributions(), correlations, spreads, groups] {
            all.extend(differences(&pool, &family, &splits)?);
        }
        all.retain(|it| (it.real + it.sampled).is_finite());
        all.sort_by(|a, b| b.z.total_cmp(&a.z));
        let mut faults: Vec<Difference> = Vec::new();
        for next in all.iter().filter(|it| it.is_significant && it.matters()) {
            let repeats = |earlier: &Difference| {
                std::mem::discriminant(&earlier.statistic)
                    == std::mem::discriminant(&next.statistic)
                    && earlier.statistic.units() == next.statistic.units()
            };
            faults.extend((!faults.iter().any(repeats)).then(|| next.clone()));
        }
        let is_group = |it: &&Difference| matches!(it.statistic, Statistic::Group(_));
        Ok(Self {
            samples: pool.len() - pool.real,
            rows: pool.real,
            worst_group: faults.iter().chain(&all).find(is_group).cloned(),
            strays: all
                .iter()
                .find(|it| it.statistic == Statistic::Strays)
                .map_or(0.0, |it| it.sampled),
            faults,
        })
    }

    /// The units that have faults, with the worst first.
    pub fn mismatched_units(&self) -> Vec<usize> {
        let mut evidence = BTreeMap::<usize, f64>::new();
        for fault in &self.faults {
            for unit in fault.statistic.units() {
                *evidence.entry(unit).or_default() += fault.z * fault.z;
            }
        }
        let mut units = Vec::from_iter(evidence.keys().copied());
        units.sort_by(|a, b| evidence[b].total_cmp(&evidence[a]));
        units
    }
}

/// `[rows, 1 + SPLITS]`: 1 for each row that a split calls real. The first split is the true one.
fn splits(pool: &Pool, key: Key) -> Result<Tensor> {
    let shuffled = (0..SPLITS).map(|split| key.fold(split).permutation(pool.len()));
    let orders = std::iter::once(Vec::from_iter(0..pool.len() as u32)).chain(shuffled);
    let marks = orders.flatten().map(|row| f32::from((row as usize) < pool.real));
    Ok(Tensor::from_iter(marks, &Device::Cpu)?.reshape((1 + SPLITS, pool.len()))?.t()?)
}

fn differences(pool: &Pool, family: &[Feature], splits: &Tensor) -> Result<Vec<Difference>> {
    let (len, real) = (pool.len(), pool.real);
    let variance_of_a_mark = (real * (len - real)) as f32 / (len * (len - 1)) as f32;
    let (mut scores, mut chance) = (Vec::new(), 0f32);
    for part in family.chunks(1000) {
        let rows = part.iter().flat_map(|feature| {
            let centred = pool::centred(&feature.values);
            let variance = variance_of_a_mark * centred.iter().map(|it| it * it).sum::<f32>();
            centred.into_iter().map(move |value| value / variance.max(1e-9).sqrt())
        });
        let rows = Tensor::from_iter(rows, &Device::Cpu)?.reshape((part.len(), len))?;
        for sums in multiply(&rows, splits)?.abs()?.to_vec2::<f32>()? {
            scores.push(sums[0]);
            chance = sums[1..].iter().copied().fold(chance, f32::max);
        }
    }
    let difference =
        |(&Feature { statistic, figures: [real, sampled], .. }, z): (&Feature, f32)| Difference {
            statistic,
            real,
            sampled,
            z: z.into(),
            is_significant: z > chance,
        };
    Ok(family.iter().zip(scores).map(difference).collect())
}
