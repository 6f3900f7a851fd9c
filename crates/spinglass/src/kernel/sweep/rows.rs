//! What one chain does to its rows of numbers.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::kernel::product::Entry;

/// Puts back the values that are known.
#[inline(always)]
pub fn clamp(state: &mut [f32], known: &[f32]) {
    for (state, &known) in state.iter_mut().zip(known) {
        *state = if known.is_nan() { *state } else { known };
    }
}

/// Adds to `sums` each listed row of `weights`, times its value.
#[simd]
pub fn add_rows<S: Simd>(_: S, sums: &mut [f32], weights: &[f32], entries: &[Entry]) {
    let len = sums.len();
    let row = |entry: &Entry| (entry.value, &weights[entry.term as usize * len..][..len]);
    // Four rows at a time, so that the sums are loaded and stored a quarter as often.
    let (fours, rest) = entries.as_chunks::<4>();
    for [a, b, c, d] in fours {
        let (a, b, c, d) = (row(a), row(b), row(c), row(d));
        for (i, sum) in sums.iter_mut().enumerate() {
            *sum += (a.0 * a.1[i] + b.0 * b.1[i]) + (c.0 * c.1[i] + d.0 * d.1[i]);
        }
    }
    for (value, weights) in rest.iter().map(row) {
        for (sum, weight) in sums.iter_mut().zip(weights) {
            *sum += value * weight;
        }
    }
}
