use candle_core::Tensor;
use spinglass::model::{Boltzmann, Machine};
use spinglass::sample::{Chains, Gibbs};
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::brute_force::*;
use crate::support::*;

/// Every two units of one kind coupled alike, with the biases that `bias` gives each column.
fn all_to_all(
    kind: Kind,
    count: usize,
    coupling: f64,
    bias: impl Fn(usize) -> f32,
) -> Result<Gibbs> {
    let net = Boltzmann::random(Units::new(kind, count), 0, false, 0.0, Key::new(0), CPU)?;
    let (n, q) = (net.bias.elem_count(), kind.columns());
    let alike = Tensor::from_iter((0..n * n).map(|cell| f32::from(cell / n % q == cell % q)), CPU)?
        .reshape((n, n))?;
    let weight = ((alike * net.visible.coupling_mask(CPU)?)? * coupling)?;
    Gibbs::uniform(Machine::General(Boltzmann {
        weight,
        bias: Tensor::from_iter((0..n).map(bias), CPU)?,
        ..net
    }))
}

fn mean(values: &Tensor) -> f64 {
    numbers(values).iter().sum::<f64>() / values.elem_count() as f64
}

#[test]
fn two_spins_have_the_known_correlation_and_conditional() -> Outcome {
    let gibbs = all_to_all(Kind::Spin, 2, 0.5, |_| 0.0)?;
    for draws in [gibbs.sample(40_000, Key::new(0))?, gibbs.sample_after(10, 40_000, Key::new(0))?]
    {
        assert!(
            (mean(&(draws.rows.get_on_dim(1, 0)? * draws.rows.get_on_dim(1, 1)?)?) - 0.4621).abs()
                < 0.015
                && !draws.poorly_mixed
        );
    }
    let known = Tensor::new(&[[1.0, f32::NAN]], CPU)?;
    assert!(((1.0 + numbers(&gibbs.fill(&known, Key::new(0))?)[1]) / 2.0 - 0.7311).abs() < 1e-4);
    let known = known.repeat((10_000, 1))?;
    for drawn in [
        gibbs.sample_given(&known, Key::new(0))?,
        gibbs.sample_given_after(1, &known, Key::new(0))?,
    ] {
        assert_eq!(mean(&drawn.get_on_dim(1, 0)?), 1.0);
        assert!(((1.0 + mean(&drawn.get_on_dim(1, 1)?)) / 2.0 - 0.7311).abs() < 0.015);
    }
    Ok(())
}

#[test]
fn draws_follow_the_model_and_sweeps_keep_them_there() -> Outcome {
    for gibbs in zoo() {
        let exact = gibbs.sample(40_000, Key::new(0))?.rows;
        assert!(moment_gap(&gibbs.machine, &exact) < 0.04, "{gibbs:?}");
        // Hidden units of a general machine are part of the state, and settle in given the row.
        let chains = Chains::free(gibbs.complete(&exact, 10, Key::new(1))?);
        gibbs.run(&chains, 3, Key::new(2))?;
        let swept = chains.states.narrow(1, 0, exact.dim(1)?)?;
        assert!(
            gap(&swept, &exact) > 0.5 && moment_gap(&gibbs.machine, &swept) < 0.04,
            "{gibbs:?}"
        );
    }
    Ok(())
}

#[test]
fn beta_scales_the_energy() -> Outcome {
    let draws = all_to_all(Kind::Spin, 2, 0.5, |_| 0.0)?.at(2.0)?.sample(40_000, Key::new(0))?.rows;
    assert!(
        (mean(&(draws.get_on_dim(1, 0)? * draws.get_on_dim(1, 1)?)?) - 1f64.tanh()).abs() < 0.015
    );
    Ok(())
}

