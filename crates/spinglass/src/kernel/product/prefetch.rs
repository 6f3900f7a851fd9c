//! Hints to the cache.

/// Asks for a line that lies too far off for the processor to foresee. Any index will do.
#[inline(always)]
pub fn prefetch<T>(values: &[T], index: usize) {
    prefetch_at(values.as_ptr().wrapping_add(index));
}

#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn prefetch_at<T>(address: *const T) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch is a hint, which never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
}
