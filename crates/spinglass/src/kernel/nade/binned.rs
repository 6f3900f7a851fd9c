//! The distribution over a column's [`Bins`], in stock operations and for one row on the CPU.

use candle_core::{DType, Tensor};

use crate::Result;
use crate::kernel::pointwise::{exp, flush};
use crate::units::{Bins, LANES};

const AXES: [f32; 2] = Bins::AXES;

/// A one-hot row for each of a column of scores.
pub fn one_hot(bins: &Bins, scores: &Tensor) -> Result<Tensor> {
    let edges = [&[f32::NEG_INFINITY], bins.inner_edges(), &[f32::NAN]].concat();
    let reached =
        scores.broadcast_ge(&Tensor::new(edges, scores.device())?)?.to_dtype(DType::F32)?;
    Ok((reached.narrow(1, 0, bins.count())? - reached.narrow(1, 1, bins.count())?)?)
}

/// Each row's log-probability of each bin, and each output's derivative of each logit.
pub fn log_probabilities(bins: &Bins, outputs: &Tensor) -> Result<(Tensor, Vec<Tensor>)> {
    let (table, output) = (bins.table(outputs.device())?.t()?, |n| outputs.narrow(1, n, 1));
    let shape = (outputs.dim(0)?, bins.count());
    let mut logits = Tensor::new(bins.base(), outputs.device())?.broadcast_as(shape)?;
    let (mut by_precision, mut by_rest) = (Vec::new(), Vec::new());
    for n in 0..bins.features.len() {
        let (feature, own) = (table.narrow(0, n, 1)?, output(AXES.len() + n)?);
        if let Some(&at_rest) = AXES.get(n) {
            let precision = (output(n)?.minimum(Bins::SHARPEST)?.exp()? * f64::from(at_rest))?;
            let miss = feature.broadcast_sub(&own)?;
            let pull = miss.broadcast_mul(&precision)?;
            let term = ((&pull * miss)? * -0.5)?;
            logits = (logits + &term)?;
            by_precision.push(term);
            by_rest.push(pull);
        } else {
            logits = (logits + own.broadcast_mul(&feature)?)?;
            by_rest.push(feature.broadcast_as(shape)?);
        }
    }
    Ok((candle_nn::ops::log_softmax(&logits, 1)?, [by_precision, by_rest].concat()))
}

/// Leaves each bin's probability in `shares`, and returns the log-probability of one bin.
#[inline(always)]
pub fn take_probabilities(bins: &Bins, outputs: &[f32], bin: usize, shares: &mut Vec<f32>) -> f32 {
    shares.clone_from(&bins.base);
    for (n, (feature, &own)) in bins.features.iter().zip(&outputs[AXES.len()..]).enumerate() {
        let each = shares.iter_mut().zip(feature);
        if n < AXES.len() {
            let half = precision(outputs, n) / 2.0;
            each.for_each(|(logit, at)| *logit -= half * (at - own) * (at - own));
        } else {
            each.for_each(|(logit, feature)| *logit += own * feature);
        }
    }
    let mut lanes = [f32::MIN; LANES];
    for line in shares.as_chunks::<LANES>().0 {
        lanes.iter_mut().zip(line).for_each(|(top, &x)| *top = if x > *top { x } else { *top });
    }
    let (largest, chosen) = (lanes.into_iter().fold(f32::MIN, f32::max), shares[bin]);
    shares.iter_mut().for_each(|share| *share = flush(exp(*share - largest)));
    let total = weighted_sum(shares, &bins.base, |_| 1.0);
    shares.iter_mut().for_each(|share| *share *= 1.0 / total);
    chosen - largest - total.ln()
}

/// Replaces the outputs with the gradient of −log P(`bin`), given each bin's probability.
#[inline(always)]
pub fn take_gradient(bins: &Bins, outputs: &mut [f32], bin: usize, shares: &mut [f32]) {
    shares[bin] -= 1.0;
    for (n, feature) in bins.features.iter().enumerate() {
        let own = outputs[AXES.len() + n];
        outputs[AXES.len() + n] = if n < AXES.len() {
            let precision = precision(outputs, n);
            outputs[n] =
                -precision / 2.0 * weighted_sum(shares, feature, |at| (at - own) * (at - own));
            precision * weighted_sum(shares, feature, |at| at - own)
        } else {
            weighted_sum(shares, feature, |feature| feature)
        };
    }
}

#[inline(always)]
fn precision(outputs: &[f32], axis: usize) -> f32 {
    AXES[axis] * exp(outputs[axis].min(Bins::SHARPEST))
}

/// Σ weight · term(value), with a partial sum in each lane.
#[inline(always)]
fn weighted_sum(weights: &[f32], values: &[f32], term: impl Fn(f32) -> f32) -> f32 {
    let mut sums = [0.0; LANES];
    for (weights, values) in
        weights.as_chunks::<LANES>().0.iter().zip(values.as_chunks::<LANES>().0)
    {
        for lane in 0..LANES {
            sums[lane] += weights[lane] * term(values[lane]);
        }
    }
    let quarters: [f32; 4] =
        std::array::from_fn(|n| (sums[n] + sums[n + 8]) + (sums[n + 4] + sums[n + 12]));
    (quarters[0] + quarters[2]) + (quarters[1] + quarters[3])
}
