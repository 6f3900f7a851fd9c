//! A network in training, and its gradient by backpropagation.
//!
//! Each layer sees its input less a fixed centre m, and has the bias b + Wm to make up for it. The
//! function is the same, but a change to a weight no longer shifts its unit's average.

mod sleep;

use candle_core::{DType, Tensor};

use super::noise::Corruption;
use crate::error::require;
use crate::kernel::{
    Activate, Backpropagate, Centre, ColumnSums, Fused, Kernel, Loss, Precision, Product, Rounding,
    contiguous_copy, multiply, zeros,
};
use crate::model::{Layer, NamedTensors, Network};
use crate::optim::{Parameters, Parts};
use crate::units::{Kind, Units};
use crate::{Key, Result};
pub use sleep::Sleep;

pub struct Backprop {
    pub parameters: Parameters,
    layers: Vec<LayerInTraining>,
    corruption: Corruption,
}

struct LayerInTraining {
    /// Views of the parameters.
    live: Layer,
    /// `[in, out]`.
    weight_gradient: Tensor,
    bias_gradient: Tensor,
    centre: Tensor,
    /// What the layer sees of a batch, centred.
    inputs: Tensor,
    /// The gradient at its units' summed inputs.
    deltas: Tensor,
    /// Whether its products can bear factors of 8 bits.
    is_coarse: bool,
}

/// One batch's way through the layers.
#[derive(Clone, Copy)]
struct Pass {
    /// Its rows of the buffers.
    first: usize,
    len: usize,
    /// Of each row's loss.
    weight: f32,
    key: Key,
    precision: Precision,
}

impl Pass {
    fn part(&self, buffer: &Tensor) -> Result<Tensor> {
        Ok(buffer.narrow(0, self.first, self.len)?)
    }
}

/// Each layer is centred on its mean input for the `typical` rows.
#[derive(Clone, Copy)]
pub struct Centring<'a> {
    pub typical: &'a Tensor,
    /// Inputs with a lower share of nonzeros are nearly centred as they are, and much faster to multiply.
    pub least_density: f32,
}

impl Backprop {
    /// Copies a network, whose hidden units must all have a slope. A step has at most so many `rows`.
    pub fn new(
        network: &Network,
        inputs: &Units,
        centring: Option<Centring>,
        rows: usize,
        corruption: Corruption,
    ) -> Result<Self> {
        for (n, layer) in network.layers.iter().enumerate().rev().skip(1) {
            require!(
                layer.units.all(Kind::has_slope),
                "hidden layer {} has categorical or word-count units, which backpropagation supports only in the output layer",
                n + 1
            );
        }
        let mut typical = centring.map(|it| corruption.mean_imputed(it.typical)).transpose()?;
        let mut centres = Vec::new();
        let mut parts = Parts { weights: Vec::new(), biases: Vec::new() };
        for (n, layer) in network.layers.iter().enumerate() {
            let centre = match typical.as_ref().zip(centring) {
                Some((rows, centring)) if density(rows)? >= centring.least_density => {
                    rows.mean(0)?
                }
                _ => zeros(layer.weight.dim(1)?, layer.weight.device())?,
            };
            let is_hidden = n + 1 < network.layers.len();
            typical = typical.filter(|_| is_hidden).map(|rows| layer.means(&rows)).transpose()?;
            // With a row of weights for each input, zeros in the inputs cost nothing.
            parts.weights.push(scaled_copy(&layer.weight.t()?, corruption.kept(n).recip())?);
            parts.biases.push((&layer.bias + shift(&layer.weight, &centre)?)?);
            centres.push((centre * corruption.kept(n))?);
        }
        let parameters = Parameters::new(&parts)?;
        let (live, gradient) =
            (parameters.parts(&parameters.values)?, parameters.parts(&parameters.gradient)?);
        let layers = centres.into_iter().enumerate().map(|(n, centre)| {
            let (weight, units) = (live.weights[n].t()?, network.layers[n].units.clone());
            let below = network.layers[..n].last().map_or(inputs, |below| &below.units);
            Ok(LayerInTraining {
                is_coarse: Rounding::can_be_coarse([below, &units]),
                inputs: zeros((rows, weight.dim(1)?), weight.device())?,
                deltas: zeros((rows, weight.dim(0)?), weight.device())?,
                live: Layer { weight, bias: live.biases[n].clone(), units },
                weight_gradient: gradient.weights[n].clone(),
                bias_gradient: gradient.biases[n].clone(),
                centre,
            })
        });
        Ok(Self { layers: layers.collect::<Result<_>>()?, parameters, corruption })
    }

    /// Sets the gradient of the mean loss of `targets` given `rows` in f32, and each cell's loss.
    pub fn differentiate(
        &self,
        rows: &Tensor,
        targets: &Tensor,
        losses: &Tensor,
        key: Key,
    ) -> Result<()> {
        self.propagate(rows, targets, Some(losses), key, Precision::F32)?;
        self.for_each_gradient(rows.dim(0)?, Precision::F32, |_, product| product.run())
    }

    /// Runs a batch forward and backward, which leaves its inputs and deltas in every layer.
    pub fn propagate(
        &self,
        rows: &Tensor,
        targets: &Tensor,
        losses: Option<&Tensor>,
        key: Key,
        precision: Precision,
    ) -> Result<()> {
        let len = rows.dim(0)?;
        let pass = Pass { first: 0, len, weight: 1.0 / len as f32, key, precision };
        self.forward_to_loss(rows, targets, losses, pass)?;
        self.backward(pass)
    }

