//! RBMs on top of one another.

use candle_core::{Module, Tensor};
use candle_nn::{VarBuilder, VarMap};

use super::{
    Autoencoder, Classifier, IfAbsent, Layer, NamedTensors, Network, Rbm, Regressor, copy_into,
    prefixed, uniform_means,
};
use crate::error::require;
use crate::kernel::zeros;
use crate::units::{Kind, Units};
use crate::{Error, Result};

/// Each RBM models the hidden units of the one below.
#[derive(Clone, Debug)]
pub struct Stack {
    /// From the data upward.
    pub layers: Vec<Rbm>,
}

impl Stack {
    /// Creates or reads `layers.N.*`, for RBMs with these hidden units from the data upward.
    pub fn new(visible: &Units, hidden: &[Units], tensors: VarBuilder) -> Result<Self> {
        Self::build(visible, hidden, tensors, IfAbsent::Create)
    }

    /// Reads the same tensors, which must be there.
    pub fn load(visible: &Units, hidden: &[Units], tensors: VarBuilder) -> Result<Self> {
        Self::build(visible, hidden, tensors, IfAbsent::Fail)
    }

    fn build(
        visible: &Units,
        hidden: &[Units],
        tensors: VarBuilder,
        absent: IfAbsent,
    ) -> Result<Self> {
        let below = std::iter::once(visible).chain(hidden);
        let layers = below.zip(hidden).enumerate().map(|(n, (visible, hidden))| {
            Rbm::build(visible.clone(), hidden.clone(), tensors.pp("layers").pp(n), absent)
        });
        Ok(Self { layers: layers.collect::<Result<_>>()? })
    }

    /// The parameters, named as [`new`](Self::new) reads them.
    pub fn tensors(&self) -> NamedTensors {
        let layers = self.layers.iter().enumerate();
        layers.flat_map(|(n, rbm)| prefixed(&format!("layers.{n}"), rbm.tensors())).collect()
    }

    /// A copy whose parameters are variables under `prefix`, which candle's optimisers can train.
    pub fn copy_into(&self, variables: &VarMap, prefix: &str) -> Result<Self> {
        let Some(first) = self.layers.first() else { return Ok(self.clone()) };
        copy_into(variables, prefixed(prefix, self.tensors()))?;
        let tensors =
            VarBuilder::from_varmap(variables, first.weight.dtype(), first.weight.device());
        let hidden = Vec::from_iter(self.layers.iter().map(|rbm| rbm.hidden.clone()));
        Self::load(
            &first.visible,
            &hidden,
            if prefix.is_empty() { tensors } else { tensors.pp(prefix) },
        )
    }

    /// The lowest `depth` RBMs.
    #[must_use]
    pub fn lowest(&self, depth: usize) -> Self {
        Self { layers: self.layers.iter().take(depth).cloned().collect() }
    }

    /// The pass from the data to the top layer's means.
    pub fn upward(&self) -> Network {
        Network { layers: self.layers.iter().map(Rbm::upward).collect() }
    }

    /// The pass from the top layer back to the data's means.
    pub fn downward(&self) -> Result<Network> {
        Ok(Network { layers: self.layers.iter().rev().map(Rbm::downward).collect::<Result<_>>()? })
    }

    /// The pass up, under a softmax that finds all the classes equally likely.
    pub fn with_head(&self, classes: usize) -> Result<Classifier> {
        let (means, top) = (self.uniform_means()?, &self.layers[self.layers.len() - 1]);
        require!(
            top.hidden.any(Kind::is_logistic),
            "a classifier's layers are logistic; pretrain with `linear_code: false`"
        );
        let head = Layer {
            weight: zeros((classes, top.hidden.columns()), top.weight.device())?,
            bias: zeros(classes, top.weight.device())?,
            units: Units::new(Kind::Categorical(classes), 1),
        };
        Ok(Classifier { encoder: self.upward(), head, means })
    }

    /// The pass up, under a linear unit that predicts `mean` for every row.
    pub fn with_linear_head(&self, mean: f64) -> Result<Regressor> {
        Regressor::from(self.with_head(1)?).rescaled(1.0, mean)
    }

    /// The passes up and down as an autoencoder, whose halves are copies that share nothing.
    pub fn unroll(&self) -> Result<Autoencoder> {
        require!(
            self.layers.last().is_none_or(|top| top.hidden.any(Kind::is_linear)),
            "an autoencoder's code is linear; pretrain with `linear_code: true`"
        );
        let copy = |pass: Network| -> Result<Network> {
            Ok(Network { layers: pass.layers.iter().map(Layer::copy).collect::<Result<_>>()? })
        };
        Ok(Autoencoder {
            encoder: copy(self.upward())?,
            decoder: copy(self.downward()?)?,
            means: self.uniform_means()?,
            filling_passes: Autoencoder::FILLING_PASSES,
        })
    }

    fn uniform_means(&self) -> Result<Tensor> {
        let first =
            self.layers.first().ok_or_else(|| Error::Invalid("the stack is empty".into()))?;
        uniform_means(&first.visible, first.weight.device())
    }
}

/// The top layer's means.
impl Module for Stack {
    fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        self.upward().forward(rows)
    }
}
