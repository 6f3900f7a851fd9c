//! A dense layer.

use candle_core::{Module, Tensor};
use candle_nn::VarBuilder;

use super::{IfAbsent, NamedTensors};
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
    /// Creates `weight` at random and `bias` at zero, or reads them if they are there.
    pub fn new(inputs: usize, units: Units, tensors: VarBuilder) -> Result<Self> {
        Self::build(inputs, units, tensors, IfAbsent::Create)
    }

    /// Reads `weight` and `bias`, which must be there.
    pub fn load(inputs: usize, units: Units, tensors: VarBuilder) -> Result<Self> {
        Self::build(inputs, units, tensors, IfAbsent::Fail)
    }

    pub(super) fn build(
        inputs: usize,
        units: Units,
        tensors: VarBuilder,
        absent: IfAbsent,
    ) -> Result<Self> {
        units.ensure_valid()?;
        let weight = absent.weight(&tensors, units.columns(), inputs)?;
        Ok(Self { weight, bias: absent.bias(&tensors, units.columns(), "bias")?, units })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        vec![("weight".into(), self.weight.clone()), ("bias".into(), self.bias.clone())]
    }

    /// The units' means for each row. This is faster than [`Module::forward`], and passes no gradient.
    pub fn means(&self, rows: &Tensor) -> Result<Tensor> {
        let means = zeros((rows.dim(0)?, self.units.columns()), rows.device())?;
        self.write_means(&rows.contiguous()?, &means, None, EXACT)?;
        Ok(means)
    }

    /// A draw of the units' states for each row. It passes no gradient.
    pub fn sample(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        let [_, states] = self.means_and_sample(rows, key)?;
        Ok(states)
    }

    pub(crate) fn means_and_sample(&self, rows: &Tensor, key: Key) -> Result<[Tensor; 2]> {
        let means = zeros((rows.dim(0)?, self.units.columns()), rows.device())?;
        let states = zeros(means.shape(), means.device())?;
        self.write_means(&rows.contiguous()?, &means, Some((&states, key)), EXACT)?;
        Ok([means, states])
    }

    /// The units' inputs for rows of any leading shape. It passes gradients.
    pub fn inputs(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        as_matrix(rows, |rows| rows.matmul(&self.weight.t()?)?.broadcast_add(&self.bias))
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
        as_matrix(rows, |rows| self.units.mean(&self.inputs(rows)?))
    }
}

/// Applies a function of `[rows, columns]` along the last axis of any tensor.
fn as_matrix(
    rows: &Tensor,
    apply: impl FnOnce(&Tensor) -> candle_core::Result<Tensor>,
) -> candle_core::Result<Tensor> {
    let Some((&columns, leading)) = rows.dims().split_last().filter(|_| rows.rank() != 2) else {
        return apply(rows);
    };
    let outputs = apply(&rows.reshape((leading.iter().product::<usize>(), columns))?)?;
    outputs.reshape([leading, &[outputs.dim(1)?]].concat())
}
