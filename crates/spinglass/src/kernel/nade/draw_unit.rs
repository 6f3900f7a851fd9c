//! From the distribution of one of a NADE's units to a state of it.

use candle_core::{DType, Device, Tensor};

use super::columns_of;
use crate::Result;
use crate::kernel::cuda::Argument::{Float, In, InF64, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::{Kernel, assign, host};
use crate::units::{Coding, Form, Run};

/// Draws a unit in each row that lacks it. A bin is written as its lowest score.
pub struct DrawUnit<'a> {
    /// Receives the draws in place of NaN.
    pub rows: &'a Tensor,
    /// Receives the unit's new cells, and NaN in the rows that already had it.
    pub drawn: &'a Tensor,
    /// Those of this unit alone.
    pub conditionals: &'a Tensor,
    /// One f64 between 0 and 1 for each row.
    pub uniforms: &'a Tensor,
    /// The unit's place in a row.
    pub run: &'a Run,
    /// Of the unit alone.
    pub coding: &'a Coding,
    /// The power to which its probabilities are raised.
    pub beta: f32,
}

impl Kernel for DrawUnit<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.rows.device()
    }

    fn reference(&self) -> Result<()> {
        let (means, device) = (self.conditionals, self.device());
        let shares = match self.run.binary_states() {
            Some([off, on]) => {
                Tensor::cat(&[(f64::from(on) - means)?, (means - f64::from(off))?], 1)?
            }
            None => means.clone(),
        };
        let shares = shares.broadcast_div(&shares.max_keepdim(1)?)?.to_dtype(DType::F64)?;
        let (totals, count) = (shares.powf(self.beta.into())?.cumsum(1)?, shares.dim(1)?);
        let chosen = (totals.narrow(1, count - 1, 1)? * self.uniforms.unsqueeze(1)?)?;
        let states = totals.broadcast_le(&chosen)?.to_dtype(DType::U32)?.sum(1)?;

        let mut cells = vec![0.0; count * self.run.columns.len()];
        for (state, cells) in cells.chunks_mut(self.run.columns.len()).enumerate() {
            self.write_state(state, cells);
        }
        let cells = Tensor::from_vec(cells, (count, ()), device)?.index_select(&states, 0)?;
        let given = columns_of(self.rows, &self.run.columns)?;
        let is_known = given.eq(&given)?;
        assign(self.drawn, &is_known.where_cond(&(&given * f64::NAN)?, &cells)?)?;
        Ok(self.rows.slice_set(&is_known.where_cond(&given, &cells)?, 1, self.run.columns.start)?)
    }

    fn cpu(&self) -> Result<()> {
        let conditionals = host::read::<f32>(self.conditionals)?;
        let uniforms = host::read::<f64>(self.uniforms)?;
        let (conditionals, uniforms, count) = (&*conditionals, &*uniforms, self.coding.states());
        host::write_rows(self.drawn, Some(self.rows), |number, drawn, row| {
            let cells = &mut row.expect("there are two tensors")[self.run.columns.clone()];
            if !cells[0].is_nan() {
                return drawn.fill(f32::NAN);
            }
            let shares = self.run.probabilities(&conditionals[number * count..][..count]);
            self.write_state(self.choose(&shares, uniforms[number]), cells);
            drawn.copy_from_slice(cells);
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let ((len, columns), table) = (self.rows.dims2()?, gpu.kept.coding(self.coding)?);
        let arguments = [
            Out(self.rows, len * columns),
            Out(self.drawn, len * self.run.columns.len()),
            In(self.conditionals, len * self.coding.states()),
            InF64(self.uniforms, len),
            table.entries(),
            table.numbers(),
            Size(self.run.columns.start),
            Size(columns),
            Float(self.beta),
        ];
        gpu.launch("draw_unit", len, &arguments)
    }
}

impl DrawUnit<'_> {
    fn choose(&self, shares: &[f32], uniform: f64) -> usize {
        let largest = shares.iter().copied().fold(0.0, f32::max);
        let temper =
            |share: f64| if self.beta == 1.0 { share } else { share.powf(self.beta.into()) };
        let totals = Vec::from_iter(shares.iter().scan(0.0, |total, share| {
            *total += temper((share / largest).into());
            Some(*total)
        }));
        let last = totals.len() - 1;
        totals[..last].partition_point(|&total| total <= uniform * totals[last])
    }

    fn write_state(&self, state: usize, cells: &mut [f32]) {
        match &self.run.form {
            Form::Binned(_) if state == 0 => cells[0] = f32::MIN,
            Form::Binned(bins) => cells[0] = bins.inner_edges()[state - 1],
            Form::Discrete(units) => {
                units.spans().for_each(|unit| _ = unit.kind.write_state(state, cells))
            }
        }
    }
}
