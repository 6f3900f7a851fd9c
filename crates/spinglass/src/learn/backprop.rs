//! A network in training, and its gradient by backpropagation.
//!
//! Each layer sees its input less a fixed centre m, and has the bias b + Wm to make up for it. The
//! function is the same, but a change to a weight no longer shifts its unit's average.

use candle_core::{DType, Tensor};

use super::noise::Corruption;
use crate::kernel::{
    Activate, Backpropagate, Centre, ColumnSums, Kernel, Loss, Precision, Product, multiply, zeros,
};
use crate::model::{Layer, NamedTensors, Network};
use crate::optim::{Parameters, Parts};
use crate::units::Kind;
use crate::{Key, Result};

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
}

/// Each layer is centred on its mean input for the `typical` rows.
#[derive(Clone, Copy)]
pub struct Centring<'a> {
    pub typical: &'a Tensor,
    /// Inputs with a lower share of nonzeros are nearly centred as they are, and much faster to multiply.
    pub least_density: f32,
}

impl Backprop {
    /// Copies a network whose hidden layers are logistic or linear.
    pub fn new(
        network: &Network,
        centring: Option<Centring>,
        batch_size: usize,
        corruption: Corruption,
    ) -> Result<Self> {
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
            typical = typical.map(|rows| layer.means(&rows)).transpose()?;
            // With a row of weights for each input, zeros in the inputs cost nothing.
            parts.weights.push((layer.weight.t()? / corruption.kept(n))?);
            parts.biases.push((&layer.bias + shift(&layer.weight, &centre)?)?);
            centres.push((centre * corruption.kept(n))?);
        }
        let parameters = Parameters::new(&parts)?;
        let (live, gradient) =
            (parameters.parts(&parameters.values)?, parameters.parts(&parameters.gradient)?);
        let layers = centres.into_iter().enumerate().map(|(n, centre)| {
            let (weight, units) = (live.weights[n].t()?, network.layers[n].units.clone());
            Ok(LayerInTraining {
                inputs: zeros((batch_size, weight.dim(1)?), weight.device())?,
                deltas: zeros((batch_size, weight.dim(0)?), weight.device())?,
                live: Layer { weight, bias: live.biases[n].clone(), units },
                weight_gradient: gradient.weights[n].clone(),
                bias_gradient: gradient.biases[n].clone(),
                centre,
            })
        });
        Ok(Self { layers: layers.collect::<Result<_>>()?, parameters, corruption })
    }

    /// Sets the gradient of the mean loss of `targets` given `rows`, and perhaps each cell's loss.
    pub fn differentiate(
        &self,
        rows: &Tensor,
        targets: &Tensor,
        losses: Option<&Tensor>,
        key: Key,
        precision: Precision,
    ) -> Result<()> {
        let len = rows.dim(0)?;
        let part = |buffer: &Tensor| buffer.narrow(0, 0, len);
        Centre {
            out: &part(&self.layers[0].inputs)?,
            values: rows,
            centre: &self.layers[0].centre,
        }
        .run()?;
        for (n, layer) in self.layers.iter().enumerate() {
            let (Layer { weight, bias, units }, above) = (&layer.live, self.layers.get(n + 1));
            let values = &part(above.map_or(&layer.deltas, |above| &above.inputs))?;
            let inputs = &part(&layer.inputs)?;
            self.corruption.apply(n, inputs, &layer.centre, key.fold(n))?;
            Product::new(values, inputs, &weight.t()?, precision).run()?;
            if n == 0 {
                self.corruption.add_preactivation_noise(values, key.fold(n))?;
            }
            match above {
                Some(above) => {
                    Activate { values, bias, units, draw: None, centre: Some(&above.centre) }
                        .run()?
                }
                None => {
                    Loss { values, bias, units, targets, scale: 1.0 / len as f32, losses }.run()?
                }
            }
        }
        for (n, layer) in self.layers.iter().enumerate().rev() {
            let (inputs, deltas) = (&part(&layer.inputs)?, &part(&layer.deltas)?);
            Product::new(&layer.weight_gradient, &inputs.t()?, deltas, precision).run()?;
            ColumnSums { out: &layer.bias_gradient, keep: 0.0, scale: 1.0, values: deltas }
                .run()?;
            if let Some(below) = self.layers[..n].last() {
                let passed = &part(&below.deltas)?;
                Product::new(passed, deltas, &layer.live.weight, precision).run()?;
                if below.live.units.any(Kind::is_logistic) {
                    Backpropagate { deltas: passed, outputs: inputs, centre: &layer.centre }
                        .run()?;
                }
            }
        }
        Ok(())
    }

    pub fn state(&self) -> NamedTensors {
        let centres = self.layers.iter().enumerate();
        let centres = centres.map(|(n, layer)| (format!("centre.{n}"), layer.centre.clone()));
        centres.chain([("parameters".into(), self.parameters.values.clone())]).collect()
    }

    /// A copy, with the centres folded back into the biases, and dropout into the weights.
    pub fn network(&self) -> Result<Network> {
        let layers =
            self.layers.iter().enumerate().map(|(n, LayerInTraining { live, centre, .. })| {
                let weight = (live.weight.contiguous()? * self.corruption.kept(n))?;
                Ok(Layer {
                    weight,
                    bias: (&live.bias - shift(&live.weight, centre)?)?,
                    ..live.clone()
                })
            });
        Ok(Network { layers: layers.collect::<Result<_>>()? })
    }
}

