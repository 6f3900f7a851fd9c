//! From stored rows to a batch.

use candle_core::{DType, Device, Tensor, WithDType};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{In, InU8, InU32, Out, Size};
use super::cuda::Gpu;
use super::{Kernel, assign, host};
use crate::Result;
use crate::error::require;

/// Row i of `out` = (row `numbers[i]` of `source` − `offset`) / `scale`.
pub struct Gather<'a> {
    pub out: &'a Tensor,
    /// u8 or f32.
    pub source: &'a Tensor,
    /// u32.
    pub numbers: &'a Tensor,
    pub offset: &'a Tensor,
    pub scale: &'a Tensor,
}

impl Kernel for Gather<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        let rows = self.source.index_select(self.numbers, 0)?.to_dtype(DType::F32)?;
        assign(self.out, &rows.broadcast_sub(self.offset)?.broadcast_div(self.scale)?)
    }

    fn cpu(&self) -> Result<()> {
        match self.source.dtype() {
            DType::U8 => self.cpu_from::<u8>(),
            _ => self.cpu_from::<f32>(),
        }
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (rows, (stored, columns)) = (self.out.dim(0)?, self.source.dims2()?);
        let (kernel, source) = match self.source.dtype() {
            DType::U8 => ("gather_u8", InU8(self.source, stored * columns)),
            _ => ("gather_f32", In(self.source, stored * columns)),
        };
        let arguments = [
            Out(self.out, rows * columns),
            source,
            Size(stored),
            Size(columns),
            InU32(self.numbers, rows),
            In(self.offset, columns),
            In(self.scale, columns),
        ];
        gpu.launch(kernel, rows * columns, &arguments)
    }
}

impl Gather<'_> {
    fn cpu_from<T: WithDType + Into<f32>>(&self) -> Result<()> {
        let (source, numbers) = (host::read::<T>(self.source)?, host::read::<u32>(self.numbers)?);
        let (offset, scale) = (host::read::<f32>(self.offset)?, host::read::<f32>(self.scale)?);
        let (source, numbers, offset, scale) = (&*source, &*numbers, &*offset, &*scale);
        let rows = self.source.dim(0)?;
        require!(numbers.iter().all(|&n| (n as usize) < rows), "a row number is past {rows} rows");
        host::write_rows(self.out, None, |row, out, _| {
            let stored = &source[numbers[row] as usize * out.len()..][..out.len()];
            dispatch!(Level::new(), _ => {
                for ((out, &x), (offset, scale)) in out.iter_mut().zip(stored).zip(offset.iter().zip(scale)) {
                    *out = (x.into() - offset) / scale;
                }
            });
        })
    }
}
