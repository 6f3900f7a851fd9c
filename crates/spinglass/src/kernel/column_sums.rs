//! Sums over a batch: the gradient of a bias.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};
use rayon::prelude::*;

use super::cuda::Argument::{Float, Out, Size, Strided};
use super::cuda::{Gpu, WARP};
use super::product::{PANEL, prefetch};
use super::{Kernel, blend, host};
use crate::Result;

/// Columns whose sums are kept in registers while the rows go by.
const BAND: usize = 64;
/// The processor does not foresee so long a stride, so rows are fetched this far ahead.
const PREFETCH_ROWS: usize = 16;

/// `out` = `keep` × `out` + `scale` × the sum of the rows of `values`.
pub struct ColumnSums<'a> {
    pub out: &'a Tensor,
    pub keep: f32,
    pub scale: f32,
    pub values: &'a Tensor,
}

impl Kernel for ColumnSums<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        blend(self.out, self.keep, (self.values.sum(0)? * f64::from(self.scale))?)
    }

    fn cpu(&self) -> Result<()> {
        let (rows, columns) = self.values.dims2()?;
        let values = host::read::<f32>(self.values)?;
        let (values, keep, scale) = (&*values, self.keep, self.scale);
        host::write(self.out, |out| {
            let bands = out.par_chunks_mut(BAND).enumerate();
            bands.with_min_len(host::PIECE.div_ceil(BAND * rows.max(1))).for_each(|(band, out)| {
                let mut sums = [0.0; BAND];
                dispatch!(Level::new(), _ => {
                    for row in values.chunks(columns).map(|row| &row[band * BAND..]) {
                        for line in 0..=BAND / PANEL {
                            prefetch(row, PREFETCH_ROWS * columns + line * PANEL);
                        }
                        match row.first_chunk::<BAND>() {
                            Some(whole) => sums.iter_mut().zip(whole).for_each(|(sum, x)| *sum += x),
                            None => sums.iter_mut().zip(row).for_each(|(sum, x)| *sum += x),
                        }
                    }
                });
                for (out, sum) in out.iter_mut().zip(sums) {
                    *out = scale * sum + if keep == 0.0 { 0.0 } else { keep * *out };
                }
            });
            Ok(())
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (&Self { out, keep, scale, values }, (rows, columns)) = (self, self.values.dims2()?);
        let terms = [Out(out, columns), Float(keep), Float(scale), Strided(values)];
        let sizes = [rows, values.stride()[0], values.stride()[1]].map(Size);
        gpu.launch("column_sums", columns * WARP, &[&terms[..], &sizes].concat())
    }
}
