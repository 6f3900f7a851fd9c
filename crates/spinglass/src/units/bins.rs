//! A column of normal scores, cut into bins so that a network can give it any distribution.
//!
//! The network describes a bell curve along each of two axes, the score and the column's own value,
//! and a weight for each other feature. With a and f a bin's axes and other features, its logit is
//!
//! log share + Σ p·(a² − e^λ·(a − μ)²)/2 + Σ θ·f,
//!
//! where p is the axis's precision at rest. Outputs of zero thus give the standard normal. Within a
//! bin, the density keeps the standard normal's shape.

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;

use super::normal;
use crate::Result;
use crate::error::require;

/// Lists over the bins are padded to a multiple of this, which fills vectors.
pub(crate) const LANES: usize = 16;
/// Standard deviations at which the value is clipped, as a feature.
const FURTHEST: f64 = 6.0;
/// The normal scores around which a feature is a bump.
const PEAKS: [f64; 5] = [-1.8, -0.9, 0.0, 0.9, 1.8];
/// Smaller features are learned later, so trends come before the details that would overfit.
const VALUE_SCALE: f64 = 1.5;
const DETAIL_SCALE: f64 = 0.55;
/// The share that a bin of no width counts as.
const EMPTY: f64 = 1e-12;

/// One bin, as [`Bins::new`] takes it.
#[derive(Clone, Copy, Debug)]
pub struct Bin {
    /// Its upper edge, as a normal score and as a value of the column.
    pub end: [f64; 2],
    /// Whether it is one value that is common enough for a feature of its own.
    pub is_common: bool,
    /// Whether it lies far from the rest, as a placeholder does, and so is left out of means.
    pub is_isolated: bool,
}

/// The bins of one column, with the features by which a network knows them.
#[derive(Clone, Debug)]
pub struct Bins {
    edges: Vec<f32>,
    values: Vec<f32>,
    usual: Vec<f32>,
    /// A padded list for each feature.
    pub(crate) features: Vec<Vec<f32>>,
    /// Padded with logits that are all but impossible.
    pub(crate) base: Vec<f32>,
    /// The standard normal's probability below each edge, from 0 to 1.
    below: Vec<f64>,
}

impl Bins {
    /// The precisions at rest of the bell curves along the first features.
    pub const AXES: [f32; 2] = [1.0, 0.1];
    /// A larger log precision counts as this. No bin is narrow enough to tell.
    pub const SHARPEST: f32 = 20.0;
    /// An isolated value may be a placeholder, so it is expected only from this probability up.
    pub const ALL_BUT_SURE: f32 = 0.9;

    /// The bins that follow a lowest edge, which is a normal score and a value.
    pub fn new(start: [f64; 2], bins: &[Bin]) -> Result<Self> {
        require!(!bins.is_empty(), "a column needs at least one bin");
        let ends = Vec::from_iter([start].into_iter().chain(bins.iter().map(|bin| bin.end)));
        let edges = Vec::from_iter(ends.iter().map(|end| end[0] as f32));
        let shares = Vec::from_iter(shares_below(&edges).windows(2).map(|it| it[1] - it[0]));
        let middles =
            |axis: usize| ends.windows(2).map(move |it| (it[0][axis] + it[1][axis]) / 2.0);

        let usual = Vec::from_iter(bins.iter().map(|bin| f32::from(!bin.is_isolated)));
        let weights = shares.iter().zip(&usual).map(|(share, &usual)| share * f64::from(usual));
        let weights = Vec::from_iter(weights.map(|weight| weight.max(EMPTY)));
        let centre = mean(middles(1), &weights);
        let variance = mean(middles(1).map(|value| (value - centre).powi(2)), &weights);
        let spread = if variance > 0.0 { variance.sqrt() } else { 1.0 };
        let standardised = |value: f64| (value - centre) / spread;

        let value = |value| VALUE_SCALE * standardised(value).clamp(-FURTHEST, FURTHEST);
        let mut features = vec![Vec::from_iter(middles(0)), middles(1).map(value).collect()];
        for peak in PEAKS {
            let bump = |score: f64| (-((score - peak) / (PEAKS[1] - PEAKS[0])).powi(2)).exp();
            features.push(middles(0).map(|score| DETAIL_SCALE * bump(score)).collect());
        }
        for common in (0..bins.len()).filter(|&bin| bins[bin].is_common) {
            let flags = (0..bins.len()).map(|bin| DETAIL_SCALE * f64::from(bin == common));
            features.push(flags.collect());
        }
        let centred = |feature: &Vec<f64>| {
            let centre = mean(feature.iter().copied(), &shares);
            feature.iter().map(|it| (it - centre) as f32).collect()
        };
        let values = ends.iter().map(|end| standardised(end[1]).clamp(-1e30, 1e30) as f32);
        Self::of_parts(edges, values.collect(), usual, features.iter().map(centred).collect())
    }

