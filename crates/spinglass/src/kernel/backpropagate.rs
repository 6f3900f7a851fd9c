//! Carries a gradient back through logistic units.

use candle_core::{Device, Tensor};
use fearless_simd::{Level, dispatch};

use super::cuda::Argument::{In, Out, Size};
use super::cuda::Gpu;
use super::pointwise::flush;
use super::{Kernel, assign, host};
use crate::Result;

/// Multiplies `deltas` by p(1 − p), where p = `outputs` + `centre`.
pub struct Backpropagate<'a> {
    pub deltas: &'a Tensor,
    pub outputs: &'a Tensor,
    pub centre: &'a Tensor,
}

impl Kernel for Backpropagate<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.deltas.device()
    }

    fn reference(&self) -> Result<()> {
        let means = self.outputs.broadcast_add(self.centre)?;
        assign(self.deltas, &((self.deltas * &means)? * (1.0 - &means)?)?)
    }

    fn cpu(&self) -> Result<()> {
        let (outputs, centre) = (host::read::<f32>(self.outputs)?, host::read::<f32>(self.centre)?);
        let (outputs, centre) = (&*outputs, &*centre);
        host::write_rows(self.deltas, None, |row, deltas, _| {
            let outputs = &outputs[row * deltas.len()..][..deltas.len()];
            dispatch!(Level::new(), _ => {
                for ((delta, output), centre) in deltas.iter_mut().zip(outputs).zip(centre) {
                    let mean = output + centre;
                    *delta = flush(*delta * mean * (1.0 - mean));
                }
            });
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let &Self { deltas, outputs, centre } = self;
        let (cells, columns) = (deltas.elem_count(), deltas.dim(1)?);
        let arguments =
            [Out(deltas, cells), In(outputs, cells), In(centre, columns), Size(columns)];
        gpu.launch("backpropagate", cells, &arguments)
    }
}
