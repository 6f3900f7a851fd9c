use candle_core::Tensor;
use spinglass::learn::{Likelihood, finish_dbm, pretrain_dbm, train_dbm};
use spinglass::measure::{Annealing, Method, dbm_likelihood, needs_importance_sampling};
use spinglass::model::{DeepBoltzmann, Layer};
use spinglass::rows::TensorRows;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::brute_force::{mass, states, with_missing};
use crate::support::*;

const EFFORT: Annealing = Annealing { runs: 50, temperatures: 1000 };

fn bits(count: usize) -> Units {
    Units::new(Kind::Bernoulli, count)
}

fn random(visible: Units, sizes: &[usize], std_dev: f64) -> Result<DeepBoltzmann> {
    let widths = [&[visible.columns()], sizes].concat();
    let layer = |(seed, pair): (u64, &[usize])| {
        random_rbm(seed, bits(pair[0]), bits(pair[1]), std_dev).upward()
    };
    let layers = Vec::from_iter((0..).zip(widths.windows(2)).map(layer));
    let even = visible.beside(&bits(sizes.iter().skip(1).step_by(2).sum()));
    let means = even.mean(&normal(7, 1, even.columns()))?.squeeze(0)?;
    DeepBoltzmann::new(&visible, &normal(8, 1, widths[0]).squeeze(0)?, &layers, &means)
}

fn small_ones() -> Result<[DeepBoltzmann; 3]> {
    let mixed = [Kind::Bernoulli, Kind::Categorical(3), Kind::Spin].into_iter().collect();
    Ok([
        random(bits(5), &[4, 3], 1.3)?,
        random(mixed, &[3, 2, 3], 1.0)?,
        random(bits(4), &[2, 3, 2, 2], 1.3)?,
    ])
}

/// Each row with its unnormalised probability, summed layer by layer from the top.
fn weights(net: &DeepBoltzmann) -> Result<Vec<(Vec<f64>, f64)>> {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let (layers, tensors) = (net.layers()?, net.tensors());
    let top = states(&layers[layers.len() - 1].units).into_iter().map(|(state, _)| (state, 1.0));
    let mut above = Vec::from_iter(top);
    for (n, Layer { weight, bias, .. }) in layers.iter().enumerate().rev() {
        let (weight, bias) = (numbers(weight), numbers(bias));
        let summed = |(state, _): (Vec<f64>, f64)| {
            let inputs = Vec::from_iter(
                weight.chunks(state.len()).zip(&bias).map(|(own, bias)| dot(own, &state) + bias),
            );
            (state, above.iter().map(|(upper, mass)| mass * dot(upper, &inputs).exp()).sum())
        };
        above = states(if n == 0 { net.visible() } else { &layers[n - 1].units })
            .into_iter()
            .map(summed)
            .collect();
    }
    let bias = numbers(&tensors.iter().find(|it| it.0 == "visible_bias").unwrap().1);
    Ok(above.into_iter().map(|(row, mass)| (row.clone(), mass * dot(&row, &bias).exp())).collect())
}

fn sample(net: &DeepBoltzmann, count: usize) -> Result<Tensor> {
    net.observed_part(&net.joint().sample(count, Key::new(1))?.rows)
}

fn likelihood(net: &DeepBoltzmann, rows: &Tensor, method: Option<Method>) -> Result<f64> {
    let rows = TensorRows::new(rows.clone(), net.visible().clone())?;
    Ok(dbm_likelihood(net, &rows, method, EFFORT, Key::new(0))?.value)
}

#[test]
fn samples_have_the_shares_of_enumeration() -> Outcome {
    for net in small_ones()? {
        let (weights, cells) = (weights(&net)?, numbers(&sample(&net, 20_000)?));
        for (row, weight) in &weights {
            let share = cells.chunks(row.len()).filter(|it| it == row).count() as f64 / 20_000.0;
            assert!((share - weight / mass(&weights, &[])).abs() < 0.012, "{:?}", net.sizes());
        }
    }
    Ok(())
}

