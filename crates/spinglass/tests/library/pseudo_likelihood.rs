//! Couplings by pseudo-likelihood, held to planted ones and to autograd.

use candle_core::{Tensor, Var};
use spinglass::learn::{Pseudo, PseudoFit, maximise_pseudo_likelihood};
use spinglass::measure::effective_pairs;
use spinglass::model::{Boltzmann, Machine};
use spinglass::rows::{Rows, TensorRows, smoothed_means};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::brute_force::*;
use crate::support::*;

fn fit(rows: &TensorRows, held_out: Option<&dyn Rows>, settings: Pseudo) -> Result<PseudoFit> {
    let net = Boltzmann::random(rows.units().clone(), 0, false, 0.0, Key::new(0), CPU)?;
    let start = Gibbs::new(Machine::General(net), &smoothed_means(rows, 1.0)?)?.biased_to_base()?;
    maximise_pseudo_likelihood(&start, rows, held_out, &settings, Key::new(1))
}

fn weight(gibbs: &Gibbs) -> &Tensor {
    &gibbs.machine.as_pairwise().unwrap().weight
}

#[test]
fn the_fit_is_where_autograd_finds_no_slope() -> Outcome {
    let units: Units = [Kind::Spin, Kind::Categorical(3), Kind::Bernoulli, Kind::Categorical(4)]
        .into_iter()
        .collect();
    let truth = Gibbs::uniform(general(units.clone(), 0, false, 0.7))?;
    let (values, cost) = (truth.sample(3000, Key::new(2))?.rows, 0.01);
    let weights = Vec::from_iter((0..3000).map(|row| 1.0 + (row % 3) as f32));
    let rows = as_rows(&truth, &values).weighted(weights.clone())?;
    let fitted = fit(&rows, None, Pseudo { weight_cost: Some(cost), ..Pseudo::default() })?.gibbs;

    let net = fitted.machine.as_pairwise().unwrap();
    let (half, bias) = (Var::from_tensor(&(&net.weight / 2.0)?)?, Var::from_tensor(&net.bias)?);
    let whole = ((half.as_tensor() + half.t()?)? * units.coupling_mask(CPU)?)?;
    let losses = units.loss(&values.matmul(&whole)?.broadcast_add(&bias)?, &values)?.sum(1)?;
    let mean = ((losses * Tensor::new(weights, CPU)?)?.mean_all()? / 2.0)?;
    let slopes = (mean + (whole.sqr()?.sum_all()? * f64::from(cost / 2.0))?)?.backward()?;
    for slope in [&half, &bias].map(|it| slopes.get(it).unwrap()) {
        assert!(gap(slope, &slope.zeros_like()?) < 1e-3);
    }
    Ok(())
}

#[test]
fn intervals_of_two_standard_errors_cover_the_planted_couplings() -> Outcome {
    let truth = Gibbs::uniform(general(Units::new(Kind::Spin, 14), 0, false, 0.25))?;
    let mut covered = Vec::new();
    for seed in 0..4 {
        let [rows, held_out] = [(3000, seed), (300, 9 + seed)]
            .map(|(len, seed)| as_rows(&truth, &truth.sample(len, Key::new(seed)).unwrap().rows));
        let fitted =
            fit(&rows, Some(&held_out), Pseudo { standard_errors: true, ..Pseudo::default() })?
                .gibbs;
        let misses = ((weight(&fitted) - weight(&truth))?.abs()?
            / fitted.standard_errors.as_ref().unwrap())?;
        covered.extend(
            numbers(&misses).into_iter().filter(|it| !it.is_nan()).map(|it| f64::from(it < 1.96)),
        );
    }
    let share = covered.iter().sum::<f64>() / covered.len() as f64;
    assert!((0.9..0.98).contains(&share), "{share}");
    Ok(())
}

#[test]
fn an_rbm_with_weak_weights_has_the_couplings_of_its_free_energy() -> Outcome {
    let rbm = random_rbm(0, Units::new(Kind::Spin, 4), Units::new(Kind::Bernoulli, 5), 0.1);
    let states = Tensor::from_iter(
        (0..64).map(|cell| if (cell / 4) >> (cell % 4) & 1 == 1 { 1f32 } else { -1.0 }),
        CPU,
    )?;
    let states = states.reshape((16, 4))?;
    // Each coupling is a Fourier coefficient of the log weight.
    let weighted = states.broadcast_mul(&rbm.free_energy(&states)?.neg()?.unsqueeze(1)?)?;
    let expected = ((states.t()?.matmul(&weighted)? / 16.0)? * rbm.visible.coupling_mask(CPU)?)?;
    let size = gap(&expected, &expected.zeros_like()?);
    assert!(gap(&effective_pairs(&rbm, &states)?.weight, &expected) < 0.05 * size);
    Ok(())
}
