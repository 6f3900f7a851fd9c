//! What the updates of parameters share, so that each rule is written once.

use candle_core::Tensor;
use fearless_simd::{Level, Simd, dispatch};
use rayon::prelude::*;

use super::cuda::BLOCK;
use super::{Kernel, host};
use crate::Result;

/// A kernel that changes each element of `N` tensors by the same element of a gradient.
pub trait Update<const N: usize>: Kernel<Output = ()> + Sync {
    /// The parameters, and then any state of the optimiser.
    fn changed(&self) -> [&Tensor; N];

    /// Updates one run of the elements.
    fn apply<S: Simd>(&self, simd: S, changed: [&mut [f32]; N], gradient: &[f32]);

    /// The kernel's CPU body.
    fn apply_to_all(&self, gradient: &Tensor) -> Result<()> {
        let gradient = host::read::<f32>(gradient)?;
        host::write_all(self.changed(), |changed| {
            let pieces = Vec::from_iter(pieces(changed, host::PIECE));
            pieces.into_par_iter().zip_eq(gradient.par_chunks(host::PIECE)).for_each(
                |(changed, gradient)| dispatch!(Level::new(), simd => self.apply(simd, changed, gradient)),
            );
            Ok(())
        })
    }
}

/// The grid of an update of `len` elements, of which each thread takes four.
pub fn gpu_threads(len: usize) -> usize {
    len.div_ceil(4 * BLOCK) * BLOCK
}

/// Cuts slices of one length at the same places.
pub fn pieces<const N: usize>(
    slices: [&mut [f32]; N],
    len: usize,
) -> impl Iterator<Item = [&mut [f32]; N]> {
    let count = slices[0].len().div_ceil(len);
    let mut chunks = slices.map(|slice| slice.chunks_mut(len));
    (0..count).map(move |_| chunks.each_mut().map(|it| it.next().expect("the lengths are equal")))
}
