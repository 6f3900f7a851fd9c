use candle_core::Tensor;
use spinglass::measure::*;
use spinglass::model::{Boltzmann, Machine, Rbm};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Error, Key, Result};

use crate::brute_force::*;
use crate::support::*;

const EFFORT: Annealing = Annealing { runs: 50, temperatures: 1000 };

fn evaluate(gibbs: &Gibbs, rows: &Tensor, method: Method) -> Result<LogLikelihood> {
    log_likelihood(gibbs, &as_rows(gibbs, rows), Some(method), EFFORT, Key::new(0))
}

fn plain_rbm(kind: Kind, visible: usize, hidden: usize, weight: f64) -> Result<Gibbs> {
    let rbm =
        Rbm::random(Units::new(kind, visible), Units::new(kind, hidden), 0.0, Key::new(0), CPU)?;
    Gibbs::uniform(Machine::Restricted(Rbm { weight: (&rbm.weight + weight)?, ..rbm }))
}

#[test]
fn the_known_answers() -> Outcome {
    let untrained = evaluate(
        &plain_rbm(Kind::Bernoulli, 10, 3, 0.0)?,
        &normal(0, 4, 10).gt(0f32)?,
        Method::Exact,
    )?;
    assert!((untrained.log_z - 9.0109).abs() < 1e-4 && (untrained.value + 6.9315).abs() < 1e-4);

    let strong = plain_rbm(Kind::Bernoulli, 1, 1, 100.0)?;
    let on = as_rows(&strong, &Tensor::new(&[[1f32]], CPU)?);
    assert_eq!(numbers(&free_energies(&strong, &on, Key::new(0))?), [-100.0]);
    Ok(())
}

#[test]
fn what_cannot_be_computed_is_refused() -> Outcome {
    let large = evaluate(
        &plain_rbm(Kind::Bernoulli, 50, 50, 0.1)?,
        &normal(0, 1, 50).gt(0f32)?,
        Method::Exact,
    );
    assert!(matches!(large, Err(Error::TooManyStates)));
    let unbounded = plain_rbm(Kind::Gaussian, 2, 2, 0.5001)?;
    for method in [Method::Exact, Method::Ais] {
        assert!(
            evaluate(&unbounded, &normal(0, 1, 2), method)
                .unwrap_err()
                .to_string()
                .contains("no normaliser")
        );
    }
    assert!(unbounded.sample(1, Key::new(0)).is_err());
    Ok(())
}

#[test]
fn rectified_units_lack_a_normaliser_only_if_they_can_grow_together() -> Outcome {
    let with_weights = |weights: [[f32; 1]; 2]| {
        let rbm = random_rbm(0, Units::new(Kind::Gaussian, 1), Units::new(Kind::Relu, 2), 0.0);
        Gibbs::uniform(Machine::Restricted(Rbm { weight: Tensor::new(&weights, CPU)?, ..rbm }))
    };
    // Both have a singular value of 1.02.
    let (allied, opposed) = (with_weights([[0.72], [0.72]])?, with_weights([[0.72], [-0.72]])?);
    let rows = &normal(0, 5, 1);
    assert!(
        evaluate(&allied, rows, Method::Ais).unwrap_err().to_string().contains("no normaliser")
    );
    assert!(allied.sample(1, Key::new(0)).is_err());
    let by_quadrature = mass(&weights(&opposed.machine), &[]).ln();
    assert!((evaluate(&opposed, rows, Method::Ais)?.log_z - by_quadrature).abs() < 0.03);
    Ok(())
}

#[test]
fn rectified_units_over_gaussian_ones_are_sampled_and_annealed_as_quadrature_has_it() -> Outcome {
    let rbm = random_rbm(3, Units::new(Kind::Gaussian, 2), Units::new(Kind::Relu, 2), 0.3);
    let gibbs = Gibbs::uniform(Machine::Restricted(rbm))?;
    let rows = gibbs.sample(20_000, Key::new(1))?.rows;
    assert!(moment_gap(&gibbs.machine, &rows) < 0.05);
    let annealed = evaluate(&gibbs, &rows.narrow(0, 0, 50)?, Method::Ais)?;
    assert!((annealed.log_z - mass(&weights(&gibbs.machine), &[]).ln()).abs() < 0.03);
    Ok(())
}

#[test]
fn the_normaliser_is_exact_and_both_kinds_of_ais_come_within_a_tenth_of_a_nat() -> Outcome {
    for gibbs in zoo() {
        let rows = gibbs.sample(50, Key::new(1))?.rows;
        let (exact, annealed) =
            (evaluate(&gibbs, &rows, Method::Exact)?, evaluate(&gibbs, &rows, Method::Ais)?);
        assert!((exact.log_z - mass(&weights(&gibbs.machine), &[]).ln()).abs() < 1e-4, "{gibbs:?}");
        let Annealed { standard_error, reverse } = annealed.annealed.unwrap();
        assert!(
            (annealed.value - exact.value).abs() < 0.1f64.min(4.0 * standard_error),
            "{annealed:?} for {exact:?}"
        );
        assert!(
            (reverse.value - exact.value).abs() < 0.1 && !annealed.estimates_disagree(),
            "{annealed:?} for {exact:?}"
        );
    }
    Ok(())
}

#[test]
fn too_little_annealing_makes_the_estimates_disagree() -> Outcome {
    let gibbs = Gibbs::uniform(Machine::Restricted(random_rbm(
        0,
        Units::new(Kind::Spin, 60),
        Units::new(Kind::Spin, 12),
        1.0,
    )))?;
    let rows = as_rows(&gibbs, &gibbs.sample(50, Key::new(1))?.rows);
    assert!(
        log_likelihood(
            &gibbs,
            &rows,
            Some(Method::Ais),
            Annealing { temperatures: 3, ..EFFORT },
            Key::new(0)
        )?
        .estimates_disagree()
    );
    Ok(())
}

