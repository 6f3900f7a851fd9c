//! Rows that no schema has looked at.

use candle_core::{Device, Tensor};
use spinglass::rows::{Batch, Rows};
use spinglass::units::{Kind, Units};

use super::Dataset;

/// Each input's own value, as the mean of a Bernoulli unit on the CPU.
pub struct Verbatim {
    dataset: Dataset,
    units: Units,
}

impl Verbatim {
    pub fn new(dataset: Dataset) -> Self {
        Self { units: Units::new(Kind::Bernoulli, dataset.columns()), dataset }
    }
}

impl Rows for Verbatim {
    fn len(&self) -> usize {
        self.dataset.rows()
    }

    fn units(&self) -> &Units {
        &self.units
    }

    fn device(&self) -> &Device {
        &Device::Cpu
    }

    fn fill(&self, batch: &Batch) -> spinglass::Result<()> {
        let mut values = Vec::with_capacity(batch.values.elem_count());
        self.dataset.read(batch.numbers.iter().map(|&row| row as usize), |_, inputs| {
            values.extend(inputs.iter().map(|&value| value as f32));
        });
        let values = Tensor::from_vec(values, batch.values.shape(), &Device::Cpu)?;
        Ok(batch.values.slice_set(&values, 0, 0)?)
    }
}
