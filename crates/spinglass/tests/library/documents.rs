use candle_core::{Device, Tensor};
use spinglass::Key;
use spinglass::learn::{Pretraining, pretrain};
use spinglass::measure::{Annealing, Method, document_likelihood};
use spinglass::model::{Machine, Rbm};
use spinglass::rows::TensorRows;
use spinglass::sample::{Chains, Gibbs};
use spinglass::units::{Kind, Units};

use crate::support::*;

const LENGTH: usize = 4;

fn rbm() -> Rbm {
    let visible = Units::new(Kind::Counts { words: 3, length: LENGTH }, 1);
    random_rbm(3, visible, Units::new(Kind::Bernoulli, 2), 0.7)
}

/// Every document of a length with its probability, from a sum over its words in every order.
fn by_enumeration(rbm: &Rbm, length: usize) -> Vec<([f32; 3], f64)> {
    let (weight, b, c) =
        (numbers(&rbm.weight), numbers(&rbm.visible_bias), numbers(&rbm.hidden_bias));
    let mut found: Vec<([f32; 3], f64)> = Vec::new();
    for order in 0..3usize.pow(length as u32) {
        let words = Vec::from_iter((0..length as u32).map(|place| order / 3usize.pow(place) % 3));
        let input = |j: usize| {
            words.iter().map(|&word| weight[3 * j + word] + c[j] / LENGTH as f64).sum::<f64>()
        };
        let own: f64 = words.iter().map(|&word| b[word]).sum();
        let weight = own.exp() * (1.0 + input(0).exp()) * (1.0 + input(1).exp());
        let counts = [0, 1, 2].map(|word| words.iter().filter(|&&it| it == word).count() as f32);
        match found.iter_mut().find(|(known, _)| *known == counts) {
            Some((_, total)) => *total += weight,
            None => found.push((counts, weight)),
        }
    }
    let total: f64 = found.iter().map(|(_, weight)| weight).sum();
    found.into_iter().map(|(counts, weight)| (counts, weight / total)).collect()
}

#[test]
fn exact_draws_and_chains_that_start_from_them_follow_the_replicated_softmax() -> Outcome {
    const DRAWS: usize = 20_000;
    let gibbs = Gibbs::uniform(Machine::Restricted(rbm()))?;
    let chains = Chains::free(gibbs.sample(DRAWS, Key::new(0))?.rows);
    for sweeps in [0, 3] {
        gibbs.run(&chains, sweeps, Key::new(1))?;
        let states = chains.states.to_vec2::<f32>()?;
        for (counts, probability) in by_enumeration(&rbm(), LENGTH) {
            let share =
                states.iter().filter(|state| **state == counts).count() as f64 / DRAWS as f64;
            assert!((share - probability).abs() < 0.012, "{counts:?} after {sweeps} sweeps");
        }
    }
    Ok(())
}

#[test]
fn each_length_has_its_own_normaliser() -> Outcome {
    let documents = [1, 4, 7].map(|length| by_enumeration(&rbm(), length)[2]);
    let scaled = documents
        .map(|(counts, _)| counts.map(|it| it * LENGTH as f32 / counts.iter().sum::<f32>()));
    let rows = TensorRows::new(Tensor::new(&scaled, &Device::Cpu)?, rbm().visible)?;
    let expected = documents.iter().map(|(_, probability)| probability.ln()).sum::<f64>() / 3.0;
    let effort = Annealing { runs: 3000, temperatures: 20 };
    for (method, tolerance) in [(Method::Exact, 1e-4), (Method::Ais, 0.05)] {
        let (found, _) =
            document_likelihood(&rbm(), &rows, &[1, 4, 7], Some(method), effort, Key::new(0))?;
        assert!((found.value - expected).abs() < tolerance, "{found:?} against {expected}");
    }
    Ok(())
}

#[test]
fn a_short_pretraining_on_many_words_starts_from_their_frequencies() -> Outcome {
    // Every document is 20 words from the first 5 of 2,000.
    let units = Units::new(Kind::Counts { words: 2000, length: 20 }, 1);
    let counts = Tensor::full(4f32, (32, 5), CPU)?.pad_with_zeros(1, 0, 1995)?;
    let rows = TensorRows::new(counts.clone(), units.clone())?;
    let mut settings = Pretraining::suited_to(32, &units);
    settings.divergence.epochs = 1;
    let stack = pretrain(&rows, &[20, 10, 2], &settings, Key::new(0), &mut ())?;
    let rebuilt = stack.unroll()?.reconstruct(&counts)?.get(0)?;
    assert!(numbers(&rebuilt)[..5].iter().sum::<f64>() > 19.0);
    Ok(())
}
