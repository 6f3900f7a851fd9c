//! Takes a centre off each row.

use candle_core::{Device, Tensor};

use super::cuda::Argument::{In, Out, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::Result;

/// `out` = `values` − `centre`.
pub struct Centre<'a> {
    pub out: &'a Tensor,
    pub values: &'a Tensor,
    pub centre: &'a Tensor,
}

impl Kernel for Centre<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        assign(self.out, &self.values.broadcast_sub(self.centre)?)
    }

    fn cpu(&self) -> Result<()> {
        let (values, centre) = (host::read::<f32>(self.values)?, host::read::<f32>(self.centre)?);
        let (values, centre) = (&*values, &*centre);
        host::write_rows(self.out, None, |row, out, _| {
            let values = &values[row * out.len()..][..out.len()];
            for ((out, value), centre) in out.iter_mut().zip(values).zip(centre) {
                *out = value - centre;
            }
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let &Self { out, values, centre } = self;
        let (cells, columns) = (out.elem_count(), out.dim(1)?);
        let arguments = [Out(out, cells), In(values, cells), In(centre, columns), Size(columns)];
        gpu.launch("centre", cells, &arguments)
    }
}
