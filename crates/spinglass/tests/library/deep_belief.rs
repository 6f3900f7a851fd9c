use candle_core::Tensor;
use spinglass::learn::{Likelihood, train_dbn};
use spinglass::measure::{Annealing, likelihood_bound, log_likelihood};
use spinglass::model::{DeepBeliefNet, Machine, replace_missing};
use spinglass::rows::TensorRows;
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::brute_force::*;
use crate::support::*;

fn two_layers() -> Result<DeepBeliefNet> {
    let bits = |count| Units::new(Kind::Bernoulli, count);
    let rbms = [random_rbm(0, bits(5), bits(3), 1.5), random_rbm(1, bits(3), bits(4), 1.5)];
    DeepBeliefNet::new(
        rbms.into_iter()
            .map(|rbm| Gibbs::uniform(Machine::Restricted(rbm)))
            .collect::<Result<_>>()?,
    )
}

/// The probability of some independent bits with these means.
fn chance(means: &Tensor, bits: &[f64]) -> f64 {
    numbers(means)
        .iter()
        .zip(bits)
        .map(|(mean, bit)| mean * bit + (1.0 - mean) * (1.0 - bit))
        .product()
}

/// For each state of the first hidden layer: the state, and P(state, row).
fn joints(net: &DeepBeliefNet, row: &[f64]) -> Result<Vec<(Vec<f64>, f64)>> {
    let (priors, down) = (weights(&net.top().machine), net.stack().layers[0].downward()?);
    let joint = |(state, prior): &(Vec<f64>, f64)| {
        let means =
            down.means(&Tensor::from_iter(state.iter().map(|&x| x as f32), CPU)?.unsqueeze(0)?)?;
        Ok((state.clone(), prior / mass(&priors, &[]) * chance(&means, row)))
    };
    priors.iter().map(joint).collect()
}

#[test]
fn samples_follow_the_model_and_the_bound_is_the_variational_one() -> Outcome {
    let net = two_layers()?;
    let drawn = net.pass_down(net.top().sample(20_000, Key::new(0))?, Key::new(1))?.rows;
    let (cells, mut expected, mut exact) = (numbers(&drawn), 0.0, 0.0);
    for (row, _) in weights(&net.layers()[0].machine) {
        let share = cells.chunks(5).filter(|drawn| *drawn == row).count() as f64 / 20_000.0;
        let (joints, as_tensor) = (
            joints(&net, &row)?,
            Tensor::from_iter(row.iter().map(|&x| x as f32), CPU)?.unsqueeze(0)?,
        );
        assert!((share - mass(&joints, &[])).abs() < 0.01);
        let means = net.stack().layers[0].upward().means(&as_tensor)?;
        expected += share
            * joints
                .iter()
                .map(|(state, joint)| chance(&means, state) * (joint / chance(&means, state)).ln())
                .sum::<f64>();
        exact += share * mass(&joints, &[]).ln();
    }
    // Like rows share their draws, so the bound is averaged over keys.
    let rows = as_rows(&net.layers()[0], &drawn.narrow(0, 0, 2000)?);
    let bounds = (0..20).map(|seed| {
        Ok(likelihood_bound(&net, &rows, None, Annealing::default(), Key::new(seed))?.value)
    });
    let bound = bounds.sum::<Result<f64>>()? / 20.0;
    assert!(
        (bound - expected).abs() < 0.08 && bound < exact,
        "{bound} for {expected}, under {exact}"
    );
    Ok(())
}

#[test]
fn a_wide_second_layer_starts_as_good_as_the_first_rbm_and_then_gains() -> Outcome {
    // Noisy copies of seven patterns, whose codes four hidden units cannot give a fitting prior.
    let (patterns, bits) =
        (normal(0, 7, 16).sign()?.repeat((300, 1))?, Units::new(Kind::Bernoulli, 16));
    let rows = TensorRows::new(((patterns * 2.0)? + normal(1, 2100, 16))?.gt(0f32)?, bits.clone())?;
    let settings =
        |epochs| Likelihood { epochs, steps: 2, ..Likelihood::suited_to_rbm(2100, &bits, 4) };
    let gain = |top_epochs| -> Result<f64> {
        let net = train_dbn(
            &rows,
            &[(4, settings(40)), (20, settings(top_epochs))],
            Key::new(2),
            &mut (),
        )?;
        let alone =
            log_likelihood(&net.layers()[0], &rows, None, Annealing::default(), Key::new(3))?.value;
        Ok(likelihood_bound(&net, &rows, None, Annealing::default(), Key::new(3))?.value - alone)
    };
    let (untrained, trained) = (gain(0)?, gain(40)?);
    assert!(untrained.abs() < 0.005 && trained > untrained + 0.005, "{untrained}, then {trained}");
    Ok(())
}

#[test]
fn an_upper_layer_starts_from_the_hidden_means_even_if_every_row_has_a_missing_value() -> Outcome {
    let (values, bits) = (normal(0, 200, 9).sign()?.relu()?, Units::new(Kind::Bernoulli, 10));
    let missing_column = (normal(1, 100, 1) * f64::NAN)?;
    let halves = [
        Tensor::cat(&[&missing_column, &values.narrow(0, 0, 100)?], 1)?,
        Tensor::cat(&[&values.narrow(0, 100, 100)?, &missing_column], 1)?,
    ];
    let rows = TensorRows::new(Tensor::cat(&halves, 0)?.contiguous()?, bits.clone())?;
    let settings = |epochs| Likelihood { epochs, ..Likelihood::suited_to_rbm(200, &bits, 4) };
    let net = train_dbn(&rows, &[(4, settings(30)), (3, settings(0))], Key::new(2), &mut ())?;
    let filled = replace_missing(&Tensor::cat(&halves, 0)?, net.layers()[0].means())?;
    let expected = net.stack().layers[0].upward().means(&filled)?.mean(0)?;
    assert!(
        gap(net.layers()[1].means(), &expected) < 0.005
            && gap(&expected, &(expected.ones_like()? / 2.0)?) > 0.01
    );
    Ok(())
}
