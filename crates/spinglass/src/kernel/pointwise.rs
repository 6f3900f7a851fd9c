//! Functions without branches or calls, so that loops over them become vector code.

use std::f32::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E, TAU};

use fearless_simd::{f32x16, prelude::*, u32x16};

use super::product::line;

/// Smaller values count as zero. Their products would be denormal, and a hundred times slower.
pub const NEGLIGIBLE: f32 = 1e-18;
/// Adding this rounds to a whole number, which is left in the low bits.
pub const ROUND: f32 = 12_582_912.0;
/// ln 2 in two parts, the first of which has exact multiples.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = -2.121_944_4e-4;
/// Lines whose sigmoids are taken together.
const TOGETHER: usize = 6;

#[inline(always)]
pub fn flush(x: f32) -> f32 {
    if x.abs() < NEGLIGIBLE { 0.0 } else { x }
}

/// eˣ to a few units in the last place, for |x| up to 80, and level beyond.
#[inline(always)]
pub fn exp(x: f32) -> f32 {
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

/// Replaces each value with its [`sigmoid`]. Vectors can fuse its multiply-adds, at twice the speed.
#[inline(always)]
pub fn sigmoid_each<S: Simd>(simd: S, values: &mut [f32]) {
    // Only the widest registers are enough for several lines at once.
    let (groups, rest) = if S::f32s::LEN == 16 {
        values.as_chunks_mut::<{ 16 * TOGETHER }>()
    } else {
        (&mut [][..], values)
    };
    for group in groups {
        let lines = group.as_chunks_mut().0;
        let mut inputs = [f32x16::splat(simd, 0.0); TOGETHER];
        for i in 0..TOGETHER {
            inputs[i] = f32x16::load_array_ref(simd, &lines[i]);
        }
        let means = sigmoid_lanes(inputs);
        for i in 0..TOGETHER {
            means[i].store_array(&mut lines[i]);
        }
    }
    for values in rest.chunks_mut(16) {
        line::store(sigmoid_lanes([line::load(simd, values)])[0], values);
    }
}

/// Each step waits long for the one before, so the lines take turns.
#[inline(always)]
fn sigmoid_lanes<S: Simd, const N: usize>(mut lines: [f32x16<S>; N]) -> [f32x16<S>; N] {
    let zero = f32x16::splat(lines[0].simd, 0.0);
    let (mut rounded, mut series) = (lines, [zero + 1.0 / 720.0; N]);
    for i in 0..N {
        // Unlike `min` and `max`, these keep a NaN on every processor.
        let x = lines[i].simd_lt(-80.0).select(zero + 80.0, -lines[i]);
        lines[i] = lines[i].simd_gt(80.0).select(zero - 80.0, x);
        rounded[i] = lines[i].mul_add(LOG2_E, ROUND);
    }
    for i in 0..N {
        let twos = rounded[i] - ROUND;
        lines[i] = twos.mul_add(-LN_2_LOW, twos.mul_add(-LN_2_HIGH, lines[i]));
    }
    for coefficient in &[1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        for i in 0..N {
            series[i] = series[i].mul_add(lines[i], *coefficient);
        }
    }
    for i in 0..N {
        let power: f32x16<S> =
            ((rounded[i].bitcast::<u32x16<S>>() << 23) + 1f32.to_bits()).bitcast();
        let mean = (zero + 1.0) / series[i].mul_add(power, 1.0);
        lines[i] = mean.simd_lt(NEGLIGIBLE).select(zero, mean);
    }
    lines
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

/// log(1 + e) for e from −½ to 1: 2 atanh z, whose series is short because z is at most 1/3.
#[inline(always)]
fn ln_1p(e: f32) -> f32 {
    let z = e / (2.0 + e);
    let s = z * z;
    let tail = 1.0 / 7.0 + s * (1.0 / 9.0 + s * (1.0 / 11.0 + s * (1.0 / 13.0)));
    2.0 * z * (1.0 + s * (1.0 / 3.0 + s * (1.0 / 5.0 + s * tail)))
}

/// The normal number that the Box-Muller transform makes of two uniform ones.
#[inline(always)]
pub fn box_muller([radius, angle]: [f32; 2]) -> f32 {
    // With a fraction from √½ to √2, a logarithm near 0 keeps its digits.
    let twos = (radius.to_bits() as i32 - FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let fraction = f32::from_bits((radius.to_bits() as i32 - (twos << 23)) as u32);
    let log = twos as f32 * LN_2 + ln_1p(fraction - 1.0);
    // The cosine, as the sine of at most a quarter turn.
    let x = TAU * ((angle - 0.5).abs() - 0.25);
    let s = x * x;
    let tail = -1.0 / 5040.0 + s * (1.0 / 362_880.0 - s * (1.0 / 39_916_800.0));
    (-2.0 * log).sqrt() * x * (1.0 + s * (-1.0 / 6.0 + s * (1.0 / 120.0 + s * tail)))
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
        let share = total / fold_lanes(unit, 0.0, |x| x, |sum, x| sum + x);
        unit.iter_mut().for_each(|x| *x *= share);
    }
}

/// One unit's log normaliser, as its largest input and the rest, so that no digits are lost.
#[inline(always)]
pub fn log_normaliser(inputs: &[f32]) -> (f32, f32) {
    let largest = largest(inputs);
    (largest, fold_lanes(inputs, 0.0, |x| exp(x - largest), |sum, x| sum + x).ln())
}

#[inline(always)]
fn largest(values: &[f32]) -> f32 {
    fold_lanes(values, f32::NEG_INFINITY, |x| x, |largest, x| if x > largest { x } else { largest })
}

/// Joins a `term` of each value. Where there are many, each lane of a vector takes a share.
#[inline(always)]
pub fn fold_lanes(
    values: &[f32],
    start: f32,
    term: impl Fn(f32) -> f32,
    join: impl Fn(f32, f32) -> f32,
) -> f32 {
    let (lines, rest) =
        if values.len() < 32 { (&[][..], values) } else { values.as_chunks::<16>() };
    let mut folded = start;
    if !lines.is_empty() {
        let mut lanes = [start; 16];
        for line in lines {
            for lane in 0..16 {
                lanes[lane] = join(lanes[lane], term(line[lane]));
            }
        }
        folded = lanes.iter().fold(start, |folded, &lane| join(folded, lane));
    }
    rest.iter().fold(folded, |folded, &x| join(folded, term(x)))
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
    fn the_sigmoid_in_vectors_matches_f64_saturates_and_keeps_nan() {
        let inputs = Vec::from_iter((-4000..=4000).map(|i| i as f32 / 100.0));
        let (mut means, mut ends) = (inputs.clone(), [-100.0, 100.0, f32::NAN]);
        fearless_simd::dispatch!(fearless_simd::Level::new(), simd => {
            sigmoid_each(simd, &mut means);
            sigmoid_each(simd, &mut ends);
        });
        for (x, mean) in inputs.into_iter().zip(means) {
            assert!((f64::from(mean) * (1.0 + f64::from(-x).exp()) - 1.0).abs() < 1e-6, "{x}");
        }
        assert!(ends[..2] == [0.0, 1.0] && ends[2].is_nan());
    }

    #[test]
    fn box_muller_matches_f64_even_at_the_ends_of_the_unit_interval() {
        let least = f32::EPSILON / 2.0;
        let uniforms = (1..500).map(|i| i as f32 / 500.0).chain([least, 1.0 - least]);
        for (radius, angle) in uniforms.clone().flat_map(|a| uniforms.clone().map(move |b| (a, b)))
        {
            let length = (-2.0 * f64::from(radius).ln()).sqrt();
            let exact = length * (std::f64::consts::TAU * f64::from(angle)).cos();
            assert!((f64::from(box_muller([radius, angle])) - exact).abs() < 1e-6 * length);
        }
    }

    #[test]
    fn large_inputs_saturate_and_nan_stays_nan() {
        assert_eq!([sigmoid(-100.0), sigmoid(100.0), softplus(100.0)], [0.0, 1.0, 100.0]);
        assert!(sigmoid(f32::NAN).is_nan() && softplus(f32::NAN).is_nan());
    }
}