    /// So many equal bins from −4 to 4, for a column that is only standardised.
    pub fn even(count: usize) -> Result<Self> {
        let ends = (1..=count).map(|bin| 8.0 * bin as f64 / count as f64 - 4.0);
        let bins = ends.map(|end| Bin { end: [end; 2], is_common: false, is_isolated: false });
        Self::new([-4.0; 2], &Vec::from_iter(bins))
    }

    /// Reads `edges`, `values`, `usual` and `features`.
    pub fn load(tensors: VarBuilder) -> Result<Self> {
        let list = |name| tensors.get_unchecked(name)?.to_vec1();
        let features = tensors.get_unchecked("features")?.t()?.to_vec2()?;
        Self::of_parts(list("edges")?, list("values")?, list("usual")?, features)
    }

    fn of_parts(
        edges: Vec<f32>,
        values: Vec<f32>,
        usual: Vec<f32>,
        mut features: Vec<Vec<f32>>,
    ) -> Result<Self> {
        let count = usual.len();
        require!(
            count > 0
                && [&edges, &values].iter().all(|it| it.len() == count + 1 && it.is_sorted())
                && features.len() > Self::AXES.len()
                && features.iter().all(|feature| feature.len() == count),
            "the edges of a column's bins must rise, and each bin needs its features"
        );
        let (below, padded) = (shares_below(&edges), count.next_multiple_of(LANES));
        let mut base = Vec::from_iter((0..count).map(|bin| {
            let at_rest =
                Self::AXES.iter().zip(&features).map(|(p, axis)| p * axis[bin].powi(2) / 2.0);
            (below[bin + 1] - below[bin]).max(EMPTY).ln() as f32 + at_rest.sum::<f32>()
        }));
        base.resize(padded, -1e30);
        features.iter_mut().for_each(|feature| feature.resize(padded, 0.0));
        Ok(Self { edges, values, usual, features, base, below })
    }

    /// The tables, named as [`load`](Self::load) reads them.
    pub fn tensors(&self, device: &Device) -> Result<Vec<(String, Tensor)>> {
        let lists = [("edges", &self.edges), ("values", &self.values), ("usual", &self.usual)];
        let lists =
            lists.into_iter().map(|(name, it)| Ok((name.into(), Tensor::new(&it[..], device)?)));
        lists.chain([self.table(device).map(|table| ("features".into(), table))]).collect()
    }

    /// How many bins there are.
    pub fn count(&self) -> usize {
        self.usual.len()
    }

    /// The bin that holds a normal score.
    #[inline]
    pub fn of(&self, score: f32) -> usize {
        self.inner_edges().partition_point(|&edge| edge <= score)
    }

    /// How many outputs describe a distribution over them: each axis's log precision, and then one
    /// for each feature.
    pub fn outputs(&self) -> usize {
        Self::AXES.len() + self.features.len()
    }