#[test]
fn modes_that_no_chain_crosses_between_get_their_true_shares() -> Outcome {
    // All thirty units agree, so a mode's log weight is thirty times its state's bias.
    let shares = [0.6f32, 0.3, 0.1];
    let gibbs = all_to_all(Kind::Categorical(3), 30, 0.5, |column| shares[column % 3].ln() / 30.0)?;
    let draws = gibbs.sample(1000, Key::new(0))?;
    for (found, share) in numbers(&draws.rows.mean(0)?).into_iter().zip(shares) {
        assert!((found - f64::from(share)).abs() < 0.06, "{found} for {share}");
    }
    assert!(!draws.poorly_mixed && gibbs.sample_after(200, 10, Key::new(0))?.poorly_mixed);
    Ok(())
}

#[test]
fn few_missing_values_are_filled_exactly() -> Outcome {
    for gibbs in
        zoo().into_iter().filter(|gibbs| !gibbs.machine.visible().any(Kind::is_real_valued))
    {
        let (units, weights) = (gibbs.machine.visible(), weights(&gibbs.machine));
        let rows = with_missing(units, &gibbs.sample(10, Key::new(1))?.rows, 0.5);
        let (filled, rows) = (numbers(&gibbs.fill(&rows, Key::new(2))?), numbers(&rows));
        for (row, filled) in rows.chunks(units.columns()).zip(filled.chunks(units.columns())) {
            for (column, ours) in filled.iter().enumerate() {
                let tilted: Vec<_> = weights
                    .iter()
                    .map(|(state, weight)| (state.clone(), weight * state[column]))
                    .collect();
                assert!((ours - mass(&tilted, row) / mass(&weights, row)).abs() < 1e-4);
            }
        }
    }
    Ok(())
}

#[test]
fn many_missing_values_that_exclude_each_other_are_tempered_and_other_rows_change_nothing()
-> Outcome {
    // Just one bit can be on, and the first has half of the chance.
    let gibbs =
        all_to_all(
            Kind::Bernoulli,
            21,
            -24.0,
            |column| if column == 0 { 12.0 + 19f32.ln() } else { 12.0 },
        )?;
    let mut row = [f32::NAN; 21];
    row[20] = 0.0;
    let known = Tensor::new(&[row], CPU)?;
    let drawn = gibbs.sample_given(&known.repeat((1000, 1))?, Key::new(0))?;
    assert!(
        (mean(&drawn.get_on_dim(1, 0)?) - 0.5).abs() < 0.06
            && mean(&drawn.get_on_dim(1, 20)?) == 0.0
    );
    let first = (0..20)
        .map(|seed| Ok(numbers(&gibbs.fill(&known, Key::new(seed))?)[0]))
        .sum::<Result<f64>>()?
        / 20.0;
    assert!((first - 0.5).abs() < 0.08, "{first}");

    // A NaN may hold any bits.
    let junk =
        Tensor::new(&[row.map(|x| if x.is_nan() { f32::from_bits(0xffc0_1234) } else { x })], CPU)?;
    let among_others = gibbs.fill(&Tensor::cat(&[&known.roll(5, 1)?, &junk], 0)?, Key::new(0))?;
    assert_eq!(gap(&among_others.narrow(0, 1, 1)?, &gibbs.fill(&known, Key::new(0))?), 0.0);
    Ok(())
}

#[test]
fn beta_narrows_gaussian_units_too() -> Outcome {
    // On both sides they are jointly normal, so β keeps the mean and divides the variance.
    let gibbs = &zoo()[5];
    let warm = gibbs.sample_after(30, 20_000, Key::new(0))?.rows;
    let widths = gibbs.machine.visible().std_devs_at(4.0, CPU)?;
    let cold = gibbs.at(4.0)?.sample_after(30, 20_000, Key::new(1))?.rows.broadcast_mul(&widths)?;
    assert!(
        gap(&cold.mean(0)?, &warm.mean(0)?) < 0.03
            && gap(&(cold.var(0)? * 4.0)?, &warm.var(0)?) < 0.06
    );
    Ok(())
}
