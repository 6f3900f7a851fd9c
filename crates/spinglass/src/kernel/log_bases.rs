//! The part of a state's log-probability that no input changes.

use candle_core::{Device, Tensor};

use super::cuda::Argument::{In, Out, Size};
use super::cuda::Gpu;
use super::{Kernel, scratch};
use crate::Result;
use crate::units::Units;

/// log base(s) for each value.
pub struct LogBases<'a> {
    pub states: &'a Tensor,
    pub units: &'a Units,
}

impl Kernel for LogBases<'_> {
    type Output = Tensor;

    fn device(&self) -> &Device {
        self.states.device()
    }

    fn reference(&self) -> Result<Tensor> {
        Ok(self.units.log_bases(self.states)?)
    }

    fn cpu(&self) -> Result<Tensor> {
        self.reference()
    }

    fn cuda(&self, gpu: &Gpu) -> Result<Tensor> {
        let (rows, columns) = (self.states.dim(0)?, self.units.columns());
        let (out, table) = (scratch((rows, columns), self.device())?, gpu.kept.table(self.units)?);
        let (cells, units) = (rows * columns, Size(table.units));
        let arguments =
            [Out(&out, cells), In(self.states, cells), table.entries(), units, Size(columns)];
        gpu.launch("log_bases", table.threads(rows), &arguments)?;
        Ok(out)
    }
}
