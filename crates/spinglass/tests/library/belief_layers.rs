use candle_core::Tensor;
use spinglass::graph::BeliefNet;
use spinglass::learn::{DeltaRule, train_belief_net};
use spinglass::measure::{Annealing, Inference, Method};
use spinglass::model::LayeredNet;
use spinglass::rows::TensorRows;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::brute_force::with_missing;
use crate::support::*;

const EFFORT: Annealing = Annealing { runs: 400, temperatures: 30 };

fn small_net() -> Result<LayeredNet> {
    let visible: Units = [Kind::Bernoulli, Kind::Spin].into_iter().cycle().take(6).collect();
    let mut net = LayeredNet::random(&visible, &[4, 2], 1.5, Key::new(0), CPU)?;
    let biases = net.layers.iter_mut().map(|layer| &mut layer.bias).chain([&mut net.top_bias]);
    for (seed, bias) in (1..).zip(biases) {
        *bias = normal(seed, 1, bias.elem_count()).squeeze(0)?;
    }
    Ok(net)
}

fn evidence(graph: &BeliefNet, row: &[f64]) -> Result<Vec<Option<bool>>> {
    let mut evidence = graph.evidence(&[])?;
    for (unit, &value) in row.iter().enumerate() {
        evidence[graph.unit(&format!("0.{unit}"))?] = (!value.is_nan()).then_some(value > 0.0);
    }
    Ok(evidence)
}

#[test]
fn enumeration_and_ais_agree_with_the_graph() -> Outcome {
    let net = small_net()?;
    let (graph, rows) =
        (net.to_graph()?, with_missing(net.visible(), &net.sample(10, Key::new(1))?, 0.25));
    for (method, tolerance) in [(Method::Exact, 1e-4), (Method::Ais, 0.06)] {
        let inference = Inference::new(&net, Some(method), EFFORT)?;
        let ours = inference.posterior(&rows, Key::new(2))?;
        assert_eq!(ours.log_weights, inference.log_likelihoods(&rows, Key::new(2))?);
        for (n, row) in numbers(&rows).chunks(6).enumerate() {
            let evidence = evidence(&graph, row)?;
            let posterior = graph.posterior(&evidence, Key::new(0));
            assert!(
                (ours.log_weights[n] - graph.log_probability(&evidence)?).abs() < tolerance,
                "{method:?}"
            );
            for (name, mean) in ["1.0", "1.1", "1.2", "1.3", "2.0", "2.1"]
                .into_iter()
                .zip(numbers(&ours.hidden_means.get(n)?))
            {
                assert!(
                    (mean - posterior.chance(graph.unit(name)?)).abs() < tolerance,
                    "{method:?}"
                );
            }
            for (unit, mean) in numbers(&ours.visible_means.get(n)?)
                .into_iter()
                .enumerate()
                .filter(|&(unit, _)| row[unit].is_nan())
            {
                let chance = if unit % 2 == 1 { (1.0 + mean) / 2.0 } else { mean };
                assert!(
                    (chance - posterior.chance(graph.unit(&format!("0.{unit}"))?)).abs()
                        < tolerance
                );
            }
            if row.iter().all(|value| !value.is_nan()) {
                assert!(
                    (ours.expected_energies[n] - graph.free_energy(&posterior).expected_energy)
                        .abs()
                        < 2.0 * tolerance
                );
            }
        }
    }
    Ok(())
}

#[test]
fn samples_follow_the_graph_with_and_without_known_values() -> Outcome {
    let net = small_net()?;
    let (graph, mut row) = (net.to_graph()?, [f64::NAN; 6]);
    let follows = |drawn: Tensor, row: &[f64]| -> Result<bool> {
        let posterior = graph.posterior(&evidence(&graph, row)?, Key::new(0));
        let shares = numbers(&drawn.gt(0f32)?.to_dtype(drawn.dtype())?.mean(0)?);
        Ok((2..6).all(|unit| {
            (shares[unit] - posterior.chance(graph.unit(&format!("0.{unit}")).unwrap())).abs()
                < 0.025
        }))
    };
    assert!(follows(net.sample(5000, Key::new(1))?, &row)?);
    (row[0], row[1]) = (1.0, -1.0);
    let known = Tensor::new(&[row.map(|x| x as f32)], CPU)?.repeat((5000, 1))?;
    for method in [Method::Exact, Method::Ais] {
        assert!(follows(
            Inference::new(&net, Some(method), Annealing { runs: 4, ..EFFORT })?
                .sample_visible(&known, Key::new(2))?,
            &row
        )?);
    }
    Ok(())
}

#[test]
fn other_rows_do_not_change_a_rows_posterior() -> Outcome {
    let net = small_net()?;
    let (inference, rows) = (
        Inference::new(&net, Some(Method::Ais), Annealing { runs: 2, ..EFFORT })?,
        net.sample(9, Key::new(1))?,
    );
    let alone = inference.posterior(&rows.narrow(0, 5, 1)?, Key::new(2))?.hidden_means;
    assert_eq!(
        gap(&alone, &inference.posterior(&rows, Key::new(2))?.hidden_means.narrow(0, 5, 1)?),
        0.0
    );
    Ok(())
}

#[test]
fn planted_causes_are_found_up_to_order_and_sign() -> Outcome {
    finds_planted_causes(DeltaRule::suited_to(3000, &[6]))
}

#[test]
fn a_hot_start_cools_to_the_true_posterior_and_finds_them_too() -> Outcome {
    finds_planted_causes(DeltaRule { initial_beta: 0.5, ..DeltaRule::suited_to(3000, &[6]) })
}

fn finds_planted_causes(recipe: DeltaRule) -> Outcome {
    let bits = Units::new(Kind::Bernoulli, 24);
    let mut truth = LayeredNet::random(&bits, &[4], 2.5, Key::new(0), CPU)?;
    truth.top_bias = (truth.top_bias - 0.7)?;
    let values = truth.sample(3000, Key::new(1))?;
    let start = LayeredNet::random(&bits, &[6], 0.01, Key::new(2), CPU)?;
    let settings = DeltaRule { epochs: 100, ..recipe };
    let learned = train_belief_net(
        &start,
        &TensorRows::new(values.clone(), bits)?,
        &settings,
        Key::new(3),
        &mut (),
    )?;

    let likelihood = |net| {
        Result::Ok(
            Inference::new(net, None, EFFORT)?
                .log_likelihoods(&values, Key::new(0))?
                .iter()
                .sum::<f64>()
                / 3000.0,
        )
    };
    assert!(likelihood(&learned)? > likelihood(&truth)? - 0.05);
    let directions = |net: &LayeredNet| {
        net.layers[0].weight.broadcast_div(&net.layers[0].weight.sqr()?.sum_keepdim(0)?.sqrt()?)
    };
    let nearest = directions(&truth)?.t()?.matmul(&directions(&learned)?)?.abs()?.max(1)?;
    assert!(numbers(&nearest).iter().all(|&cosine| cosine > 0.95), "{nearest}");
    Ok(())
}
