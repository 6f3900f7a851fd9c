//! Sums and maxima along one side of a matrix.

use candle_core::{DType, Device, Tensor};

use crate::Result;
use crate::kernel::cuda::Argument::{In, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::{ColumnSums, Kernel, scratch};

pub struct Sum<'a> {
    pub values: &'a Tensor,
    pub along: usize,
}

impl Kernel for Sum<'_> {
    type Output = Tensor;

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<Tensor> {
        Ok(self.values.sum(self.along)?)
    }

    fn cpu(&self) -> Result<Tensor> {
        self.reference()
    }

    fn cuda(&self, gpu: &Gpu) -> Result<Tensor> {
        let values = &self.values.transpose(0, self.along)?;
        let out = scratch(values.dim(1)?, self.device())?;
        ColumnSums { out: &out, keep: 0.0, scale: 1.0, values }.cuda(gpu)?;
        Ok(out)
    }
}

pub struct MarkLargest<'a> {
    pub values: &'a Tensor,
}

impl Kernel for MarkLargest<'_> {
    type Output = Tensor;

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<Tensor> {
        let columns = Tensor::arange(0, self.values.dim(1)? as u32, self.device())?;
        Ok(self.values.argmax_keepdim(1)?.broadcast_eq(&columns)?.to_dtype(DType::F32)?)
    }

    fn cpu(&self) -> Result<Tensor> {
        self.reference()
    }

    fn cuda(&self, gpu: &Gpu) -> Result<Tensor> {
        let ((rows, columns), values) = (self.values.dims2()?, &super::contiguous(self.values)?);
        let out = scratch((rows, columns), self.device())?;
        let arguments = [Out(&out, rows * columns), In(values, rows * columns), Size(columns)];
        gpu.launch("mark_largest", rows, &arguments)?;
        Ok(out)
    }
}
