//! The distribution over a column's [`Bins`], in stock operations and for one row on the CPU.

use candle_core::{DType, Tensor};
use fearless_simd::{f32x16, prelude::*};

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
pub fn take_probabilities<S: Simd>(
    simd: S,
    bins: &Bins,
    outputs: &[f32],
    bin: usize,
    shares: &mut Vec<f32>,
) -> f32 {
    shares.resize(bins.base.len(), 0.0);
    let (own, mut largest) = (&outputs[AXES.len()..], f32x16::splat(simd, f32::MIN));
    let halves = [precision(outputs, 0) / 2.0, precision(outputs, 1) / 2.0];
    for (number, line) in shares.as_chunks_mut().0.iter_mut().enumerate() {
        let mut logits = load(simd, &bins.base, number);
        for (n, (feature, &own)) in bins.features.iter().zip(own).enumerate() {
            let feature = load(simd, feature, number);
            match halves.get(n) {
                Some(&half) => logits -= (feature - own) * half * (feature - own),
                None => logits += feature * own,
            }
        }
        largest = logits.simd_gt(largest).select(logits, largest);
        logits.store_array(line);
    }
    let (largest, chosen) = (largest.reduce_max(), shares[bin]);
    shares.iter_mut().for_each(|share| *share = flush(exp(*share - largest)));
    let mut totals = f32x16::splat(simd, 0.0);
    for line in shares.as_chunks().0 {
        totals += f32x16::load_array_ref(simd, line);
    }
    let total = totals.reduce_sum();
    shares.iter_mut().for_each(|share| *share *= 1.0 / total);
    chosen - largest - total.ln()
}

/// Replaces the outputs with the gradient of −log P(`bin`), given each bin's probability.
#[inline(always)]
pub fn take_gradient<S: Simd>(
    simd: S,
    bins: &Bins,
    outputs: &mut [f32],
    bin: usize,
    shares: &mut [f32],
) {
    shares[bin] -= 1.0;
    for (n, feature) in bins.features.iter().enumerate() {
        // An axis's feature counts from the output that is its centre.
        let centre = if n < AXES.len() { outputs[AXES.len() + n] } else { 0.0 };
        let (mut sums, mut squares) = (f32x16::splat(simd, 0.0), f32x16::splat(simd, 0.0));
        for (number, line) in shares.as_chunks().0.iter().enumerate() {
            let miss = load(simd, feature, number) - centre;
            let term = f32x16::load_array_ref(simd, line) * miss;
            (sums, squares) = (sums + term, term.mul_add(miss, squares));
        }
        outputs[AXES.len() + n] = sums.reduce_sum();
        if n < AXES.len() {
            let precision = precision(outputs, n);
            outputs[n] = -precision / 2.0 * squares.reduce_sum();
            outputs[AXES.len() + n] *= precision;
        }
    }
}

#[inline(always)]
fn precision(outputs: &[f32], axis: usize) -> f32 {
    AXES[axis] * exp(outputs[axis].min(Bins::SHARPEST))
}

#[inline(always)]
fn load<S: Simd>(simd: S, values: &[f32], line: usize) -> f32x16<S> {
    f32x16::load_array_ref(simd, &values.as_chunks::<LANES>().0[line])
}
