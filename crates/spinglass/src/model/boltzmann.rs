//! The general Boltzmann machine, in which any units may be coupled.

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;

use super::{NamedTensors, stored};
use crate::error::require;
use crate::kernel::{multiply, ops, zeros};
use crate::units::{Kind, Units};
use crate::{Key, Result};

/// E(y) = −bᵀy − ½ yᵀWy − ⅙ Σ uᵢⱼₖ yᵢyⱼyₖ, where y is the visible units and then the hidden.
///
/// W and u are symmetric, and zero wherever two of their indices lie in one unit.
#[derive(Clone, Debug)]
pub struct Boltzmann {
    /// W.
    pub weight: Tensor,
    /// b.
    pub bias: Tensor,
    /// u, in a third-order machine.
    pub triple: Option<Tensor>,
    /// Bits, spins or categories.
    pub visible: Units,
    /// Spins if all the visible units are, and otherwise bits. There may be none.
    pub hidden: Units,
}

impl Boltzmann {
    /// Weights drawn from N(0, `std_dev`²), and all else zero.
    pub fn random(
        visible: Units,
        hidden: usize,
        third_order: bool,
        std_dev: f64,
        key: Key,
        device: &Device,
    ) -> Result<Self> {
        let hidden = Self::hidden_units(&visible, hidden)?;
        let units = visible.beside(&hidden);
        let n = units.columns();
        // Zeros that are never written take no memory.
        let mut weight = zeros((n, n), device)?;
        if std_dev != 0.0 {
            let half = (key.normal((n, n), device)? * (std_dev / 2f64.sqrt()))?;
            weight = ((&half + half.t()?)? * units.coupling_mask(device)?)?;
        }
        let triple = third_order.then(|| zeros((n, n, n), device)).transpose()?;
        Ok(Self { weight, bias: zeros(n, device)?, triple, visible, hidden })
    }

    /// Its units and shapes, without keeping the weights in memory.
    pub(crate) fn outline(&self) -> Result<Self> {
        let weight = zeros(1, self.weight.device())?.broadcast_as(self.weight.shape())?;
        Ok(Self { weight, ..self.clone() })
    }

    /// Reads `weight`, `bias` and any `triple`.
    pub fn load(visible: Units, hidden: usize, tensors: VarBuilder) -> Result<Self> {
        let hidden = Self::hidden_units(&visible, hidden)?;
        let n = visible.columns() + hidden.columns();
        let triple = tensors
            .contains_tensor("triple")
            .then(|| tensors.get((n, n, n), "triple"))
            .transpose()?;
        Ok(Self {
            weight: stored(&tensors, (n, n), "weight")?,
            bias: stored(&tensors, n, "bias")?,
            triple,
            visible,
            hidden,
        })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        let named = [
            ("weight", Some(&self.weight)),
            ("bias", Some(&self.bias)),
            ("triple", self.triple.as_ref()),
        ];
        named
            .into_iter()
            .filter_map(|(name, tensor)| Some((name.into(), tensor?.clone())))
            .collect()
    }

    /// The visible units, and then the hidden.
    pub fn units(&self) -> Units {
        self.visible.beside(&self.hidden)
    }

    /// E(y) for each row of states.
    pub fn energy(&self, states: &Tensor) -> Result<Tensor> {
        let states = &ops::contiguous(states)?;
        let pairs = ops::affine(&multiply(states, &self.weight)?, 0.5, 0.0)?;
        let mut shares = ops::add(&pairs, &self.bias)?;
        if let Some(triple) = &self.triple {
            let triples = multiply(&pair_products(states)?, &triple.flatten_to(1)?)?;
            shares = ops::add(&shares, &ops::affine(&triples, 1.0 / 6.0, 0.0)?)?;
        }
        ops::neg(&ops::sum(&ops::mul(&shares, states)?, 1)?)
    }

    /// Each column's input, given all the other units.
    pub fn inputs(&self, states: &Tensor) -> Result<Tensor> {
        let inputs = multiply(states, &self.weight)?.broadcast_add(&self.bias)?;
        let Some(triple) = &self.triple else { return Ok(inputs) };
        Ok((inputs + (multiply(&pair_products(states)?, &triple.flatten_to(1)?)? * 0.5)?)?)
    }

    fn hidden_units(visible: &Units, count: usize) -> Result<Units> {
        require!(
            visible.all(Kind::is_discrete),
            "a general Boltzmann machine takes bits, spins and categories"
        );
        let all_spins = visible.all(Kind::is_signed);
        Ok(Units::new(if all_spins { Kind::Spin } else { Kind::Bernoulli }, count))
    }
}

/// yᵢyⱼ for every i and j, in a row for each row.
pub(crate) fn pair_products(states: &Tensor) -> Result<Tensor> {
    Ok(ops::mul(&states.unsqueeze(2)?, &states.unsqueeze(1)?)?.flatten_from(1)?)
}
