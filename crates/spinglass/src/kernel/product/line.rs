//! Lines of values: memory for them, and loads and stores that the end of a row may cut short.

use fearless_simd::{f32x16, prelude::*};

use super::sizes::{Line, PANEL};

/// Memory in which each line is one line of the cache.
#[derive(Default)]
pub struct Lines {
    memory: Vec<f32>,
    len: usize,
}

impl Lines {
    /// What the lines then hold is left over from any earlier use.
    pub fn resize(&mut self, len: usize) {
        self.len = len;
        self.memory.resize(self.memory.len().max((len + 1) * PANEL), 0.0);
    }

    #[inline(always)]
    pub fn get(&self) -> &[Line] {
        &self.memory[self.start()..].as_chunks().0[..self.len]
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut [Line] {
        let start = self.start();
        &mut self.memory[start..].as_chunks_mut().0[..self.len]
    }

    #[inline(always)]
    fn start(&self) -> usize {
        self.memory.as_ptr().align_offset(size_of::<Line>())
    }
}

/// The first values, with zeros for any that are lacking.
#[inline(always)]
pub fn load<S: Simd>(simd: S, values: &[f32]) -> f32x16<S> {
    if let Some(line) = values.first_chunk() {
        return f32x16::load_array_ref(simd, line);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = simd.level().as_avx512() {
        return f32x16::load_array(simd, masked::load(avx512, values));
    }
    let mut padded = [0.0; PANEL];
    padded[..values.len()].copy_from_slice(values);
    f32x16::load_array(simd, padded)
}

/// Writes as much of the line as there is room for.
#[inline(always)]
pub fn store<S: Simd>(line: f32x16<S>, out: &mut [f32]) {
    if let Some(out) = out.first_chunk_mut() {
        return line.store_array(out);
    }
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = line.simd.level().as_avx512() {
        return masked::store(avx512, line.to_array(), out);
    }
    out.copy_from_slice(&line.to_array()[..out.len()]);
}

/// A copy of unknown length is a call, around which every vector register must be saved.
#[cfg(target_arch = "x86_64")]
mod masked {
    use std::arch::x86_64::{_mm512_mask_storeu_ps, _mm512_maskz_loadu_ps};

    use fearless_simd::{f32x16, kernel, prelude::*};

    use super::super::sizes::{Line, PANEL};

    #[inline(always)]
    fn first_lanes(count: usize) -> u16 {
        ((1u32 << count.min(PANEL)) - 1) as u16
    }

    kernel!(
        #[inline(always)]
        pub fn load(simd: Avx512, values: &[f32]) -> Line {
            // SAFETY: the mask keeps the load within the slice.
            let line = unsafe { _mm512_maskz_loadu_ps(first_lanes(values.len()), values.as_ptr()) };
            f32x16::simd_from(simd, line).to_array()
        }
    );

    kernel!(
        #[inline(always)]
        pub fn store(simd: Avx512, line: Line, out: &mut [f32]) {
            let line = f32x16::load_array(simd, line).into();
            // SAFETY: the mask keeps the store within the slice.
            unsafe { _mm512_mask_storeu_ps(out.as_mut_ptr(), first_lanes(out.len()), line) }
        }
    );
}
