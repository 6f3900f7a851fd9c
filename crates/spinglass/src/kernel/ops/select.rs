//! Rows by their numbers.

use candle_core::{DType, Device, Tensor};

use crate::Result;
use crate::error::require;
use crate::kernel::cuda::Argument::{In, InU32, Null, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::{Kernel, host, scratch};

pub struct SelectRows<'a> {
    /// Contiguous.
    pub source: &'a Tensor,
    pub numbers: &'a Tensor,
}

impl Kernel for SelectRows<'_> {
    type Output = Tensor;

    fn device(&self) -> &Device {
        self.source.device()
    }

    fn reference(&self) -> Result<Tensor> {
        Ok(self.source.index_select(self.numbers, 0)?)
    }

    fn cpu(&self) -> Result<Tensor> {
        // candle copies each row by a call, which is slow for rows of one value.
        if self.source.rank() > 1 || self.source.dtype() != DType::F32 {
            return self.reference();
        }
        let (source, numbers) = (host::read::<f32>(self.source)?, host::read::<u32>(self.numbers)?);
        let (source, len) = (&*source, numbers.len());
        let largest = numbers.iter().copied().max().unwrap_or(0);
        require!((largest as usize) < source.len(), "there is no row {largest}");
        let values = numbers.iter().map(|&number| source[number as usize]).collect();
        Ok(Tensor::from_vec(values, len, self.device())?)
    }

    fn cuda(&self, gpu: &Gpu) -> Result<Tensor> {
        let (stored, row) = (self.source.dim(0)?, &self.source.dims()[1..]);
        let (len, columns) = (self.numbers.elem_count(), row.iter().product());
        let out = scratch([&[len], row].concat(), self.device())?;
        let arguments = [
            Out(&out, len * columns),
            In(self.source, stored * columns),
            Size(stored),
            Size(columns),
            InU32(self.numbers, len),
            Null,
            Null,
        ];
        gpu.launch("gather_f32", len * columns, &arguments)?;
        Ok(out)
    }
}
