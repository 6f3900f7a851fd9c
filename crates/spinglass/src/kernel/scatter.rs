//! From a batch back to stored rows.

use candle_core::{Device, Tensor};

use super::cuda::Argument::{In, InU32, Out, Size};
use super::cuda::{Gpu, WARP};
use super::{Kernel, host};
use crate::Result;
use crate::error::require;

/// Row `numbers[i]` of `out` = row i of `values`. Where a number repeats, the last row wins.
pub struct Scatter<'a> {
    pub out: &'a Tensor,
    pub values: &'a Tensor,
    /// u32.
    pub numbers: &'a Tensor,
}

impl Kernel for Scatter<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        let mut rows = self.numbers.to_vec1::<u32>()?.into_iter().enumerate();
        Ok(rows.try_for_each(|(row, number)| {
            self.out.slice_set(&self.values.narrow(0, row, 1)?, 0, number as usize)
        })?)
    }

    fn cpu(&self) -> Result<()> {
        let (values, numbers) = (host::read::<f32>(self.values)?, host::read::<u32>(self.numbers)?);
        let (rows, columns) = self.out.dims2()?;
        require!(numbers.iter().all(|&n| (n as usize) < rows), "a row number is past {rows} rows");
        host::write(self.out, |out| {
            for (row, &number) in values.chunks(columns).zip(&*numbers) {
                out[number as usize * columns..][..columns].copy_from_slice(row);
            }
            Ok(())
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let ((rows, columns), len) = (self.out.dims2()?, self.numbers.elem_count());
        let buffers = [
            Out(self.out, rows * columns),
            In(self.values, len * columns),
            InU32(self.numbers, len),
        ];
        gpu.launch("scatter", len * WARP, &[&buffers[..], &[Size(rows), Size(columns)]].concat())
    }
}
