//! Scalar functions without branches or calls, so that loops over them become vector code.

use std::f32::consts::{LN_2, LOG2_E};

/// Smaller values count as zero. Their products would be denormal, and a hundred times slower.
pub const NEGLIGIBLE: f32 = 1e-18;
/// Adding this rounds to a whole number, which is left in the low bits.
pub const ROUND: f32 = 12_582_912.0;

#[inline(always)]
pub fn flush(x: f32) -> f32 {
    if x.abs() < NEGLIGIBLE { 0.0 } else { x }
}

/// eˣ to a few units in the last place, for |x| up to 80, and level beyond.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
    const LN_2_HIGH: f32 = 355.0 / 512.0;
    const LN_2_LOW: f32 = -2.121_944_4e-4;
    let x = x.clamp(-80.0, 80.0);
    let rounded = x * LOG2_E + ROUND;
    let twos = rounded - ROUND;
    let r = x - twos * LN_2_HIGH - twos * LN_2_LOW;
    let tail = 1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0)));
    let power = f32::from_bits((rounded.to_bits() << 23).wrapping_add(1f32.to_bits()));
    (1.0 + r * (1.0 + r * (0.5 + r * tail))) * power
}

#[inline(always)]
pub fn sigmoid(x: f32) -> f32 {
    flush(1.0 / (1.0 + exp(-x)))
}

#[inline(always)]
pub fn tanh(x: f32) -> f32 {
    2.0 * sigmoid(2.0 * x) - 1.0
}

#[inline(always)]
pub fn softplus(x: f32) -> f32 {
    let positive = if x < 0.0 { 0.0 } else { x };
    positive + ln_1p(exp(-x.abs()))
}

/// Of a positive, normal number.
#[inline(always)]
pub fn ln(x: f32) -> f32 {
    let (twos, fraction) = ((x.to_bits() >> 23) as i32 - 127, x.to_bits() & ((1 << 23) - 1));
    twos as f32 * LN_2 + ln_1p(fraction as i32 as f32 * f32::EPSILON)
}

/// log(1 + e) for e from 0 to 1: 2 atanh z, whose series is short because z is at most 1/3.
#[inline(always)]
fn ln_1p(e: f32) -> f32 {
    let z = e / (2.0 + e);
    let s = z * z;
    let tail = 1.0 / 7.0 + s * (1.0 / 9.0 + s * (1.0 / 11.0 + s * (1.0 / 13.0)));
    2.0 * z * (1.0 + s * (1.0 / 3.0 + s * (1.0 / 5.0 + s * tail)))
}

/// Turns each unit's inputs into shares of `total`.
#[inline(always)]
pub fn softmax_each(inputs: &mut [f32], states: usize, total: f32) {
    for unit in inputs.chunks_mut(states) {
        let largest = largest(unit);
        unit.iter_mut().for_each(|x| *x -= largest);
    }
    // One unit is too short to fill vectors, so the costly part takes all of them together.
    for x in inputs.iter_mut() {
        *x = flush(exp(*x));
    }
    for unit in inputs.chunks_mut(states) {
        let share = total / unit.iter().sum::<f32>();
        unit.iter_mut().for_each(|x| *x *= share);
    }
}

/// One unit's log normaliser, as its largest input and the rest, so that no digits are lost.
#[inline(always)]
pub fn log_normaliser(inputs: &[f32]) -> (f32, f32) {
    let largest = largest(inputs);
    (largest, inputs.iter().map(|x| exp(x - largest)).sum::<f32>().ln())
}

#[inline(always)]
fn largest(values: &[f32]) -> f32 {
    values.iter().fold(f32::NEG_INFINITY, |largest, &x| if x > largest { x } else { largest })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn functions_match_f64_across_their_range() {
        for x in (-4000..=4000).map(|i| i as f32 / 100.0) {
            let close = |ours: f32, exact: f64| (f64::from(ours) / exact - 1.0).abs() < 1e-6;
            let exact = f64::from(x).exp();
            assert!(close(exp(x), exact), "exp({x})");
            assert!(close(sigmoid(x), exact / (1.0 + exact)), "sigmoid({x})");
            assert!((ln(exact as f32) - x).abs() < 1e-5, "ln at {x}");
            assert!(close(softplus(x), exact.ln_1p()), "softplus({x})");
        }
    }

    #[test]
    fn large_inputs_saturate_and_nan_stays_nan() {
        assert_eq!([sigmoid(-100.0), sigmoid(100.0), softplus(100.0)], [0.0, 1.0, 100.0]);
        assert!(sigmoid(f32::NAN).is_nan() && softplus(f32::NAN).is_nan());
    }
}
