//! A NADE's probabilities, held to enumeration, and its samples and means to those probabilities.

use std::collections::HashMap;

use candle_core::Tensor;
use spinglass::Key;
use spinglass::model::Nade;
use spinglass::units::{Bins, Coding, Kind, Units};

use crate::support::*;

const BINS: usize = 4;

/// A bit, a category, a real value and a spin, with weights that make the orders disagree.
fn random_net() -> Nade {
    let units =
        Units::from_iter([Kind::Bernoulli, Kind::Categorical(3), Kind::Gaussian, Kind::Spin]);
    let coding = Coding::new(&units, vec![Bins::even(BINS).unwrap()]).unwrap();
    let means = Tensor::new(&[0.3f32, 0.2, 0.3, 0.5, 0.0, 0.1], CPU).unwrap();
    let mut net = Nade::independent(coding, &means, &[8, 6], Key::new(0)).unwrap();
    let weights = net.weights.iter_mut().chain([&mut net.presence, &mut net.direct]);
    for (seed, weight) in (0..).zip(weights) {
        *weight = (normal(seed, weight.dims()[0], weight.dims()[1]) * 0.25).unwrap();
    }
    net
}

/// Every state of the discrete units, beside each of these real values.
fn rows_with(reals: &[f32]) -> Vec<Vec<f32>> {
    let row = |state: usize, real| {
        let [a, b, c] = [0, 1, 2].map(|it| f32::from(state / 2 % 3 == it));
        vec![(state % 2) as f32, a, b, c, real, if state < 6 { -1.0 } else { 1.0 }]
    };
    (0..12).flat_map(|state| reals.iter().map(move |&real| row(state, real))).collect()
}

/// A row's discrete states, and the unit interval that its real value lies in.
fn cell(row: &[f32]) -> Vec<i32> {
    row.iter().map(|value| value.floor().clamp(-3.0, 2.0) as i32).collect()
}

/// The probability of each such cell, by integrating the density.
fn integrated(net: &Nade) -> HashMap<Vec<i32>, f64> {
    const STEP: f32 = 0.02;
    let rows = rows_with(&Vec::from_iter((-350..350).map(|n| (n as f32 + 0.5) * STEP)));
    let logs = net.log_likelihoods(&Tensor::new(rows.clone(), CPU).unwrap()).unwrap();
    let mut shares = HashMap::new();
    for (row, log) in rows.iter().zip(logs) {
        *shares.entry(cell(row)).or_default() += log.exp() * f64::from(STEP);
    }
    shares
}

#[test]
fn probabilities_add_up_to_one() -> Outcome {
    let net = random_net();
    assert!((integrated(&net).values().sum::<f64>() - 1.0).abs() < 1e-4);
    let without_reals = net.log_likelihoods(&Tensor::new(rows_with(&[f32::NAN]), CPU)?)?;
    assert!((without_reals.iter().map(|log| log.exp()).sum::<f64>() - 1.0).abs() < 1e-5);
    Ok(())
}

#[test]
fn samples_have_those_probabilities() -> Outcome {
    const COUNT: usize = 60_000;
    let (net, mut counts) = (random_net(), HashMap::<_, f64>::new());
    for row in net.sample(COUNT, Key::new(1))?.to_vec2()? {
        *counts.entry(cell(&row)).or_default() += 1.0;
    }
    for (cell, share) in integrated(&net) {
        let (expected, found) = (share * COUNT as f64, counts.remove(&cell).unwrap_or(0.0));
        assert!((found - expected).abs() < 4.0 * expected.sqrt() + 2.0, "{found} for {expected}");
    }
    assert!(counts.is_empty());
    Ok(())
}

#[test]
fn filling_leaving_out_and_drawing_agree_on_one_missing_unit() -> Outcome {
    let (net, whole) = (random_net(), vec![1f32, 0.0, 0.0, 1.0, 0.7, -1.0]);
    let (left_out, _) = net.leave_one_out(&Tensor::new(vec![whole.clone()], CPU)?)?;
    for columns in [0..1, 1..4, 4..5, 5..6] {
        let mut row = whole.clone();
        row[columns.clone()].fill(f32::NAN);
        let row = Tensor::new(vec![row], CPU)?;
        let (filled, own) =
            (net.fill(&row)?, |all: &Tensor| all.narrow(1, columns.start, columns.len()));
        assert!(gap(&own(&filled)?, &own(&left_out)?) < 1e-5);
        let mut drawn = net.sample_missing(&row.repeat((20_000, 1))?, Key::new(2))?;
        if columns.start == 4 {
            // The mean counts each bin as its middle.
            let middles = ((own(&drawn)?.clamp(-3.9, 3.9)? / 2.0)?.floor()?).affine(2.0, 1.0)?;
            drawn = drawn.slice_assign(&[0..20_000, 4..5], &middles)?;
        }
        assert!(gap(&drawn.mean_keepdim(0)?, &filled) < 0.03, "{columns:?}");
    }
    Ok(())
}
