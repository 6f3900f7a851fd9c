//! Layered sigmoid belief nets, on the fast kernels.

use candle_core::{Device, Tensor};
use candle_nn::VarBuilder;

use super::{Layer, NamedTensors, prefixed, stored};
use crate::error::require;
use crate::graph::BeliefNet;
use crate::kernel::{ops, zeros};
use crate::units::{Kind, Units};
use crate::{Key, Result};

/// Layers of hidden bits, each drawn from the one above, and at the bottom visible bits or spins.
#[derive(Clone, Debug)]
pub struct LayeredNet {
    /// From the data upward. Each has the weights `[child, parent]`, and its children's biases.
    pub layers: Vec<Layer>,
    /// Of the units that have no parents.
    pub top_bias: Tensor,
}

impl LayeredNet {
    /// Weights drawn from N(0, `std_dev`²), and zero biases. The sizes run from the data upward.
    pub fn random(
        visible: &Units,
        sizes: &[usize],
        std_dev: f64,
        key: Key,
        device: &Device,
    ) -> Result<Self> {
        let layers = Self::shapes(visible, sizes)?.enumerate().map(|(n, (units, parents))| {
            let weight = (key.fold(n).normal((units.columns(), parents), device)? * std_dev)?;
            Ok(Layer { weight, bias: zeros(units.columns(), device)?, units })
        });
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            top_bias: zeros(sizes[sizes.len() - 1], device)?,
        })
    }

    /// Reads `layers.N.weight`, `layers.N.bias` and `top_bias`.
    pub fn load(visible: &Units, sizes: &[usize], tensors: VarBuilder) -> Result<Self> {
        let layers = Self::shapes(visible, sizes)?.enumerate();
        let layers = layers
            .map(|(n, (units, parents))| Layer::load(parents, units, tensors.pp("layers").pp(n)));
        Ok(Self {
            layers: layers.collect::<Result<_>>()?,
            top_bias: stored(&tensors, sizes[sizes.len() - 1], "top_bias")?,
        })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        let layers = self
            .layers
            .iter()
            .enumerate()
            .flat_map(|(n, layer)| prefixed(&format!("layers.{n}"), layer.tensors()));
        layers.chain([("top_bias".into(), self.top_bias.clone())]).collect()
    }

    /// The units that hold the data.
    pub fn visible(&self) -> &Units {
        &self.layers[0].units
    }

    /// The sizes of the hidden layers, from the data upward.
    pub fn sizes(&self) -> Vec<usize> {
        self.layers.iter().map(|layer| layer.weight.dims()[1]).collect()
    }

    /// Ancestral samples of the visible units.
    pub fn sample(&self, count: usize, key: Key) -> Result<Tensor> {
        let (top, inputs) =
            (bits(self.top_bias.elem_count()), self.top_bias.broadcast_left(count)?);
        let states = top.sample(&top.mean(&inputs)?, key.fold(self.layers.len()))?;
        self.layers
            .iter()
            .enumerate()
            .rev()
            .try_fold(states, |parents, (n, layer)| layer.sample(&parents, key.fold(n)))
    }

    /// The net whose every input is `beta` times this one's.
    pub fn scaled(&self, beta: f64) -> Result<Self> {
        let scaled = |layer: &Layer| {
            Ok(Layer {
                weight: (&layer.weight * beta)?,
                bias: (&layer.bias * beta)?,
                ..layer.clone()
            })
        };
        Ok(Self {
            layers: self.layers.iter().map(scaled).collect::<Result<_>>()?,
            top_bias: (&self.top_bias * beta)?,
        })
    }

    /// The same net as a graph. Unit i of layer n is called `n.i`, where layer 0 is the data, and a
    /// spin is on when it is +1.
    pub fn to_graph(&self) -> Result<BeliefNet> {
        let net = self.in_bits()?;
        let (mut units, mut edges) = (Vec::new(), Vec::new());
        for n in (0..=net.layers.len()).rev() {
            let biases = net.bias_of(n).to_vec1::<f32>()?.into_iter().enumerate();
            units.extend(biases.map(|(unit, bias)| (format!("{n}.{unit}"), f64::from(bias))));
        }
        for (n, layer) in net.layers.iter().enumerate() {
            for (child, weights) in layer.weight.to_vec2::<f32>()?.into_iter().enumerate() {
                let edge = |(parent, weight)| {
                    (format!("{}.{parent}", n + 1), format!("{n}.{child}"), f64::from(weight))
                };
                edges.extend(weights.into_iter().enumerate().map(edge));
            }
        }
        let units: Vec<_> = units.iter().map(|(name, bias)| (name.as_str(), *bias)).collect();
        let edges: Vec<_> = edges
            .iter()
            .map(|(parent, child, weight)| (parent.as_str(), child.as_str(), *weight))
            .collect();
        BeliefNet::new(&units, &edges)
    }

    /// Of layer `n`, where 0 is the data.
    pub(crate) fn bias_of(&self, n: usize) -> &Tensor {
        self.layers.get(n).map_or(&self.top_bias, |layer| &layer.bias)
    }

    /// The same distribution with each visible spin as a bit, whose input is twice as large.
    pub(crate) fn in_bits(&self) -> Result<Self> {
        let mut net = self.clone();
        if let (Some(spans), Layer { weight, bias, units }) =
            (self.spans_of_states()?, &mut net.layers[0])
        {
            (*weight, *bias) = (ops::mul(weight, &spans.unsqueeze(1)?)?, ops::mul(bias, &spans)?);
            *units = bits(units.columns());
        }
        Ok(net)
    }

    /// Rows with −1 as 0.
    pub(crate) fn rows_in_bits(&self, rows: &Tensor) -> Result<Tensor> {
        let Some(spans) = self.spans_of_states()? else { return Ok(rows.contiguous()?) };
        ops::affine(&ops::div(&ops::affine(rows, 1.0, -1.0)?, &spans)?, 1.0, 1.0)
    }

    /// How far apart each visible unit's two states are, unless all are bits.
    fn spans_of_states(&self) -> Result<Option<Tensor>> {
        if self.visible().all(Kind::is_logistic) {
            return Ok(None);
        }
        let gap = |kind: Kind| kind.binary_states().map_or(1.0, |[off, on]| on - off);
        Ok(Some(ops::constant(self.visible().by_column(gap), self.top_bias.device())?))
    }

    /// Each layer's children, and its number of parents.
    fn shapes<'a>(
        visible: &Units,
        sizes: &'a [usize],
    ) -> Result<impl Iterator<Item = (Units, usize)> + use<'a>> {
        require!(visible.all(Kind::is_binary), "a belief net takes only bits and spins");
        require!(
            !sizes.is_empty() && !sizes.contains(&0),
            "a belief net needs hidden layers of at least one unit"
        );
        Ok(std::iter::once(visible.clone())
            .chain(sizes.iter().map(|&size| bits(size)))
            .zip(sizes.iter().copied()))
    }
}

fn bits(count: usize) -> Units {
    Units::new(Kind::Bernoulli, count)
}