    /// Sets the biases' gradient from so many propagated rows. That of each weight matrix is a product,
    /// which `take` receives with the matrix's number, to run or to fuse with an update.
    pub fn for_each_gradient(
        &self,
        len: usize,
        precision: Precision,
        take: impl Fn(usize, Product) -> Result<()>,
    ) -> Result<()> {
        for (n, layer) in self.layers.iter().enumerate() {
            let (inputs, deltas) =
                (&layer.inputs.narrow(0, 0, len)?.t()?, &layer.deltas.narrow(0, 0, len)?);
            ColumnSums { out: &layer.bias_gradient, keep: 0.0, scale: 1.0, values: deltas }
                .run()?;
            let rounding = if layer.is_coarse { Rounding::Coarse } else { Rounding::Fine };
            take(
                n,
                Product {
                    rounding,
                    ..Product::new(&layer.weight_gradient, inputs, deltas, precision)
                },
            )?;
        }
        Ok(())
    }

    /// Leaves the gradient of the loss in the top layer's deltas.
    fn forward_to_loss(
        &self,
        rows: &Tensor,
        targets: &Tensor,
        losses: Option<&Tensor>,
        pass: Pass,
    ) -> Result<()> {
        let (first, top) = (&self.layers[0], self.top());
        Centre { out: &pass.part(&first.inputs)?, values: rows, centre: &first.centre }.run()?;
        let (values, Layer { bias, units, .. }) = (&pass.part(&top.deltas)?, &top.live);
        self.forward(0, values, pass)?;
        Loss { values, bias, units, targets, scale: pass.weight, losses }.run()
    }

    /// From the inputs of layer `from` to the top layer's summed inputs, without their bias.
    fn forward(&self, from: usize, sums: &Tensor, pass: Pass) -> Result<()> {
        for (n, layer) in self.layers.iter().enumerate().skip(from) {
            let (Layer { weight, bias, units }, above) = (&layer.live, self.layers.get(n + 1));
            let values = &above.map_or(Ok(sums.clone()), |above| pass.part(&above.inputs))?;
            let (inputs, key) = (&pass.part(&layer.inputs)?, pass.key.fold(n));
            self.corruption.apply(n, inputs, &layer.centre, key)?;
            let weights = &weight.t()?;
            let product = self.by_weights(n, values, inputs, weights, pass);
            let activate = above.map(|above| Activate {
                values,
                bias,
                units,
                draw: None,
                centre: Some(&above.centre),
            });
            if self.corruption.has_preactivation_noise(n) {
                product.run()?;
                self.corruption.add_preactivation_noise(values, key)?;
                activate.map_or(Ok(()), |activate| activate.run())?;
            } else {
                activate.map_or_else(|| product.run(), |then| Fused { product, then }.run())?;
            }
        }
        Ok(())
    }

    /// From the top layer's deltas to those of every other.
    fn backward(&self, pass: Pass) -> Result<()> {
        for n in (1..self.layers.len()).rev() {
            let (layer, below) = (&self.layers[n], &self.layers[n - 1]);
            let (passed, units) = (&pass.part(&below.deltas)?, &below.live.units);
            let (deltas, outputs) = (&pass.part(&layer.deltas)?, &pass.part(&layer.inputs)?);
            let product = self.by_weights(n, passed, deltas, &layer.live.weight, pass);
            let then = Backpropagate { deltas: passed, outputs, centre: &layer.centre, units };
            if units.all(Kind::is_linear) { product.run() } else { Fused { product, then }.run() }?;
            // A dropped unit's mean is 0, where a sigmoid's slope is already 0.
            if !units.all(Kind::is_logistic) {
                self.corruption.block_dropped(n, passed, pass.key.fold(n))?;
            }
        }
        Ok(())
    }

    /// `weights` are those of layer `n`, either way round.
    fn by_weights<'a>(
        &'a self,
        n: usize,
        out: &'a Tensor,
        left: &'a Tensor,
        weights: &'a Tensor,
        pass: Pass,
    ) -> Product<'a> {
        let rounding = match self.layers[n].is_coarse {
            true => Rounding::CoarseWith(&self.parameters.rounded[n]),
            false => Rounding::Fine,
        };
        Product { rounding, ..Product::new(out, left, weights, pass.precision) }
    }

    fn top(&self) -> &LayerInTraining {
        &self.layers[self.layers.len() - 1]
    }

    pub fn state(&self) -> NamedTensors {
        let centres = self.layers.iter().enumerate();
        let centres = centres.map(|(n, layer)| (format!("centre.{n}"), layer.centre.clone()));
        centres.chain(self.parameters.state()).collect()
    }

    /// A copy that has these `values` as its parameters, with the centres folded back into the biases,
    /// and dropout into the weights.
    pub fn network_at(&self, values: &Tensor) -> Result<Network> {
        let Parts { weights, biases } = self.parameters.parts(values)?;
        let layers = self.layers.iter().enumerate().map(|(n, layer)| {
            let weight = weights[n].t()?;
            Ok(Layer {
                bias: (&biases[n] - shift(&weight, &layer.centre)?)?,
                weight: scaled_copy(&weight, self.corruption.kept(n))?,
                units: layer.live.units.clone(),
            })
        });
        Ok(Network { layers: layers.collect::<Result<_>>()? })
    }
}

/// The share of the values that are not zero.
fn density(rows: &Tensor) -> Result<f32> {
    Ok(rows.ne(0f32)?.to_dtype(DType::F32)?.mean_all()?.to_scalar()?)
}

fn scaled_copy(weight: &Tensor, scale: f64) -> Result<Tensor> {
    let copy = contiguous_copy(weight)?;
    Ok(if scale == 1.0 { copy } else { (copy * scale)? })
}

/// Wm.
fn shift(weight: &Tensor, centre: &Tensor) -> Result<Tensor> {
    Ok(multiply(&centre.unsqueeze(0)?, &weight.t()?)?.squeeze(0)?)
}

#[cfg(test)]
mod tests;
