use spinglass::graph::{BeliefNet, Ensemble};
use spinglass::model::LayeredNet;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::support::*;

/// A graph with an edge that skips a generation, given with children first.
fn diamond() -> Result<(BeliefNet, Vec<Option<bool>>)> {
    let units = [("seen", -1.0), ("left", 0.5), ("right", -0.5), ("root", 0.3), ("also seen", 0.2)];
    let edges = [
        ("root", "left", -1.5),
        ("root", "right", 2.0),
        ("root", "seen", 1.0),
        ("left", "seen", 2.5),
        ("right", "seen", 1.5),
        ("right", "also seen", -2.0),
    ];
    let net = BeliefNet::new(&units, &edges)?;
    let evidence = net.evidence(&[("seen", true), ("also seen", false)])?;
    Ok((net, evidence))
}

/// Some distribution over the posterior's configurations that is not the posterior.
fn distorted(posterior: &Ensemble, seed: u64) -> Ensemble {
    let weights = numbers(&normal(seed, 1, posterior.0.len()).exp().unwrap());
    let total: f64 = weights.iter().sum();
    Ensemble(
        posterior
            .0
            .iter()
            .zip(weights)
            .map(|((state, _), weight)| (state.clone(), weight / total))
            .collect(),
    )
}

/// The ensemble after every member has drawn one unit anew.
fn after_a_visit(net: &BeliefNet, ensemble: &Ensemble, unit: usize) -> Ensemble {
    let shares = ensemble.0.iter().map(|(state, _)| {
        let alike = ensemble
            .0
            .iter()
            .filter(|(other, _)| (0..state.len()).all(|i| i == unit || other[i] == state[i]));
        (
            state.clone(),
            alike.map(|(_, share)| share).sum::<f64>() * chance_of_own_state(net, state, unit),
        )
    });
    Ensemble(shares.collect())
}

fn chance_of_own_state(net: &BeliefNet, state: &[bool], unit: usize) -> f64 {
    1.0 / (1.0 + (net.log_odds(state, unit) * if state[unit] { -1.0 } else { 1.0 }).exp())
}

#[test]
fn a_truck_explains_an_earthquake_away() -> Outcome {
    let net = BeliefNet::new(
        &[("truck", -10.0), ("quake", -10.0), ("jump", -20.0)],
        &[("truck", "jump", 20.0), ("quake", "jump", 20.0)],
    )?;
    let evidence = net.evidence(&[("jump", true)])?;
    assert!((net.log_probability(&evidence)?.exp() - 4.540e-5).abs() < 1e-8);
    for (state, probability) in net.posterior(&evidence, Key::new(0)).0 {
        assert!(
            (probability / if state[0] == state[1] { 4.540e-5 } else { 0.499955 } - 1.0).abs()
                < 2e-4
        );
    }
    Ok(())
}

#[test]
fn a_cycle_or_a_stranger_is_named() {
    let units = [("a", 0.0), ("b", 0.0), ("c", 0.0), ("d", 0.0)];
    let refusal = |edges: &[_]| BeliefNet::new(&units, edges).unwrap_err().to_string();
    assert!(
        refusal(&[("b", "a", 1.0), ("b", "c", 1.0), ("c", "d", 1.0), ("d", "b", 1.0)])
            .ends_with("cycle: b → c → d → b")
    );
    assert!(refusal(&[("a", "a", 1.0)]).ends_with("cycle: a → a"));
    assert!(refusal(&[("e", "a", 1.0)]).ends_with("called e"));
}

#[test]
fn ancestral_and_gibbs_samples_follow_enumeration() -> Outcome {
    let (net, evidence) = diamond()?;
    let ancestral =
        Ensemble::of_samples((0..20_000).map(|seed| net.sample(Key::new(seed))).collect());
    for (state, share) in &ancestral.0 {
        assert!((share - (-net.cost(state)).exp()).abs() < 0.01);
    }
    let (exact, sampled) = (
        net.posterior(&evidence, Key::new(0)),
        net.sampled_posterior(&evidence, 20_000, 10, Key::new(0)),
    );
    assert!((0..5).all(|unit| (exact.chance(unit) - sampled.chance(unit)).abs() < 0.012));
    Ok(())
}

