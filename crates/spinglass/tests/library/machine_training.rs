use candle_core::Tensor;
use spinglass::learn::{Likelihood, Reconstruction, Sampler, maximise_likelihood};
use spinglass::measure::{Annealing, Method, log_likelihood};
use spinglass::model::{Machine, Rbm};
use spinglass::rows::{Rows, TensorRows, smoothed_means};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::brute_force::*;
use crate::support::*;

/// Trains a machine of the same shape as `like`, from small weights.
fn learn(like: &Machine, rows: &dyn Rows, sampler: Sampler, epochs: usize) -> Result<Gibbs> {
    let start = Gibbs::new(like.scaled(0.01)?, &smoothed_means(rows, 1.0)?)?.biased_to_base()?;
    let suited = Likelihood::suited_to(5000, like);
    // A short run needs a high rate to get there at all.
    let rate = if epochs <= 20 { 0.03 } else { suited.rate };
    let settings = Likelihood { epochs, sampler, steps: 2, rate, chains: 50, ..suited };
    maximise_likelihood(&start, rows, &settings, Key::new(0), &mut ())
}

fn exact(gibbs: &Gibbs, rows: &TensorRows) -> Result<f64> {
    Ok(log_likelihood(gibbs, rows, Some(Method::Exact), Annealing::default(), Key::new(0))?.value)
}

#[test]
fn each_kind_of_machine_and_sampler_reaches_the_likelihood_of_a_planted_one() -> Outcome {
    let samplers = [Sampler::Pcd, Sampler::Tempering(3), Sampler::Cd(Reconstruction::Sample)];
    for (truth, sampler) in zoo().into_iter().zip(samplers.into_iter().cycle()) {
        let rows = as_rows(&truth, &truth.sample(5000, Key::new(1))?.rows);
        let (learned, planted) =
            (exact(&learn(&truth.machine, &rows, sampler, 20)?, &rows)?, exact(&truth, &rows)?);
        assert!(learned > planted - 0.02, "{learned} for {planted} by {sampler:?}: {truth:?}");
    }
    Ok(())
}

#[test]
fn planted_couplings_are_recovered_even_through_missing_values() -> Outcome {
    let truth = Gibbs::uniform(general(Units::new(Kind::Spin, 8), 0, false, 0.3))?;
    let whole = truth.sample(50_000, Key::new(1))?.rows;
    for values in [&whole, &with_missing(truth.machine.visible(), &whole, 0.25)] {
        let (rows, start) = (as_rows(&truth, values), Gibbs::uniform(truth.machine.scaled(0.0)?)?);
        let settings = Likelihood::suited_to(rows.len(), &start.machine);
        let learned = maximise_likelihood(&start, &rows, &settings, Key::new(0), &mut ())?;
        let worst = gap(&learned.machine.tensors()[0].1, &truth.machine.tensors()[0].1);
        assert!(worst < 0.05, "{worst}");
    }
    Ok(())
}

#[test]
fn a_row_of_weight_two_is_that_row_twice() -> Outcome {
    let truth = &zoo()[0];
    let values = truth.sample(3, Key::new(1))?.rows;
    let weighted = as_rows(truth, &values).weighted(vec![2.0, 0.0, 1.0])?;
    let repeated = as_rows(truth, &values.index_select(&Tensor::new(&[0u32, 0, 2], CPU)?, 0)?);
    let (first, second) = (
        learn(&truth.machine, &weighted, Sampler::Pcd, 5)?,
        learn(&truth.machine, &repeated, Sampler::Pcd, 5)?,
    );
    for ((_, a), (_, b)) in first.machine.tensors().iter().zip(second.machine.tensors()) {
        assert_eq!(gap(a, &b), 0.0);
    }
    assert!((exact(truth, &weighted)? - exact(truth, &repeated)?).abs() < 1e-9);
    Ok(())
}

#[test]
fn mirrored_modes_get_the_weights_that_they_have_in_the_data() -> Outcome {
    let signs =
        Tensor::from_iter((0..2000).map(|row| if row % 10 < 7 { 1f32 } else { -1.0 }), CPU)?
            .unsqueeze(1)?;
    let values = (normal(0, 2000, 60) + 1.5)?.sign()?.broadcast_mul(&signs)?;
    let spins = Units::new(Kind::Spin, 60);
    let rbm = Rbm::random(spins.clone(), Units::new(Kind::Bernoulli, 4), 1.0, Key::new(0), CPU)?;
    let learned =
        learn(&Machine::Restricted(rbm), &TensorRows::new(values, spins)?, Sampler::Pcd, 1000)?;
    let positive =
        numbers(&learned.sample(4000, Key::new(1))?.rows.sum(1)?.gt(0f32)?).iter().sum::<f64>()
            / 4000.0;
    assert!((positive - 0.7).abs() < 0.05, "{positive}");
    Ok(())
}
