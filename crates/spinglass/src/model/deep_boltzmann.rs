//! Deep Boltzmann machines (Salakhutdinov and Hinton 2009).

use std::iter::once;
use std::ops::Range;

use candle_core::Tensor;
use candle_nn::VarBuilder;

use super::{Gibbs, Layer, Machine, NamedTensors, Rbm, prefixed, stored};
use crate::error::require;
use crate::kernel::zeros;
use crate::units::{Kind, Units};
use crate::{Error, Result};

/// Layers of bits above the data, with undirected weights between neighbours.
///
/// With the data as layer 0, the odd layers are independent given the even ones. So the machine is one
/// RBM, its [`joint`](Self::joint), whose visible units are the data's and then the latent ones of
/// layers 2, 4 and so on.
#[derive(Clone, Debug)]
pub struct DeepBoltzmann {
    joint: Gibbs,
    /// The joint's machine.
    pub(crate) rbm: Rbm,
    visible: Units,
    /// The columns of each layer, from the data upward.
    widths: Vec<usize>,
    std_devs: Option<Tensor>,
    /// From codes to rows, once training has fitted it. It is no part of the energy.
    pub decoder: Option<Layer>,
}

impl DeepBoltzmann {
    /// Each of the `layers` has its own bias, and its weights from the one below. `means` are those
    /// of the joint's visible units, from which chains and mean field start.
    pub fn new(
        visible: &Units,
        visible_bias: &Tensor,
        layers: &[Layer],
        means: &Tensor,
    ) -> Result<Self> {
        let biases = Vec::from_iter(once(visible_bias).chain(layers.iter().map(|it| &it.bias)));
        let widths = Vec::from_iter(biases.iter().map(|bias| bias.elem_count()));
        let fits = |(layer, below): (&Layer, &usize)| {
            layer.units.all(Kind::is_logistic)
                && layer.weight.dims() == [layer.units.columns(), *below]
        };
        require!(
            !layers.is_empty()
                && widths[0] == visible.columns()
                && layers.iter().zip(&widths).all(fits),
            "a deep Boltzmann machine is layers of bits that fit on one another"
        );
        require!(
            visible.document_length().is_none(),
            "a deep Boltzmann machine takes no word counts"
        );
        let [even, odd] =
            [0, 1].map(|side| Tensor::cat(&Vec::from_iter(biases[side..].iter().step_by(2)), 0));
        let (visible_bias, hidden_bias) = (even?, odd?);
        let mut weight =
            zeros((hidden_bias.elem_count(), visible_bias.elem_count()), visible_bias.device())?;
        for (n, layer) in layers.iter().enumerate() {
            let own = if n % 2 == 0 { layer.weight.clone() } else { layer.weight.t()? };
            weight = weight.slice_assign(&block(&widths, n), &own.contiguous()?)?;
        }
        let rbm = Rbm {
            visible: visible.beside(&bits(visible_bias.elem_count() - widths[0])),
            hidden: bits(hidden_bias.elem_count()),
            weight,
            visible_bias,
            hidden_bias,
        };
        let joint = Gibbs::new(Machine::Restricted(rbm.clone()), means)?;
        Ok(Self { joint, rbm, visible: visible.clone(), widths, std_devs: None, decoder: None })
    }

    /// Reads `visible_bias`, `layers.N.weight` and `layers.N.bias`, and any `mode_means` and `decoder.*`.
    pub fn load(
        visible: &Units,
        sizes: &[usize],
        means: &Tensor,
        tensors: VarBuilder,
    ) -> Result<Self> {
        let below = once(visible.columns()).chain(sizes.iter().copied());
        let layers = below.zip(sizes).enumerate().map(|(n, (inputs, &size))| {
            Layer::load(inputs, bits(size), tensors.pp("layers").pp(n))
        });
        let visible_bias = stored(&tensors, visible.columns(), "visible_bias")?;
        let net = Self::new(visible, &visible_bias, &layers.collect::<Result<Vec<_>>>()?, means)?;
        let read = || Layer::load(net.widths[sizes.len()], visible.clone(), tensors.pp("decoder"));
        let decoder = tensors.contains_tensor("decoder.weight").then(read).transpose()?;
        Ok(Self { decoder, ..net.with_joint(net.joint.clone().with_extras_from(&tensors)?)? })
    }

