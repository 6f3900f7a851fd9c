//! From a model's mean for a blank to what is written there.

use anyhow::Result;
use candle_core::Tensor;

use super::{Schema, Variable};

impl Schema {
    /// Each bit or spin as its likelier state. Levels and measurements stay means, and a category
    /// is chosen when it is written.
    pub fn likeliest(&self, means: &Tensor) -> Result<Tensor> {
        self.map_columns(means, |variable, mean| match variable {
            Variable::Bit | Variable::Binarized { .. } => f32::from(mean > 0.5),
            Variable::Spin => 1f32.copysign(mean),
            _ => mean,
        })
    }

    /// Each spin as its chance of +1. The means of bits and categories are chances already.
    pub fn probabilities(&self, means: &Tensor) -> Result<Tensor> {
        self.map_columns(
            means,
            |variable, mean| if *variable == Variable::Spin { (1.0 + mean) / 2.0 } else { mean },
        )
    }

    fn map_columns(&self, rows: &Tensor, change: fn(&Variable, f32) -> f32) -> Result<Tensor> {
        let columns =
            self.variables().flat_map(|variable| std::iter::repeat_n(variable, variable.width()));
        let cells = columns.cycle().zip(rows.flatten_all()?.to_vec1()?);
        Ok(Tensor::from_iter(
            cells.map(|(variable, value)| change(variable, value)),
            rows.device(),
        )?
        .reshape(rows.shape())?)
    }
}