/// The share of the values that are not zero.
fn density(rows: &Tensor) -> Result<f32> {
    Ok(rows.ne(0f32)?.to_dtype(DType::F32)?.mean_all()?.to_scalar()?)
}

/// Wm.
fn shift(weight: &Tensor, centre: &Tensor) -> Result<Tensor> {
    Ok(multiply(&centre.unsqueeze(0)?, &weight.t()?)?.squeeze(0)?)
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Module, Var};

    use super::*;
    use crate::kernel::{Total, assign, check::difference};
    use crate::learn::Noise;
    use crate::rows::TensorRows;
    use crate::units::Units;

    fn centred_on(typical: &Tensor) -> Option<Centring<'_>> {
        Some(Centring { typical, least_density: 0.0 })
    }

    /// A net with a linear layer inside and every kind of unit on top, whose parameters are `Var`s.
    fn network(output_bias: f64) -> Result<Network> {
        let output =
            [Kind::Bernoulli, Kind::Bernoulli, Kind::Spin, Kind::Gaussian, Kind::Categorical(3)];
        let hidden = [(Kind::Bernoulli, 9), (Kind::Gaussian, 2), (Kind::Bernoulli, 5)];
        let units = hidden.map(|(kind, size)| Units::new(kind, size)).into_iter();
        let (mut inputs, mut layers) = (7, Vec::new());
        for (n, units) in units.chain([output.into_iter().collect()]).enumerate() {
            let random = |label, shape| Key::new(n as u64).fold(label).normal(shape, &Device::Cpu);
            let weight =
                random(0, (units.columns(), std::mem::replace(&mut inputs, units.columns())))?;
            let bias =
                (random(1, (1, inputs))?.squeeze(0)? * if n == 3 { output_bias } else { 1.0 })?;
            let (weight, bias) = (Var::from_tensor(&weight)?, Var::from_tensor(&bias)?);
            layers.push(Layer { weight: weight.into_inner(), bias: bias.into_inner(), units });
        }
        Ok(Network { layers })
    }

    #[test]
    fn a_short_batch_has_the_loss_and_gradient_of_autograd_even_for_logits_of_a_hundred()
    -> Result<()> {
        for output_bias in [1.0, 100.0] {
            let network = network(output_bias)?;
            let (top, below) =
                (&network.layers[3], Network { layers: network.layers[..3].to_vec() });
            let rows = top.units.mean(&Key::new(9).normal((13, 7), &Device::Cpu)?)?;
            let loss =
                (top.units.loss(&top.inputs(&below.forward(&rows)?)?, &rows)?.sum_all()? / 13.0)?;
            let expected = loss.backward()?;

            let (backprop, losses) =
                (Backprop::new(&network, None, 20, Corruption::default())?, rows.zeros_like()?);
            backprop.differentiate(&rows, &rows, Some(&losses), Key::new(0), Precision::F32)?;
            assert!(
                difference(&Tensor::new(Total::sum(&losses)? / 13.0, &Device::Cpu)?, &loss)? < 1e-5
            );
            for (ours, layer) in backprop.layers.iter().zip(&network.layers) {
                assert!(
                    difference(&ours.weight_gradient.t()?, expected.get(&layer.weight).unwrap())?
                        < 1e-5
                );
                assert!(
                    difference(&ours.bias_gradient, expected.get(&layer.bias).unwrap())? < 1e-5
                );
            }
        }
        Ok(())
    }

    /// The same key disturbs the net in the same way, so its loss can be differentiated by hand.
    #[test]
    fn with_blanks_and_noise_the_gradient_is_still_the_slope_of_the_loss() -> Result<()> {
        let mut network = network(1.0)?;
        network.layers[1].units = Units::new(Kind::Bernoulli, 2);
        let units = network.layers[3].units.clone();
        let whole = units.mean(&Key::new(9).normal((13, 7), &Device::Cpu)?)?;
        let rows = whole
            .slice_assign(&[2..5, 3..7], &(whole.narrow(0, 0, 3)?.narrow(1, 3, 4)? * f64::NAN)?)?;
        let noise =
            Noise { masking: 0.2, dropout: [0.1, 0.3], preactivation_noise: 0.2, jitter: None };
        let corruption =
            Corruption::new(noise, &TensorRows::new(rows.clone(), units)?, &whole.mean(0)?)?;
        let (backprop, losses) =
            (Backprop::new(&network, centred_on(&rows), 13, corruption)?, whole.zeros_like()?);
        assert!(difference(&backprop.network()?.means(&whole)?, &network.forward(&whole)?)? < 1e-5);
        let Parameters { values, gradient, .. } = &backprop.parameters;
        let direction = Key::new(1).normal((1, values.elem_count()), &Device::Cpu)?.squeeze(0)?;
        let loss_after = |step: f64| -> Result<f64> {
            assign(values, &(values + (&direction * step)?)?)?;
            backprop.differentiate(&rows, &rows, Some(&losses), Key::new(2), Precision::F32)?;
            Ok(Total::sum(&losses)? / 13.0)
        };
        let rise = loss_after(0.002)? - loss_after(-0.004)?;
        loss_after(0.002)?;
        assert!((rise / 0.004 / Total::dot(gradient, &direction)? - 1.0).abs() < 0.01);
        Ok(())
    }

    #[test]
    fn centring_keeps_the_function_and_takes_the_bias_gradient_out_of_the_weights() -> Result<()> {
        let network = network(1.0)?;
        let rows = network.layers[3].units.mean(&Key::new(9).normal((13, 7), &Device::Cpu)?)?;
        let (plain, centred) = (
            Backprop::new(&network, None, 13, Corruption::default())?,
            Backprop::new(&network, centred_on(&rows), 13, Corruption::default())?,
        );
        assert!(difference(&centred.network()?.means(&rows)?, &network.forward(&rows)?)? < 1e-5);
        plain.differentiate(&rows, &rows, None, Key::new(0), Precision::F32)?;
        centred.differentiate(&rows, &rows, None, Key::new(0), Precision::F32)?;
        for (plain, centred) in plain.layers.iter().zip(&centred.layers) {
            let shared = centred.centre.unsqueeze(1)?.broadcast_mul(&plain.bias_gradient)?;
            assert!(
                difference(&centred.weight_gradient, &(&plain.weight_gradient - shared)?)? < 1e-5
            );
        }
        Ok(())
    }
}
