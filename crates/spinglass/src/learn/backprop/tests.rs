use candle_core::{Device, Module, Var};

use super::*;
use crate::kernel::cuda::test_devices;
use crate::kernel::{Total, assign, check::difference};
use crate::learn::Noise;
use crate::rows::TensorRows;
use crate::units::Units;

const DOCUMENT: Kind = Kind::Counts { words: 4, length: 6 };

fn centred_on(typical: &Tensor) -> Option<Centring<'_>> {
    Some(Centring { typical, least_density: 0.0 })
}

fn mixed_output() -> Units {
    [Kind::Bernoulli, Kind::Bernoulli, Kind::Spin, Kind::Gaussian, Kind::Categorical(3)]
        .into_iter()
        .collect()
}

/// Each kind that can be hidden, alone and then side by side.
fn hidden_layers() -> Vec<Units> {
    let kinds = Kind::EXAMPLES.iter().copied().filter(|kind| kind.has_slope());
    kinds.clone().map(|kind| Units::new(kind, 2)).chain([kinds.collect()]).collect()
}

/// Seven inputs, and `middle` between two logistic layers. The parameters are `Var`s.
fn network(middle: Units, output: Units, output_bias: f64, device: &Device) -> Result<Network> {
    let units = [Units::new(Kind::Bernoulli, 9), middle, Units::new(Kind::Bernoulli, 5), output];
    let (mut inputs, mut layers) = (7, Vec::new());
    for (n, units) in units.into_iter().enumerate() {
        let random = |label, shape| Key::new(n as u64).fold(label).normal(shape, device);
        let weight = random(0, (units.columns(), std::mem::replace(&mut inputs, units.columns())))?;
        let bias = (random(1, (1, inputs))?.squeeze(0)? * if n == 3 { output_bias } else { 1.0 })?;
        let (weight, bias) = (Var::from_tensor(&weight)?, Var::from_tensor(&bias)?);
        layers.push(Layer { weight: weight.into_inner(), bias: bias.into_inner(), units });
    }
    Ok(Network { layers })
}

/// On a batch that is shorter than the buffers.
fn assert_matches_autograd(network: &Network, device: &Device) -> Result<()> {
    let (top, below) = (&network.layers[3], Network { layers: network.layers[..3].to_vec() });
    let rows = mixed_output().mean(&Key::new(9).normal((13, 7), device)?)?;
    let targets = top.units.mean(&Key::new(9).normal((13, top.units.columns()), device)?)?;
    let loss = (top.units.loss(&top.inputs(&below.forward(&rows)?)?, &targets)?.sum_all()? / 13.0)?;
    let expected = loss.backward()?;

    let backprop = Backprop::new(network, &mixed_output(), None, 20, Corruption::default())?;
    let (losses, case) = (targets.zeros_like()?, (&network.layers[1].units, &top.units));
    backprop.differentiate(&rows, &targets, &losses, Key::new(0))?;
    let ours = Tensor::new(Total::sum(&losses)? / 13.0, device)?;
    assert!(difference(&ours, &loss)? < 1e-5, "{case:?}");
    for (ours, layer) in backprop.layers.iter().zip(&network.layers) {
        for (ours, parameter) in
            [(&ours.weight_gradient.t()?, &layer.weight), (&ours.bias_gradient, &layer.bias)]
        {
            assert!(difference(ours, expected.get(parameter).unwrap())? < 1e-5, "{case:?}");
        }
    }
    Ok(())
}

#[test]
fn every_kind_of_unit_has_the_loss_and_gradient_of_autograd_even_for_logits_of_a_hundred()
-> Result<()> {
    let outputs = Kind::EXAMPLES.iter().map(|&kind| Units::new(kind, 3));
    for output in outputs.chain([Units::new(DOCUMENT, 1), mixed_output()]) {
        for middle in hidden_layers() {
            for output_bias in [1.0, 100.0] {
                for device in &test_devices() {
                    let network = network(middle.clone(), output.clone(), output_bias, device)?;
                    assert_matches_autograd(&network, device)?;
                }
            }
        }
    }
    Ok(())
}

#[test]
fn the_sleep_phase_adds_the_gradient_of_autograd_for_generated_rows() -> Result<()> {
    test_devices().iter().try_for_each(assert_sleep_matches_autograd)
}