    /// As normal scores. The first and last bins also take whatever lies beyond their outer edges.
    pub fn edges(&self) -> &[f32] {
        &self.edges
    }

    /// The same edges as standardised values of the column.
    pub fn values(&self) -> &[f32] {
        &self.values
    }

    /// 0 for each isolated bin, and 1 for the others.
    pub fn usual(&self) -> &[f32] {
        &self.usual
    }

    /// The part of each bin's logit that no output changes.
    pub fn base(&self) -> &[f32] {
        &self.base[..self.count()]
    }

    /// The edges between bins.
    pub fn inner_edges(&self) -> &[f32] {
        &self.edges[1..self.count()]
    }

    /// `[bins, features]`.
    pub fn table(&self, device: &Device) -> Result<Tensor> {
        let padded = Tensor::new(self.features.clone(), device)?;
        Ok(padded.narrow(1, 0, self.count())?.t()?.contiguous()?)
    }

    /// The log-density of a score, given its bin.
    pub(crate) fn log_density_within(&self, score: f32) -> f64 {
        let (bin, score) = (self.of(score), f64::from(score));
        let share = (self.below[bin + 1] - self.below[bin]).max(EMPTY);
        normal::density(0.0).ln() - score * score / 2.0 - share.ln()
    }

    /// The nats by which a score beyond the outer edges is less likely than one on them.
    pub(crate) fn excess(&self, score: f32) -> f64 {
        let inside = score.clamp(self.edges[0], self.edges[self.count()]);
        ((f64::from(score).powi(2) - f64::from(inside).powi(2)) / 2.0).abs()
    }

    /// The width of a score's bin in standard deviations of the column, and in normal scores.
    pub(crate) fn widths_at(&self, score: f32) -> [f32; 2] {
        self.widths(self.of(score))
    }

    fn widths(&self, bin: usize) -> [f32; 2] {
        [&self.values, &self.edges].map(|it| it[bin + 1] - it[bin])
    }

    /// The score that has this share of its bin's probability below it.
    pub(crate) fn score_within(&self, bin: usize, share: f64) -> f32 {
        let [low, high] = [self.below[bin], self.below[bin + 1]];
        normal::quantile((low + share * (high - low)).clamp(EMPTY, 1.0 - EMPTY)) as f32
    }

    /// The score of the column's mean value, given each bin's probability.
    pub(crate) fn score_of_mean(&self, probabilities: &[f32]) -> f32 {
        let (mut total, mut sum) = (0.0, 0.0);
        for ((probability, usual), ends) in
            probabilities.iter().zip(&self.usual).zip(self.values.windows(2))
        {
            total += f64::from(probability * usual);
            sum += f64::from(probability * usual) * f64::from(ends[0] + ends[1]) / 2.0;
        }
        if total < f64::from(1.0 - Self::ALL_BUT_SURE) {
            let likeliest =
                (0..self.count()).max_by(|&a, &b| probabilities[a].total_cmp(&probabilities[b]));
            return self.edges[likeliest.unwrap_or(0)..][..2].iter().sum::<f32>() / 2.0;
        }
        let mean = sum / total;
        let bin = self.values[1..self.count()].partition_point(|&edge| f64::from(edge) <= mean);
        let [width, height] = self.widths(bin);
        let along =
            if width > 0.0 { (mean - f64::from(self.values[bin])) as f32 / width } else { 0.5 };
        self.edges[bin] + along * height
    }
}

fn shares_below(edges: &[f32]) -> Vec<f64> {
    let inner = edges[1..edges.len() - 1].iter().map(|&edge| normal::share_below(edge.into()));
    [0.0].into_iter().chain(inner).chain([1.0]).collect()
}

fn mean(values: impl Iterator<Item = f64>, weights: &[f64]) -> f64 {
    values.zip(weights).map(|(value, weight)| value * weight).sum::<f64>()
        / weights.iter().sum::<f64>()
}
