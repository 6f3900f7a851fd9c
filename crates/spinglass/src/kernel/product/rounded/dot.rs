//! The multiply-add of 16-bit whole numbers.

use fearless_simd::{i16x32, i32x16, prelude::*};

/// Adds to each lane the dot product of the pairs of terms that `a` and `b` have there.
#[inline(always)]
pub fn add_dot<S: Simd>(sums: i32x16<S>, a: i32x16<S>, b: i32x16<S>) -> i32x16<S> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = sums.simd.level().as_avx512() {
        let fused = vnni::add_dot(avx512, sums.to_array(), a.to_array(), b.to_array());
        return i32x16::load_array(sums.simd, fused);
    }
    sums + a.bitcast::<i16x32<S>>().pairwise_dot_product(b.bitcast::<i16x32<S>>())
}

#[cfg(target_arch = "x86_64")]
mod vnni {
    use std::arch::{asm, x86_64::__m512i};

    use fearless_simd::{i32x16, kernel, prelude::*};

    kernel!(
        /// The compiler would split the intrinsic into a product and a sum.
        #[inline(always)]
        pub fn add_dot(simd: Avx512, sums: [i32; 16], a: [i32; 16], b: [i32; 16]) -> [i32; 16] {
            let mut sums: __m512i = i32x16::load_array(simd, sums).into();
            let a: __m512i = i32x16::load_array(simd, a).into();
            let b: __m512i = i32x16::load_array(simd, b).into();
            // SAFETY: the token proves that the processor has VNNI, and only registers are touched.
            unsafe {
                asm!(
                    "vpdpwssd {}, {}, {}",
                    inout(zmm_reg) sums,
                    in(zmm_reg) a,
                    in(zmm_reg) b,
                    options(pure, nomem, nostack, preserves_flags),
                );
            }
            i32x16::simd_from(simd, sums).to_array()
        }
    );
}