fn assert_sleep_matches_autograd(device: &Device) -> Result<()> {
    let network = &network(Units::new(Kind::Gaussian, 2), mixed_output(), 1.0, device)?;
    let part = |layers: std::ops::Range<usize>| Network { layers: network.layers[layers].to_vec() };
    let (top, below) = (&network.layers[3], part(0..3));
    let gradient_for = |rows: &Tensor| -> Result<_> {
        let losses = top.units.loss(&top.inputs(&below.forward(rows)?)?, rows)?;
        Ok(losses.sum(1)?.mean_all()?.backward()?)
    };
    let rows = top.units.mean(&Key::new(9).normal((13, 7), device)?)?;
    let (codes, blend) = (part(0..2).forward(&rows)?, Tensor::new(&[sleep::BLEND], device)?);
    let blended = (0..6).map(|row| Ok(blend.matmul(&codes.narrow(0, row, 3)?)?));
    let blended = Tensor::cat(&blended.collect::<Result<Vec<_>>>()?, 0)?;
    let awake = gradient_for(&rows)?;
    let asleep = gradient_for(&part(2..4).forward(&blended)?.detach())?;

    let backprop =
        Backprop::new(network, &mixed_output(), centred_on(&rows), 20, Corruption::default())?;
    backprop.propagate(&rows, &rows, None, Key::new(0), Precision::F32)?;
    let generated =
        Sleep::new(&backprop, 2, 0.5, 13)?.propagate(&backprop, 13, Key::new(1), Precision::F32)?;
    backprop.for_each_gradient(13 + generated, Precision::F32, |_, product| product.run())?;
    for (n, (ours, layer)) in backprop.layers.iter().zip(&network.layers).enumerate() {
        let shared = ours.centre.unsqueeze(1)?.broadcast_mul(&ours.bias_gradient)?;
        let uncentred = (&ours.weight_gradient + shared)?.t()?;
        for (ours, parameter) in [(&uncentred, &layer.weight), (&ours.bias_gradient, &layer.bias)] {
            let more = (asleep.get(parameter).unwrap() * (6.0 / 13.0))?;
            assert!(difference(ours, &(awake.get(parameter).unwrap() + more)?)? < 1e-5, "{n}");
        }
    }
    Ok(())
}

#[test]
fn a_softmax_is_refused_as_a_hidden_layer() -> Result<()> {
    for kind in [Kind::Categorical(3), DOCUMENT] {
        let network = network(Units::new(kind, 1), mixed_output(), 1.0, &Device::Cpu)?;
        let refusal =
            Backprop::new(&network, &mixed_output(), None, 1, Corruption::default()).err().unwrap();
        assert!(refusal.to_string().starts_with("hidden layer 2 has"), "{refusal}");
    }
    Ok(())
}

/// The same key gives the same noise, so the loss can be differentiated numerically.
#[test]
fn with_missing_values_and_noise_the_gradient_is_still_the_slope_of_the_loss() -> Result<()> {
    hidden_layers().into_iter().try_for_each(assert_matches_finite_differences)
}

fn assert_matches_finite_differences(middle: Units) -> Result<()> {
    let network = network(middle, mixed_output(), 1.0, &Device::Cpu)?;
    let units = network.layers[3].units.clone();
    let whole = units.mean(&Key::new(9).normal((13, 7), &Device::Cpu)?)?;
    let rows = whole
        .slice_assign(&[2..5, 3..7], &(whole.narrow(0, 0, 3)?.narrow(1, 3, 4)? * f64::NAN)?)?;
    let noise = Noise { masking: 0.2, dropout: [0.1, 0.3], preactivation_noise: 0.2, jitter: None };
    let corruption =
        Corruption::new(noise, &TensorRows::new(rows.clone(), units)?, &whole.mean(0)?)?;
    let (backprop, losses) = (
        Backprop::new(&network, &mixed_output(), centred_on(&rows), 13, corruption)?,
        whole.zeros_like()?,
    );
    assert!(
        difference(
            &backprop.network_at(&backprop.parameters.values)?.means(&whole)?,
            &network.forward(&whole)?
        )? < 1e-5
    );
    let Parameters { values, gradient, .. } = &backprop.parameters;
    let direction = Key::new(1).normal((1, values.elem_count()), &Device::Cpu)?.squeeze(0)?;
    let loss_after = |step: f64| -> Result<f64> {
        assign(values, &(values + (&direction * step)?)?)?;
        backprop.differentiate(&rows, &rows, &losses, Key::new(2))?;
        Ok(Total::sum(&losses)? / 13.0)
    };
    let rise = loss_after(0.002)? - loss_after(-0.004)?;
    loss_after(0.002)?;
    assert!((rise / 0.004 / Total::dot(gradient, &direction)? - 1.0).abs() < 0.01);
    Ok(())
}

#[test]
fn centring_keeps_the_function_and_takes_the_bias_gradient_out_of_the_weights() -> Result<()> {
    let network = network(Units::new(Kind::Gaussian, 2), mixed_output(), 1.0, &Device::Cpu)?;
    let rows = network.layers[3].units.mean(&Key::new(9).normal((13, 7), &Device::Cpu)?)?;
    let (plain, centred) = (
        Backprop::new(&network, &mixed_output(), None, 13, Corruption::default())?,
        Backprop::new(&network, &mixed_output(), centred_on(&rows), 13, Corruption::default())?,
    );
    assert!(
        difference(
            &centred.network_at(&centred.parameters.values)?.means(&rows)?,
            &network.forward(&rows)?
        )? < 1e-5
    );
    plain.differentiate(&rows, &rows, &rows.zeros_like()?, Key::new(0))?;
    centred.differentiate(&rows, &rows, &rows.zeros_like()?, Key::new(0))?;
    for (plain, centred) in plain.layers.iter().zip(&centred.layers) {
        let shared = centred.centre.unsqueeze(1)?.broadcast_mul(&plain.bias_gradient)?;
        assert!(difference(&centred.weight_gradient, &(&plain.weight_gradient - shared)?)? < 1e-5);
    }
    Ok(())
}