#[test]
fn a_likelihood_is_of_the_known_values_with_missing_values_and_hidden_units_summed_out() -> Outcome
{
    for gibbs in
        zoo().into_iter().filter(|gibbs| !gibbs.machine.visible().any(Kind::is_real_valued))
    {
        let (units, weights) = (gibbs.machine.visible(), weights(&gibbs.machine));
        let rows = with_missing(units, &gibbs.sample(20, Key::new(1))?.rows, 0.3);
        let expected = numbers(&rows)
            .chunks(units.columns())
            .map(|row| (mass(&weights, row) / mass(&weights, &[])).ln())
            .sum::<f64>()
            / 20.0;
        assert!(
            (evaluate(&gibbs, &rows, Method::Exact)?.value - expected).abs() < 1e-4,
            "{gibbs:?}"
        );
    }
    Ok(())
}

#[test]
fn rows_too_open_to_enumerate_are_annealed_to_the_same_answer() -> Outcome {
    let gibbs = Gibbs::uniform(general(Units::new(Kind::Bernoulli, 4), 15, false, 0.7))?;
    let rows = gibbs.sample(8, Key::new(1))?.rows;
    let (exact, annealed) =
        (evaluate(&gibbs, &rows, Method::Exact)?, evaluate(&gibbs, &rows, Method::Ais)?);
    let (exact, annealed) = (exact.value + exact.log_z, annealed.value + annealed.log_z);
    assert!(exact != annealed && (exact - annealed).abs() < 0.05, "{annealed} for {exact}");

    // Hidden bits can be listed, and hidden Gaussians cannot.
    for (gibbs, method, tolerance) in
        [(&zoo()[3], Method::Exact, 1e-4), (&zoo()[5], Method::Ais, 0.05)]
    {
        let half_known = evaluate(gibbs, &Tensor::new(&[[1.5, f32::NAN]], CPU)?, method)?;
        let density = mass(&weights(&gibbs.machine), &[1.5, f64::NAN]) / 0.5;
        assert!((half_known.value + half_known.log_z - density.ln()).abs() < tolerance);
    }
    Ok(())
}

#[test]
fn pseudo_likelihood_multiplies_the_exact_conditionals() -> Outcome {
    let usable = |gibbs: &Gibbs| {
        gibbs.machine.rows_are_states() && !gibbs.machine.visible().any(Kind::is_real_valued)
    };
    for gibbs in zoo().into_iter().filter(usable) {
        let (row, weights) = (gibbs.sample(1, Key::new(1))?.rows, weights(&gibbs.machine));
        let conditionals = gibbs.machine.visible().each().map(|unit| {
            let mut rest = numbers(&row);
            rest[unit.columns].fill(f64::NAN);
            (mass(&weights, &numbers(&row)) / mass(&weights, &rest)).ln()
        });
        let expected: f64 = conditionals.sum();
        assert!((pseudo_likelihoods(&gibbs.machine, &row, &row, 1)?[0] - expected).abs() < 1e-4);
        assert_eq!(pseudo_likelihoods(&gibbs.machine, &row, &(&row * f64::NAN)?, 1)?, [0.0]);
        let thrice = row.repeat((3, 1))?;
        let in_thirds = pseudo_likelihoods(&gibbs.machine, &thrice, &thrice, 3)?;
        assert!((in_thirds.iter().sum::<f64>() / 3.0 - expected).abs() < 1e-4);
    }
    Ok(())
}

#[test]
fn moments_skip_missing_values_and_the_columns_of_one_category() -> Outcome {
    let units: Units = [Kind::Categorical(2), Kind::Bernoulli].into_iter().collect();
    let values =
        Tensor::new(&[[1., 0., 1.], [0., 1., 0.], [1., 0., f32::NAN], [0., 1., f32::NAN]], CPU)?;
    let moments = Moments::of(&spinglass::rows::TensorRows::new(values, units)?)?;
    assert_eq!((moments.means, moments.correlations), (vec![0.5; 3], vec![0.25, -0.25]));
    let agreement = Agreement::between(&[1.0, 2.0, 3.0], &[3.0, 2.0, 1.0]);
    assert!((agreement.r + 1.0).abs() < 1e-12 && (agreement.rms.powi(2) - 8.0 / 3.0).abs() < 1e-12);
    Ok(())
}

#[test]
fn potts_couplings_ignore_the_gauge_and_subtract_the_average_product() -> Outcome {
    // Blocks of J u uᵀ with u = (−1, 0, 1) have the norm 2J, whatever is added to their rows.
    let strength = |a: usize, b: usize| [[0., 3., 1.], [3., 0., 2.], [1., 2., 0f32]][a / 3][b / 3];
    let cell = |a: usize, b: usize| {
        strength(a, b) * ((a % 3) as f32 - 1.0) * ((b % 3) as f32 - 1.0)
            + if a / 3 == b / 3 { 0.0 } else { (a + b) as f32 }
    };
    let weight = Tensor::from_iter((0..81).map(|i| cell(i / 9, i % 9)), CPU)?.reshape((9, 9))?;
    let net = Boltzmann {
        weight,
        ..Boltzmann::random(Units::new(Kind::Categorical(3), 3), 0, false, 0.0, Key::new(0), CPU)?
    };
    let expected = [
        (0, 1, 6.0 - 4.0 * 5.0 / 4.0),
        (0, 2, 2.0 - 4.0 * 3.0 / 4.0),
        (1, 2, 4.0 - 5.0 * 3.0 / 4.0),
    ];
    assert_eq!(couplings(&net)?, expected);
    Ok(())
}
