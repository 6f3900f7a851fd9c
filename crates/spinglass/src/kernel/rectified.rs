//! A rectified unit without branches, for vector code. units/kind/rectified.rs explains each step.

use std::f32::consts::LN_2;

use super::pointwise::{exp, flush, ln};
use crate::units::normal::{OVERSHOOT_SCALE, OVERSHOOT_SERIES};
use crate::units::{CORRECTIONS, LEAST_MEAN};

const HALF_LOG_TAU: f32 = 0.918_938_5;
/// Units that are drawn a step at a time. Each step waits long for the one before, so they take turns.
const TOGETHER: usize = 48;

/// The standard normal distribution beyond some a ≥ 0.
struct Tail {
    overshoot: f32,
    /// The density at a, over the probability.
    hazard: f32,
    /// The log of the probability, plus a²/2.
    log_scaled: f32,
    log: f32,
}

impl Tail {
    #[inline(always)]
    fn beyond(size: f32) -> Self {
        let scale = 1.0 / (size + OVERSHOOT_SCALE);
        let (place, mut sum) = (1.0 - 2.0 * OVERSHOOT_SCALE * scale, 0.0);
        for term in &OVERSHOOT_SERIES {
            sum = sum * place + term;
        }
        let (overshoot, hazard) = (sum * scale, size + sum * scale);
        let log_scaled = -HALF_LOG_TAU - ln(hazard);
        Self { overshoot, hazard, log_scaled, log: log_scaled - 0.5 * size * size }
    }
}

#[inline(always)]
pub fn cumulant(input: f32) -> f32 {
    let tail = Tail::beyond(input.abs());
    if input < 0.0 { tail.log_scaled } else { 0.5 * input * input + ln(1.0 - exp(tail.log)) }
}

#[inline(always)]
pub fn mean(input: f32) -> f32 {
    let tail = Tail::beyond(input.abs());
    let density = flush(exp(-HALF_LOG_TAU - 0.5 * input * input));
    let rising = input + density * tail.hazard / (tail.hazard - density);
    if input < 0.0 { tail.overshoot } else { rising }
}

/// The variance of a unit with this mean.
#[inline(always)]
pub fn slope(mean: f32) -> f32 {
    rectify(1.0 - mean * (mean - inputs_for_means(&[mean])[0]))
}

/// Replaces each uniform number with a state around its mean.
#[inline(always)]
pub fn draw_around(means: &[f32], uniforms: &mut [f32]) {
    for (means, out) in means.chunks(TOGETHER).zip(uniforms.chunks_mut(TOGETHER)) {
        let states = draws(&inputs_for_means(&padded(means)), &padded(out));
        out.copy_from_slice(&states[..out.len()]);
    }
}

/// Replaces each input with a state.
#[inline(always)]
pub fn draw_from(inputs: &mut [f32], uniforms: &[f32]) {
    for (out, uniforms) in inputs.chunks_mut(TOGETHER).zip(uniforms.chunks(TOGETHER)) {
        let states = draws(&padded(out), &padded(uniforms));
        out.copy_from_slice(&states[..out.len()]);
    }
}

#[inline(always)]
fn padded(values: &[f32]) -> [f32; TOGETHER] {
    let mut all = [0.5; TOGETHER];
    all[..values.len()].copy_from_slice(values);
    all
}

#[inline(always)]
fn inputs_for_means<const N: usize>(means: &[f32; N]) -> [f32; N] {
    let [mut targets, mut gains, mut inputs] = [[0.0; N]; 3];
    for i in 0..N {
        let target = if means[i] < LEAST_MEAN { LEAST_MEAN } else { means[i] };
        let (square, damping) = (target * target, 1.0 / (1.0 + target * target));
        targets[i] = target;
        gains[i] = 1.0 + 1.0 / square + (1.0 - square) * damping * damping;
        inputs[i] = target - 1.0 / target + target * damping;
    }
    for _ in 0..CORRECTIONS {
        for i in 0..N {
            inputs[i] += (targets[i] - mean(inputs[i])) * gains[i];
        }
    }
    inputs
}

#[inline(always)]
fn draws(inputs: &[f32; TOGETHER], uniforms: &[f32; TOGETHER]) -> [f32; TOGETHER] {
    let [mut targets, mut signs, mut sizes] = [[0.0; TOGETHER]; 3];
    for i in 0..TOGETHER {
        targets[i] = Tail::beyond(inputs[i].abs()).log;
    }
    for i in 0..TOGETHER {
        let (is_falling, uniform, tail) = (inputs[i] < 0.0, uniforms[i], flush(exp(targets[i])));
        let above = 1.0 - uniform + uniform * tail;
        let is_upper = !is_falling & (above < 0.5);
        let share = if is_falling { uniform } else { uniform * (1.0 - tail) };
        targets[i] =
            ln(if is_upper { above } else { share }) + if is_falling { targets[i] } else { 0.0 };
        signs[i] = if is_upper { -1.0 } else { 1.0 };
        sizes[i] = rectify(-2.0 * (targets[i] + LN_2)).sqrt();
    }
    for _ in 0..CORRECTIONS {
        for i in 0..TOGETHER {
            let tail = Tail::beyond(sizes[i]);
            sizes[i] += (tail.log - targets[i]) / tail.hazard;
        }
    }
    for i in 0..TOGETHER {
        sizes[i] = rectify(inputs[i] + signs[i] * sizes[i]);
    }
    sizes
}

/// Unlike `max`, it keeps a NaN.
#[inline(always)]
fn rectify(x: f32) -> f32 {
    if x < 0.0 { 0.0 } else { x }
}
