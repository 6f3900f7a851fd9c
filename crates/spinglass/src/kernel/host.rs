//! Lends the memory of CPU tensors to kernel bodies, and shares their work among threads.

use std::cell::Cell;
use std::ops::{Deref, Range};

use candle_core::{CpuStorage, InplaceOp1, Layout, Storage, Tensor, WithDType};
use rayon::prelude::*;

use crate::error::require;
use crate::{Error, Result};

/// Elements in one thread's piece of a pointwise pass. Fewer are not worth waking a thread for.
pub const PIECE: usize = 16 * 1024;

/// A tensor's elements, locked for reading.
pub struct Elements<G, T> {
    storage: G,
    range: Range<usize>,
    view: fn(&Storage) -> Option<&[T]>,
}

impl<G: Deref<Target = Storage>, T> Deref for Elements<G, T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &(self.view)(&self.storage).expect("`read` checked the type")[self.range.clone()]
    }
}

pub fn read<T: WithDType>(tensor: &Tensor) -> Result<Elements<impl Deref<Target = Storage>, T>> {
    let view: fn(&Storage) -> Option<&[T]> = |storage| match storage {
        Storage::Cpu(storage) => storage.as_slice().ok(),
        _ => None,
    };
    let (storage, layout) = tensor.storage_and_layout();
    require!(view(&storage).is_some(), "expected {:?} on the CPU, not {tensor:?}", T::DTYPE);
    Ok(Elements { storage, range: extent(layout)?, view })
}

/// Runs `body` on a tensor's elements, locked for writing.
pub fn write(tensor: &Tensor, body: impl FnOnce(&mut [f32]) -> Result<()>) -> Result<()> {
    Ok(tensor.inplace_op1(&Lend(Cell::new(Some(body))))?)
}

/// The same for several tensors, of which no two share storage.
pub fn write_all<const N: usize>(
    tensors: [&Tensor; N],
    body: impl FnOnce([&mut [f32]; N]) -> Result<()>,
) -> Result<()> {
    fn lock_rest<const N: usize>(
        rest: &[&Tensor],
        locked: [&mut [f32]; N],
        body: impl FnOnce([&mut [f32]; N]) -> Result<()>,
    ) -> Result<()> {
        let Some((last, rest)) = rest.split_last() else { return body(locked) };
        write(last, |values| {
            let mut locked = locked;
            locked[rest.len()] = values;
            lock_rest(rest, locked, body)
        })
    }
    lock_rest(&tensors, std::array::from_fn(|_| Default::default()), body)
}

/// Runs `body` on each row of `first`, with its number and the same row of `second`.
pub fn write_rows(
    first: &Tensor,
    second: Option<&Tensor>,
    body: impl Fn(usize, &mut [f32], Option<&mut [f32]>) + Sync,
) -> Result<()> {
    let columns = first.dims2()?.1.max(1);
    let others = second.map_or(Ok(1), |second| second.dim(1))?.max(1);
    let piece = PIECE.div_ceil(columns);
    write(first, |first| {
        let rows = first.par_chunks_mut(columns).enumerate();
        match second {
            None => {
                rows.with_min_len(piece).for_each(|(number, row)| body(number, row, None));
                Ok(())
            }
            Some(second) => write(second, |second| {
                let rows = rows.zip_eq(second.par_chunks_mut(others)).with_min_len(piece);
                rows.for_each(|((number, row), other)| body(number, row, Some(other)));
                Ok(())
            }),
        }
    })
}

fn extent(layout: &Layout) -> Result<Range<usize>> {
    let (start, end) = layout
        .contiguous_offsets()
        .ok_or_else(|| Error::Invalid(format!("expected a contiguous tensor, not {layout:?}")))?;
    Ok(start..end)
}

/// candle opens storage for writing only to an in-place operation.
struct Lend<F>(Cell<Option<F>>);

impl<F: FnOnce(&mut [f32]) -> Result<()>> InplaceOp1 for Lend<F> {
    fn name(&self) -> &'static str {
        "spinglass kernel"
    }

    fn cpu_fwd(&self, storage: &mut CpuStorage, layout: &Layout) -> candle_core::Result<()> {
        let (CpuStorage::F32(values), Some(body)) = (storage, self.0.take()) else {
            candle_core::bail!("a kernel writes once, to f32")
        };
        extent(layout).and_then(|range| body(&mut values[range])).map_err(candle_core::Error::wrap)
    }
}
