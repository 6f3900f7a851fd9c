//! Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011).

use fearless_simd::{prelude::*, u32x16, u64x8};

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_STEPS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
const LOW: u64 = u32::MAX as u64;

/// Four random words, as a pure function of the counter and the key.
#[inline(always)]
pub fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..10 {
        let first = MULTIPLIERS[0] * u64::from(counter[0]);
        let second = MULTIPLIERS[1] * u64::from(counter[2]);
        counter = [
            (second >> 32) as u32 ^ counter[1] ^ key[0],
            second as u32,
            (first >> 32) as u32 ^ counter[3] ^ key[1],
            first as u32,
        ];
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    counter
}

/// The same, for a counter in each lane.
#[inline(always)]
pub fn philox_lanes<S: Simd>(mut counter: [u32x16<S>; 4], key: [u32; 2]) -> [u32x16<S>; 4] {
    // Even and odd lanes go apart.
    let mut halves = [[u64x8::splat(counter[0].simd, 0); 4]; 2];
    for (word, lanes) in counter.iter().enumerate() {
        halves[0][word] = lanes.bitcast();
        halves[1][word] = halves[0][word] >> 32;
    }
    let [even, odd] = philox_wide(halves, key);
    for (word, lanes) in counter.iter_mut().enumerate() {
        *lanes = join(even[word], odd[word]).bitcast();
    }
    counter
}

/// The words of 8 × `N` counters in order, of which the first is `counter`, and each next one has one
/// more in its first word.
#[inline(always)]
pub fn philox_run<S: Simd, const N: usize>(
    simd: S,
    counter: [u32; 4],
    key: [u32; 2],
) -> [[u32x16<S>; 2]; N] {
    let mut counters = [[u64x8::splat(simd, 0); 4]; N];
    for (number, lanes) in counters.iter_mut().enumerate() {
        for (lanes, &word) in lanes.iter_mut().zip(&counter) {
            *lanes = u64x8::splat(simd, word.into());
        }
        lanes[0] += u64x8::load_array(simd, std::array::from_fn(|lane| (8 * number + lane) as u64));
    }
    let mut lines = [[u32x16::splat(simd, 0); 2]; N];
    for (lines, &[a, b, c, d]) in lines.iter_mut().zip(&philox_wide(counters, key)) {
        let (first, second) = join(a, b).interleave(join(c, d));
        *lines = [first.bitcast(), second.bitcast()];
    }
    lines
}

/// Each word is the low half of a lane, whose high half holds anything. A round waits long for the one
/// before, so several counters take turns.
#[inline(always)]
fn philox_wide<S: Simd, const N: usize>(
    mut counters: [[u64x8<S>; 4]; N],
    mut key: [u32; 2],
) -> [[u64x8<S>; 4]; N] {
    for _ in 0..10 {
        for counter in &mut counters {
            let first = (counter[0] & LOW) * MULTIPLIERS[0];
            let second = (counter[2] & LOW) * MULTIPLIERS[1];
            *counter = [
                (second >> 32) ^ counter[1] ^ u64::from(key[0]),
                second,
                (first >> 32) ^ counter[3] ^ u64::from(key[1]),
                first,
            ];
        }
        key = [key[0].wrapping_add(KEY_STEPS[0]), key[1].wrapping_add(KEY_STEPS[1])];
    }
    counters
}

#[inline(always)]
fn join<S: Simd>(low: u64x8<S>, high: u64x8<S>) -> u64x8<S> {
    (low & LOW) | (high << 32)
}

#[cfg(test)]
mod tests {
    use super::philox;

    #[test]
    fn matches_the_known_answers_of_random123() {
        assert_eq!(philox([0; 4], [0; 2]), [0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8]);
        assert_eq!(
            philox([u32::MAX; 4], [u32::MAX; 2]),
            [0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd]
        );
        assert_eq!(
            philox([0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344], [0xa4093822, 0x299f31d0]),
            [0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1]
        );
    }
}