#[test]
fn likelihoods_and_imputations_are_those_of_enumeration() -> Outcome {
    for net in small_ones()? {
        let (weights, width) = (weights(&net)?, net.visible().columns());
        let rows = &with_missing(net.visible(), &sample(&net, 20)?, 0.2);
        let cells = numbers(rows);
        let logs = cells.chunks(width).map(|row| (mass(&weights, row) / mass(&weights, &[])).ln());
        let expected = logs.sum::<f64>() / 20.0;
        assert!((likelihood(&net, rows, None)? - expected).abs() < 1e-4);
        assert!((likelihood(&net, rows, Some(Method::Ais))? - expected).abs() < 0.05);

        let filled = numbers(&net.fill(rows, Key::new(2))?);
        for (cell, found) in filled.into_iter().enumerate() {
            let row = &cells[cell / width * width..][..width];
            let scaled =
                weights.iter().map(|(state, it)| (state.clone(), it * state[cell % width]));
            let mean = mass(&Vec::from_iter(scaled), row) / mass(&weights, row);
            assert!((found - mean).abs() < 1e-3, "{found} for {mean}");
        }
    }
    Ok(())
}

#[test]
fn importance_sampling_comes_near_the_exact_likelihood() -> Outcome {
    let net = random(bits(6), &[19, 19], 0.5)?;
    let rows = &with_missing(net.visible(), &sample(&net, 12)?, 0.05);
    assert!(needs_importance_sampling(&net)?);
    let [exact, sampled] = [Method::Exact, Method::Ais].map(|it| likelihood(&net, rows, Some(it)));
    assert!((exact? - sampled?).abs() < 0.08);
    Ok(())
}

#[test]
fn codes_are_the_top_of_a_fixed_point_of_mean_field() -> Outcome {
    for net in small_ones()? {
        let (layers, rows) = (net.layers()?, sample(&net, 10)?);
        let mut means = vec![rows.clone()];
        for layer in &layers {
            means.push(layer.means(&means[means.len() - 1])?);
        }
        for n in (0..layers.len()).cycle().take(200) {
            let mut inputs =
                means[n].matmul(&layers[n].weight.t()?)?.broadcast_add(&layers[n].bias)?;
            if let Some(upper) = layers.get(n + 1) {
                inputs = (inputs + means[n + 2].matmul(&upper.weight)?)?;
            }
            means[n + 1] = candle_nn::ops::sigmoid(&inputs)?;
        }
        assert!(gap(&net.encode(&rows, Key::new(0))?, &means[layers.len()]) < 1e-3);
    }
    Ok(())
}

/// Each bias cancels half its unit's weights, so that no unit is stuck on or off.
fn planted() -> Result<DeepBoltzmann> {
    let (lower, upper) = ((normal(0, 4, 12) * 3.0)?, (normal(1, 2, 4) * 3.0)?);
    let layer = |weight: &Tensor, sums: Tensor| {
        Result::Ok(Layer {
            weight: weight.clone(),
            bias: (sums * -0.5)?,
            units: bits(weight.dim(0)?),
        })
    };
    let layers = [layer(&lower, (lower.sum(1)? + upper.sum(0)?)?)?, layer(&upper, upper.sum(1)?)?];
    DeepBoltzmann::new(
        &bits(12),
        &(lower.sum(0)? * -0.5)?,
        &layers,
        &Tensor::new(&[0.5f32; 14], CPU)?,
    )
}

#[test]
fn joint_training_brings_a_barely_pretrained_machine_near_a_planted_one() -> Outcome {
    let (planted, key) = (planted()?, Key::new(3));
    let values = &sample(&planted, 4000)?;
    let rows = &TensorRows::new(values.clone(), bits(12))?;
    let settings =
        |epochs| Likelihood { epochs, steps: 3, ..Likelihood::suited_to_rbm(4000, &bits(12), 6) };
    let start = pretrain_dbm(rows, &[(6, settings(0)), (3, settings(0))], key, &mut ())?;
    let net = finish_dbm(&train_dbm(&start, rows, &settings(60), key, &mut ())?, rows, 100, key)?;
    let shortfall = |net| {
        Ok::<_, spinglass::Error>(
            likelihood(&planted, values, None)? - likelihood(net, values, None)?,
        )
    };
    let (before, after) = (shortfall(&start.net)?, shortfall(&net)?);
    assert!(before > 1.0 && after < 0.1, "{before}, then {after}");

    let decoded = net.decoder.as_ref().unwrap().means(&net.encode(values, key)?)?;
    let error =
        |guesses: &Tensor| values.broadcast_sub(guesses)?.sqr()?.sum_all()?.to_scalar::<f32>();
    assert!(error(&decoded)? < 0.8 * error(&values.mean_keepdim(0)?)?);
    Ok(())
}
