//! Rows by their numbers.

use candle_core::{Device, Tensor};

use crate::Result;
use crate::kernel::cuda::Argument::{In, InU32, Null, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::{Kernel, scratch};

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
        self.reference()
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
