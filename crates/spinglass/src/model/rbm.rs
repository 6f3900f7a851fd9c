//! The restricted Boltzmann machine.

use candle_core::{Device, Module, Tensor};
use candle_nn::VarBuilder;

use super::{IfAbsent, Layer, NamedTensors};
use crate::error::require;
use crate::kernel::zeros;
use crate::units::Units;
use crate::{Key, Result};

/// Two layers with weights only between them: E(v, h) = −bᵀv − cᵀh − hᵀWv − log base(v, h).
#[derive(Clone, Debug)]
pub struct Rbm {
    /// W, as `[hidden, visible]`.
    pub weight: Tensor,
    /// b.
    pub visible_bias: Tensor,
    /// c.
    pub hidden_bias: Tensor,
    /// The units that hold the data.
    pub visible: Units,
    /// The latent units.
    pub hidden: Units,
}

impl Rbm {
    /// Weights drawn from N(0, `std_dev`²), and zero biases.
    pub fn random(
        visible: Units,
        hidden: Units,
        std_dev: f64,
        key: Key,
        device: &Device,
    ) -> Result<Self> {
        let shape = (hidden.columns(), visible.columns());
        require!(shape.0 > 0 && shape.1 > 0, "every layer needs at least one unit");
        Ok(Self {
            weight: (key.normal(shape, device)? * std_dev)?,
            visible_bias: zeros(shape.1, device)?,
            hidden_bias: zeros(shape.0, device)?,
            visible,
            hidden,
        })
    }

    /// Creates `weight` at random and both biases at zero, or reads them if they are there.
    pub fn new(visible: Units, hidden: Units, tensors: VarBuilder) -> Result<Self> {
        Self::build(visible, hidden, tensors, IfAbsent::Create)
    }

    /// Reads `weight`, `visible_bias` and `hidden_bias`, which must be there.
    pub fn load(visible: Units, hidden: Units, tensors: VarBuilder) -> Result<Self> {
        Self::build(visible, hidden, tensors, IfAbsent::Fail)
    }

    pub(super) fn build(
        visible: Units,
        hidden: Units,
        tensors: VarBuilder,
        absent: IfAbsent,
    ) -> Result<Self> {
        visible.ensure_valid()?;
        hidden.ensure_valid()?;
        Ok(Self {
            weight: absent.weight(&tensors, hidden.columns(), visible.columns())?,
            visible_bias: absent.bias(&tensors, visible.columns(), "visible_bias")?,
            hidden_bias: absent.bias(&tensors, hidden.columns(), "hidden_bias")?,
            visible,
            hidden,
        })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        vec![
            ("weight".into(), self.weight.clone()),
            ("visible_bias".into(), self.visible_bias.clone()),
            ("hidden_bias".into(), self.hidden_bias.clone()),
        ]
    }

    /// The hidden units given the visible ones.
    pub fn upward(&self) -> Layer {
        Layer {
            weight: self.weight.clone(),
            bias: self.hidden_bias.clone(),
            units: self.hidden.clone(),
        }
    }

    /// The visible units given the hidden ones.
    pub fn downward(&self) -> Result<Layer> {
        Ok(Layer {
            weight: self.weight.t()?,
            bias: self.visible_bias.clone(),
            units: self.visible.clone(),
        })
    }

    /// The same energy, with the hidden and visible layers swapped.
    pub fn transposed(&self) -> Result<Self> {
        Ok(Self {
            weight: self.weight.t()?,
            visible_bias: self.hidden_bias.clone(),
            hidden_bias: self.visible_bias.clone(),
            visible: self.hidden.clone(),
            hidden: self.visible.clone(),
        })
    }

    /// For documents, the same energy with the hidden biases folded into the words' weights. They
    /// then scale with a document's length, as a replicated softmax's should.
    pub(crate) fn with_bias_in_weights(&self) -> Result<Self> {
        let Some(length) = self.visible.document_length() else { return Ok(self.clone()) };
        let shares = (self.hidden_bias.unsqueeze(1)? / length as f64)?;
        let weight = self.weight.broadcast_add(&shares)?;
        Ok(Self { weight, hidden_bias: self.hidden_bias.zeros_like()?, ..self.clone() })
    }

    /// The visible means under each row's hidden means. It passes no gradient.
    pub fn reconstruct(&self, rows: &Tensor) -> Result<Tensor> {
        self.downward()?.means(&self.upward().means(rows)?)
    }

    /// F(v) for each row, where log P(v) = −F(v) − log Z. It passes gradients.
    pub fn free_energy(&self, rows: &Tensor) -> Result<Tensor> {
        require!(rows.rank() == 2, "expected [rows, columns], and got {:?}", rows.dims());
        let own = (rows.broadcast_mul(&self.visible_bias)?.sum(1)?
            + self.visible.log_bases(rows)?.sum(1)?)?;
        Ok((own + self.hidden.cumulant(&self.upward().inputs(rows)?)?)?.neg()?)
    }
}

/// The hidden units' means.
impl Module for Rbm {
    fn forward(&self, rows: &Tensor) -> candle_core::Result<Tensor> {
        self.upward().forward(rows)
    }
}