#[test]
fn too_many_unseen_units_are_sampled() -> Outcome {
    let net = LayeredNet::random(&Units::new(Kind::Bernoulli, 1), &[21], 0.0, Key::new(0), CPU)?
        .to_graph()?;
    let evidence = net.evidence(&[("0.0", true)])?;
    assert!(net.log_probability(&evidence).is_err());
    assert!((net.posterior(&evidence, Key::new(0)).chance(3) - 0.5).abs() < 0.06);
    Ok(())
}

#[test]
fn the_free_energy_is_least_at_the_posterior_where_it_is_the_surprise() -> Outcome {
    let (net, evidence) = diamond()?;
    let (posterior, surprise) =
        (net.posterior(&evidence, Key::new(0)), -net.log_probability(&evidence)?);
    assert!((net.free_energy(&posterior).total() - surprise).abs() < 1e-12);
    assert!(
        (0..50).all(|seed| net.free_energy(&distorted(&posterior, seed)).total() > surprise + 1e-3)
    );
    Ok(())
}

#[test]
fn gibbs_obeys_detailed_balance_and_never_raises_the_free_energy() -> Outcome {
    let (net, evidence) = diamond()?;
    let posterior = net.posterior(&evidence, Key::new(0));
    let unseen = (0..5).filter(|&unit| evidence[unit].is_none());
    for (unit, (state, share)) in
        unseen.clone().flat_map(|unit| posterior.0.iter().map(move |member| (unit, member)))
    {
        let mut flipped = state.clone();
        flipped[unit] = !state[unit];
        let other_share = posterior.0.iter().find(|(other, _)| *other == flipped).unwrap().1;
        assert!(
            (share * chance_of_own_state(&net, &flipped, unit)
                - other_share * chance_of_own_state(&net, state, unit))
            .abs()
                < 1e-12
        );
    }
    let mut ensemble = distorted(&posterior, 0);
    for unit in unseen.cycle().take(60) {
        let next = after_a_visit(&net, &ensemble, unit);
        assert!(net.free_energy(&next).total() <= net.free_energy(&ensemble).total() + 1e-12);
        ensemble = next;
    }
    assert!((net.free_energy(&ensemble).total() + net.log_probability(&evidence)?).abs() < 1e-6);
    Ok(())
}

#[test]
fn a_small_step_of_the_delta_rule_lowers_the_free_energy_and_climbs_the_likelihood() -> Outcome {
    let (net, evidence) = diamond()?;
    let posterior = net.posterior(&evidence, Key::new(0));
    for ensemble in [distorted(&posterior, 0), posterior.clone()] {
        assert!(
            net.learn(&ensemble, 0.01).free_energy(&ensemble).total()
                < net.free_energy(&ensemble).total()
        );
    }
    // Along the gradient itself, and only there, the gain is the step's squared length over the rate.
    let (rate, pairs) = (1e-6, (0..5).flat_map(|child| (0..5).map(move |parent| (parent, child))));
    let moved = net.learn(&posterior, rate);
    let weights = pairs.filter_map(|(parent, child)| {
        Some(moved.weight(parent, child)? - net.weight(parent, child)?)
    });
    let squared_length: f64 = weights
        .chain((0..5).map(|unit| moved.bias(unit) - net.bias(unit)))
        .map(|step| step * step)
        .sum();
    let gain = moved.log_probability(&evidence)? - net.log_probability(&evidence)?;
    assert!((gain * rate / squared_length - 1.0).abs() < 1e-4);
    assert_eq!(moved.weight(net.unit("left")?, net.unit("also seen")?), None);
    Ok(())
}
