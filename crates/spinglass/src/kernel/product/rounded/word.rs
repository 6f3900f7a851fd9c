//! A word is 32 bits of neighbouring terms: two 16-bit numbers, or four bytes.

use fearless_simd::{i16x32, i32x16, prelude::*, u8x64};

use super::super::sizes::PANEL;

/// The terms in a word of 16-bit numbers.
pub const SHORTS: usize = 2;
/// The terms in a word of bytes.
pub const BYTES: usize = 4;

/// A word in each lane.
pub type Words = [i32; PANEL];

/// The largest magnitude of a byte. Processors multiply a signed byte by an unsigned one, so a right
/// factor has this added to it. Without VNNI, two such products must add up within 16 bits.
#[inline(always)]
pub fn largest_byte<S: Simd>(_: S) -> i32 {
    if S::i32s::LEN == PANEL { 127 } else { 90 }
}

/// Adds to each lane the dot product of the terms that `left` and `right` have there.
#[inline(always)]
pub fn add_dot<S: Simd, const TERMS: usize>(
    sums: i32x16<S>,
    left: i32x16<S>,
    right: i32x16<S>,
) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    {
        let (level, lines) =
            (sums.simd.level(), [sums.to_array(), left.to_array(), right.to_array()]);
        if let Some(avx512) = level.as_avx512() {
            return i32x16::load_array(sums.simd, x86::add_dot::<TERMS>(avx512, lines));
        }
        if let (Some(avx2), BYTES) = (level.as_avx2(), TERMS) {
            return i32x16::load_array(sums.simd, x86::add_byte_dot(avx2, lines));
        }
    }
    let (left, right): (i16x32<S>, i16x32<S>) = (left.bitcast(), right.bitcast());
    if TERMS == SHORTS {
        return sums + left.pairwise_dot_product(right);
    }
    let even = ((left << 8) >> 8).pairwise_dot_product(right & 0xff);
    sums + even + (left >> 8).pairwise_dot_product((right >> 8) & 0xff)
}

/// Makes each lane's word from that lane of the lines, which are as [`Rounder`](super::unit::Rounder)
/// leaves them.
#[inline(always)]
pub fn join_across<S: Simd, const TERMS: usize>(lines: [i32x16<S>; TERMS]) -> i32x16<S> {
    match lines[..] {
        [a, b] => (a & 0xffff) | (b << 16),
        [a, b, c, d] => {
            ((a >> 8) & 0xff) | (b & 0xff00) | ((c << 8) & 0xff_0000) | ((d >> 8) << 24)
        }
        _ => unreachable!("a word has two terms or four"),
    }
}

/// Makes each word from neighbouring lanes.
#[inline(always)]
pub fn join_along<S: Simd, const TERMS: usize>(lines: [i32x16<S>; TERMS]) -> i32x16<S> {
    let first = lines[0].bitcast::<i16x32<S>>().unzip_low(lines[1].bitcast::<i16x32<S>>());
    let [_, _, c, d] = lines[..] else { return first.bitcast() };
    let second = c.bitcast::<i16x32<S>>().unzip_low(d.bitcast::<i16x32<S>>());
    first.bitcast::<u8x64<S>>().unzip_high(second.bitcast::<u8x64<S>>()).bitcast()
}

#[cfg(target_arch = "x86_64")]
mod x86 {
    use std::arch::asm;
    use std::arch::x86_64::{
        __m512i, _mm256_add_epi32, _mm256_madd_epi16, _mm256_maddubs_epi16, _mm256_set1_epi16,
    };

    use fearless_simd::{i32x8, i32x16, kernel, prelude::*};

    use super::{SHORTS, Words};

    kernel!(
        /// The compiler would split the intrinsics into a product and a sum.
        #[inline(always)]
        pub fn add_dot<const TERMS: usize>(simd: Avx512, lines: [Words; 3]) -> Words {
            let mut sums: __m512i = i32x16::load_array(simd, lines[0]).into();
            let left: __m512i = i32x16::load_array(simd, lines[1]).into();
            let right: __m512i = i32x16::load_array(simd, lines[2]).into();
            macro_rules! multiply_with {
                ($instruction:literal) => {
                    // SAFETY: the token proves that the processor has VNNI, and only registers are
                    // touched.
                    unsafe {
                        asm!(
                            concat!($instruction, " {}, {}, {}"),
                            inout(zmm_reg) sums,
                            in(zmm_reg) right,
                            in(zmm_reg) left,
                            options(pure, nomem, nostack, preserves_flags),
                        )
                    }
                };
            }
            match TERMS {
                SHORTS => multiply_with!("vpdpwssd"),
                _ => multiply_with!("vpdpbusd"),
            }
            i32x16::simd_from(simd, sums).to_array()
        }
    );

    kernel!(
        #[inline(always)]
        pub fn add_byte_dot(simd: Avx2, lines: [Words; 3]) -> Words {
            let [mut sums, left, right] = lines;
            for half in [0..8, 8..16] {
                let load = |words: &Words| i32x8::from_slice(simd, &words[half.clone()]).into();
                let pairs = _mm256_maddubs_epi16(load(&right), load(&left));
                let fours = _mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
                i32x8::simd_from(simd, _mm256_add_epi32(load(&sums), fours))
                    .store_slice(&mut sums[half]);
            }
            sums
        }
    );
}