    /// The parameters, named as [`load`](Self::load) reads them.
    pub fn tensors(&self) -> NamedTensors {
        const FITS: &str = "each layer lies within the joint";
        let layers = self.layers().expect(FITS).into_iter().enumerate();
        let layers = layers.flat_map(|(n, it)| prefixed(&format!("layers.{n}"), it.tensors()));
        let visible_bias = ("visible_bias".into(), self.bias(0).expect(FITS));
        let decoder = self.decoder.iter().flat_map(|it| prefixed("decoder", it.tensors()));
        once(visible_bias).chain(layers).chain(self.joint.extras()).chain(decoder).collect()
    }

    /// The RBM between the even layers and the odd ones.
    pub fn joint(&self) -> &Gibbs {
        &self.joint
    }

    /// The same layers, after some change to the [`joint`](Self::joint) that keeps its zero weights.
    /// Any decoder is dropped.
    pub fn with_joint(&self, joint: Gibbs) -> Result<Self> {
        let rbm = match &joint.machine {
            Machine::Restricted(rbm) if rbm.weight.dims() == self.rbm.weight.dims() => rbm.clone(),
            _ => return Err(Error::Invalid("that is not an RBM between these layers".into())),
        };
        let std_devs = joint.std_devs.as_ref().map(|all| all.narrow(0, 0, self.widths[0]));
        Ok(Self { std_devs: std_devs.transpose()?, joint, rbm, decoder: None, ..self.clone() })
    }

    /// The units that hold the data.
    pub fn visible(&self) -> &Units {
        &self.visible
    }

    /// Of the hidden layers, from the data upward.
    pub fn sizes(&self) -> &[usize] {
        &self.widths[1..]
    }

    /// The data's part of the joint's [`std_devs`](Gibbs::std_devs).
    pub fn std_devs(&self) -> Option<&Tensor> {
        self.std_devs.as_ref()
    }

    /// Where a layer lies among the joint's visible units if its number is even, or else its hidden ones.
    pub fn place_of(&self, layer: usize) -> Range<usize> {
        place_of(&self.widths, layer)
    }

    /// The hidden layers, each with its bias and its weights from the one below.
    pub fn layers(&self) -> Result<Vec<Layer>> {
        let layer = |n: usize| {
            let [odd, even] = block(&self.widths, n);
            let weight = self.rbm.weight.narrow(0, odd.start, odd.len())?;
            let weight = weight.narrow(1, even.start, even.len())?;
            let weight = if n.is_multiple_of(2) { weight } else { weight.t()? }.contiguous()?;
            Ok(Layer { weight, bias: self.bias(n + 1)?, units: bits(self.widths[n + 1]) })
        };
        (0..self.sizes().len()).map(layer).collect()
    }

    /// Like the joint's weights: one value for the data's, another for those between hidden neighbours,
    /// and 0 elsewhere.
    pub(crate) fn by_weight(&self, values: [f64; 2]) -> Result<Tensor> {
        (0..self.sizes().len()).try_fold(self.rbm.weight.zeros_like()?, |all, n| {
            let [odd, even] = block(&self.widths, n);
            let own = (zeros((odd.len(), even.len()), all.device())? + values[n.min(1)])?;
            Ok(all.slice_assign(&[odd, even], &own)?)
        })
    }

    fn bias(&self, layer: usize) -> Result<Tensor> {
        let side = [&self.rbm.visible_bias, &self.rbm.hidden_bias][layer % 2];
        Ok(side.narrow(0, self.place_of(layer).start, self.widths[layer])?)
    }
}

fn bits(count: usize) -> Units {
    Units::new(Kind::Bernoulli, count)
}

fn place_of(widths: &[usize], layer: usize) -> Range<usize> {
    let start = widths[..layer].iter().skip(layer % 2).step_by(2).sum();
    start..start + widths[layer]
}

/// The rows and columns of the joint's weights that lie between layer `n` and the one above.
fn block(widths: &[usize], n: usize) -> [Range<usize>; 2] {
    [place_of(widths, n | 1), place_of(widths, (n + 1) & !1)]
}
