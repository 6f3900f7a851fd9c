//! Layers in a chain.

use candle_core::{Module, Tensor};
use candle_nn::VarBuilder;

use super::{IfAbsent, Layer, NamedTensors, prefixed};
use crate::Result;
use crate::units::{Kind, Units};

/// A feed-forward net, in which each layer's means feed the next.
#[derive(Clone, Debug)]
pub struct Network {
    /// In the order of use.
    pub layers: Vec<Layer>,
}

impl Network {
    /// Creates or reads `N.weight` and `N.bias`, for logistic layers of the `hidden` sizes and then `output`.
    pub fn new(
        inputs: usize,
        hidden: &[usize],
        output: Units,
        tensors: VarBuilder,
    ) -> Result<Self> {
        Self::build(inputs, hidden, output, tensors, IfAbsent::Create)
    }

    /// Reads the same tensors, which must be there.
    pub fn load(
        inputs: usize,
        hidden: &[usize],
        output: Units,
        tensors: VarBuilder,
    ) -> Result<Self> {
        Self::build(inputs, hidden, output, tensors, IfAbsent::Fail)
    }

    pub(super) fn build(
        inputs: usize,
        hidden: &[usize],
        output: Units,
        tensors: VarBuilder,
        absent: IfAbsent,
    ) -> Result<Self> {
        let units = hidden.iter().map(|&size| Units::new(Kind::Bernoulli, size)).chain([output]);
        let widths = std::iter::once(&inputs).chain(hidden);
        let layers = widths.zip(units).enumerate();
        let layers =
            layers.map(|(n, (&width, units))| Layer::build(width, units, tensors.pp(n), absent));
        Ok(Self { layers: layers.collect::<Result<_>>()? })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        let layers = self.layers.iter().enumerate();
        layers.flat_map(|(n, layer)| prefixed(&n.to_string(), layer.tensors())).collect()
    }

    /// The last layer's means. This is faster than [`Module::forward`], and passes no gradient.
    pub fn means(&self, rows: &Tensor) -> Result<Tensor> {
        self.layers.iter().try_fold(rows.clone(), |rows, layer| layer.means(&rows))
    }
}

impl Module for Network {
    fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        self.layers.iter().try_fold(rows.clone(), |rows, layer| layer.forward(&rows))
    }
}
