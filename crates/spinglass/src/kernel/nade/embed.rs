//! From rows with missing values to the inputs of a NADE.

use candle_core::{DType, Device, Tensor};

use super::{binned, columns_of, select, where_known};
use crate::Result;
use crate::kernel::cuda::Argument::{In, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::{Kernel, assign, host};
use crate::units::{Coding, Form};

pub struct Embed<'a> {
    /// Receives the features of each known unit, and zeros for the others.
    pub features: &'a Tensor,
    /// Receives 1 for each known unit, and 0 for the others.
    pub flags: &'a Tensor,
    pub rows: &'a Tensor,
    /// Taken off each discrete column.
    pub centre: &'a Tensor,
    pub coding: &'a Coding,
}

impl Kernel for Embed<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.rows.device()
    }

    fn reference(&self) -> Result<()> {
        let centred = where_known(self.rows, &self.rows.broadcast_sub(self.centre)?)?;
        let parts = self.coding.runs.iter().map(|run| match &run.form {
            Form::Discrete(_) => columns_of(&centred, &run.columns),
            Form::Binned(bins) => {
                let one_hot = binned::one_hot(bins, &columns_of(self.rows, &run.columns)?)?;
                Ok(one_hot.matmul(&bins.table(self.device())?)?)
            }
        });
        assign(self.features, &Tensor::cat(&parts.collect::<Result<Vec<_>>>()?, 1)?)?;
        let firsts = select(self.rows, &self.coding.firsts)?;
        assign(self.flags, &firsts.eq(&firsts)?.to_dtype(DType::F32)?)
    }

    fn cpu(&self) -> Result<()> {
        let (rows, centre) = (host::read::<f32>(self.rows)?, host::read::<f32>(self.centre)?);
        let (rows, centre, coding) = (&*rows, &*centre, self.coding);
        host::write_rows(self.features, None, |number, features, _| {
            let row = &rows[number * centre.len()..][..centre.len()];
            for run in &coding.runs {
                let (features, own) =
                    (&mut features[run.features.clone()], &row[run.columns.clone()]);
                match &run.form {
                    Form::Discrete(_) => {
                        let centred =
                            own.iter().zip(&centre[run.columns.clone()]).map(|(x, m)| x - m);
                        for (feature, x) in features.iter_mut().zip(centred) {
                            *feature = if x.is_nan() { 0.0 } else { x };
                        }
                    }
                    Form::Binned(_) if own[0].is_nan() => features.fill(0.0),
                    Form::Binned(bins) => {
                        let bin = bins.of(own[0]);
                        features
                            .iter_mut()
                            .zip(&bins.features)
                            .for_each(|(x, list)| *x = list[bin]);
                    }
                }
            }
        })?;
        host::write_rows(self.flags, None, |number, flags, _| {
            let row = &rows[number * centre.len()..];
            for (flag, &first) in flags.iter_mut().zip(&coding.firsts) {
                *flag = f32::from(!row[first as usize].is_nan());
            }
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (len, coding, table) = (self.rows.dim(0)?, self.coding, gpu.kept.coding(self.coding)?);
        let (units, columns, width) = (coding.count(), coding.owners.len(), coding.features());
        let arguments = [
            Out(self.features, len * width),
            Out(self.flags, len * units),
            In(self.rows, len * columns),
            In(self.centre, columns),
            table.entries(),
            Size(units),
            Size(table.team),
            Size(columns),
            table.numbers(),
            Size(width),
        ];
        gpu.launch("embed", len * units * table.team, &arguments)
    }
}
