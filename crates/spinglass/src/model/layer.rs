//! A dense layer.

use candle_core::{Module, Tensor};
use candle_nn::VarBuilder;

use super::NamedTensors;
use crate::kernel::{
    Activate, Fused, Kernel, Precision, Product, Rounding, contiguous_copy, zeros,
};
use crate::units::Units;
use crate::{Key, Result};

const EXACT: (Precision, Rounding) = (Precision::F32, Rounding::Fine);

/// Units whose input is `weight` · x + `bias`.
#[derive(Clone, Debug)]
pub struct Layer {
    /// `[out, in]`.
    pub weight: Tensor,
    /// `[out]`.
    pub bias: Tensor,
    /// The units that it feeds.
    pub units: Units,
}

impl Layer {
    /// Reads `weight` and `bias`.
    pub fn load(inputs: usize, units: Units, tensors: VarBuilder) -> Result<Self> {
        let weight = tensors.get((units.columns(), inputs), "weight")?;
        Ok(Self { weight, bias: tensors.get(units.columns(), "bias")?, units })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        vec![("weight".into(), self.weight.clone()), ("bias".into(), self.bias.clone())]
    }

    /// The units' means for each row.
    pub fn means(&self, rows: &Tensor) -> Result<Tensor> {
        let means = zeros((rows.dim(0)?, self.units.columns()), rows.device())?;
        self.write_means(&rows.contiguous()?, &means, None, EXACT)?;
        Ok(means)
    }

    /// A draw of the units' states for each row.
    pub fn sample(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        let means = zeros((rows.dim(0)?, self.units.columns()), rows.device())?;
        let states = zeros(means.shape(), means.device())?;
        self.write_means(&rows.contiguous()?, &means, Some((&states, key)), EXACT)?;
        Ok(states)
    }

    /// The units' inputs for each row, in stock operations that pass gradients.
    pub fn inputs(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        rows.matmul(&self.weight.t()?)?.broadcast_add(&self.bias)
    }

    pub(crate) fn write_means(
        &self,
        rows: &Tensor,
        means: &Tensor,
        draw: Option<(&Tensor, Key)>,
        (precision, rounding): (Precision, Rounding),
    ) -> Result<()> {
        let right = &self.weight.t()?;
        let product = Product { rounding, ..Product::new(means, rows, right, precision) };
        let then =
            Activate { values: means, bias: &self.bias, units: &self.units, draw, centre: None };
        Fused { product, then }.run()
    }

    /// A copy with contiguous storage of its own.
    pub(crate) fn copy(&self) -> Result<Self> {
        let (weight, bias) = (contiguous_copy(&self.weight)?, self.bias.force_contiguous()?);
        Ok(Self { weight, bias, units: self.units.clone() })
    }
}

impl Module for Layer {
    fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        self.units.mean(&self.inputs(rows)?)
    }
}
