//! A NADE's coding, as `Coded` in nade.cu reads it.

use candle_core::{Device, Tensor};

use super::unit_table::team_for;
use super::{Argument, narrow};
use crate::Result;
use crate::kernel::units::cuda_number;
use crate::units::{Coding, Form, Run};

#[derive(Clone)]
pub struct CodingTable {
    entries: Tensor,
    numbers: Tensor,
    /// The threads that share a unit.
    pub team: usize,
}

impl CodingTable {
    pub(super) fn new(coding: &Coding, device: &Device) -> Result<Self> {
        // A device has no empty buffers.
        let (mut entries, mut numbers) = (Vec::new(), vec![0f32]);
        for (run, unit) in coding.each().into_iter().zip(coding.units().each()) {
            let (Run { form, columns, features, outputs, states }, start) = (run, numbers.len());
            let mut count = 0;
            if let Form::Binned(bins) = form {
                count = bins.count();
                numbers.extend(bins.base().iter().chain(&bins.edges()[1..]));
                numbers.extend(bins.features.iter().flat_map(|feature| &feature[..count]));
            }
            let places =
                [columns.start, features.len(), features.start, outputs.start, states.start];
            entries.push(cuda_number(unit.kind));
            for field in places.into_iter().chain([count, start]) {
                entries.push(narrow(field)?);
            }
        }
        let team = team_for(coding.count(), coding.states());
        Ok(Self {
            entries: Tensor::new(entries, device)?,
            numbers: Tensor::new(numbers, device)?,
            team,
        })
    }

    pub fn entries(&self) -> Argument<'_> {
        Argument::InU32(&self.entries, self.entries.elem_count())
    }

    pub fn numbers(&self) -> Argument<'_> {
        Argument::In(&self.numbers, self.numbers.elem_count())
    }
}
