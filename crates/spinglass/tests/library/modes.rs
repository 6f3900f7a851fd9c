//! Separate clusters, which no chain crosses between.

use candle_core::{DType, Tensor};
use spinglass::learn::{Likelihood, climb_likelihood};
use spinglass::measure::{Annealing, Method, Resemblance, Statistic, log_likelihood};
use spinglass::model::{Boltzmann, Clusters, Machine, Rbm};
use spinglass::modes::{correct_mode_weights, find_clusters, lean_to_clusters};
use spinglass::rows::{Rows, TensorRows, smoothed_means};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::brute_force::with_missing;
use crate::support::*;

const SHARES: [f64; 3] = [0.65, 0.28, 0.07];
const COLUMNS: usize = 60;

/// Rows around three centres, with the given inputs to their units.
struct Planted {
    units: Units,
    centres: Tensor,
}

impl Planted {
    fn new(kind: Kind) -> Result<Self> {
        let units = Units::new(kind, COLUMNS / kind.columns());
        let strength = if kind.is_signed() || kind.is_real_valued() { 1.5 } else { 3.0 };
        let inputs = match kind.is_categorical() {
            true => (normal(1, 3, COLUMNS) * 4.0)?,
            false => (normal(1, 3, COLUMNS).sign()? * strength)?,
        };
        Ok(Self { centres: units.mean(&inputs)?, units })
    }

    fn draw(&self, shares: [f64; 3], len: usize, seed: u64) -> Result<Tensor> {
        let ends = [shares[0], shares[0] + shares[1]];
        let cluster =
            |row| ends.iter().filter(|&&end| row as f64 >= end * len as f64).count() as u32;
        let means =
            self.centres.index_select(&Tensor::from_iter((0..len).map(cluster), CPU)?, 0)?;
        self.units.sample(&means, Key::new(seed))
    }

    fn rows(&self, len: usize, seed: u64) -> Result<TensorRows> {
        TensorRows::new(self.draw(SHARES, len, seed)?, self.units.clone())
    }

    /// By the nearest centre.
    fn shares_of(&self, rows: &Tensor) -> Result<Vec<f64>> {
        let distances = rows.unsqueeze(1)?.broadcast_sub(&self.centres)?.sqr()?.sum(2)?;
        let nearest = distances.argmin(1)?;
        (0..3u32)
            .map(|it| Ok(nearest.eq(it)?.to_dtype(DType::F64)?.mean_all()?.to_scalar()?))
            .collect()
    }
}

fn brief(rows: &dyn Rows, start: &Gibbs) -> Likelihood {
    let suited = Likelihood::suited_to(rows.len(), &start.machine);
    Likelihood { epochs: 60, batch_size: 50, steps: 2, rate: 0.01, chains: 50, ..suited }
}

fn learn(machine: Machine, rows: &dyn Rows) -> Result<Gibbs> {
    let start = Gibbs::new(machine, &smoothed_means(rows, 1.0)?)?.biased_to_base()?;
    let start = lean_to_clusters(start, rows, Key::new(0))?;
    let learned = climb_likelihood(&start, rows, &brief(rows, &start), Key::new(1), &mut ())?;
    correct_mode_weights(&learned, rows, 300, Key::new(2))
}

fn rbm(units: &Units) -> Result<Machine> {
    Ok(Machine::Restricted(Rbm::random(
        units.clone(),
        Units::new(Kind::Bernoulli, 12),
        0.01,
        Key::new(0),
        CPU,
    )?))
}

#[track_caller]
fn assert_shares(found: &[f64]) {
    assert!(
        found.iter().zip(SHARES).all(|(found, share)| (found - share).abs() < 0.04),
        "{found:?}"
    );
}

#[test]
fn each_kind_of_unit_gets_the_weights_that_enumeration_and_annealing_agree_on() -> Outcome {
    for kind in [Kind::Bernoulli, Kind::Spin, Kind::Categorical(3), Kind::Gaussian] {
        let planted = Planted::new(kind)?;
        let rows = planted.rows(1000, 0)?;
        let learned = learn(rbm(&planted.units)?, &rows)?;
        // Twelve hidden units are enumerated, so these draws are exact.
        assert_shares(&planted.shares_of(&learned.sample(4000, Key::new(3))?.rows)?);
        let effort = Annealing { runs: 100, temperatures: 1000 };
        let [exact, annealed] = [Method::Exact, Method::Ais]
            .map(|it| log_likelihood(&learned, &rows, Some(it), effort, Key::new(4)));
        let (exact, annealed) = (exact?.value, annealed?);
        for estimate in [annealed.value, annealed.annealed.unwrap().reverse.value] {
            assert!((estimate - exact).abs() < 0.2, "{kind:?}: {estimate} for {exact}");
        }
    }
    Ok(())
}

#[test]
fn missing_values_leave_the_weights_right() -> Outcome {
    let planted = Planted::new(Kind::Bernoulli)?;
    let values = with_missing(&planted.units, &planted.draw(SHARES, 1000, 0)?, 0.2);
    let learned = learn(rbm(&planted.units)?, &TensorRows::new(values, planted.units.clone())?)?;
    assert_shares(&planted.shares_of(&learned.sample(4000, Key::new(3))?.rows)?);
    Ok(())
}

#[test]
fn a_machine_of_pairs_is_annealed_into_each_mode_in_its_share() -> Outcome {
    let planted = Planted::new(Kind::Spin)?;
    let net = Boltzmann::random(planted.units.clone(), 0, false, 0.0, Key::new(0), CPU)?;
    let learned = learn(Machine::General(net), &planted.rows(1000, 0)?)?;
    assert_shares(&planted.shares_of(&learned.sample(2000, Key::new(3))?.rows)?);
    Ok(())
}

#[test]
fn no_cluster_is_made_of_a_few_rows() -> Outcome {
    let planted = Planted::new(Kind::Bernoulli)?;
    let rows = TensorRows::new(planted.draw([0.6, 0.39, 0.01], 300, 0)?, planted.units.clone())?;
    let rows = rows.weighted((0..300).map(|row| if row < 297 { 1.0 } else { 40.0 }).collect())?;
    let shares = planted.shares_of(find_clusters(&rows, Key::new(0))?.means())?;
    assert!(shares[0] > 0.0 && shares[1] > 0.0 && shares[2] == 0.0, "{shares:?}");
    Ok(())
}

#[test]
fn the_comparison_passes_real_rows_and_names_what_is_wrong_with_others() -> Outcome {
    let planted = Planted::new(Kind::Bernoulli)?;
    let rows = planted.rows(600, 0)?;
    let compare =
        |samples: &Tensor| Resemblance::of(samples, &rows, rows.units(), &|_| (), Key::new(0));
    for seed in 1..10 {
        let found = compare(&planted.draw(SHARES, 500, seed)?)?;
        assert!(found.faults.is_empty(), "{found:?}");
    }
    let found = compare(&planted.draw([0.7, 0.3, 0.0], 500, 1)?)?;
    let lost = found.faults.iter().find(|it| matches!(it.statistic, Statistic::Group(Some(558..))));
    assert!(lost.is_some_and(|it| it.sampled == 0.0), "{found:?}");
    let noise = planted
        .units
        .sample(&normal(0, 150, COLUMNS).ones_like()?.affine(0.5, 0.0)?, Key::new(1))?;
    let strays = compare(&Tensor::cat(&[planted.draw(SHARES, 350, 1)?, noise], 0)?)?;
    assert!((strays.strays - 0.3).abs() < 0.04, "{strays:?}");
    assert!(strays.faults.iter().any(|it| it.statistic == Statistic::Strays));
    Ok(())
}

#[test]
fn a_leaning_start_gives_a_small_cluster_a_unit_of_its_own() -> Outcome {
    let planted = Planted::new(Kind::Bernoulli)?;
    let rows = planted.rows(1000, 0)?;
    let start = Gibbs::new(rbm(&planted.units)?, &smoothed_means(&rows, 1.0)?)?.biased_to_base()?;
    let smallest = TensorRows::new(planted.draw([0.0, 0.0, 1.0], 200, 1)?, planted.units.clone())?;
    let likelihood_after = |start: &Gibbs| {
        let settings = Likelihood { epochs: 10, ..brief(&rows, start) };
        let learned = climb_likelihood(start, &rows, &settings, Key::new(1), &mut ())?;
        log_likelihood(&learned, &smallest, Some(Method::Exact), Annealing::default(), Key::new(0))
    };
    let leaning = likelihood_after(&lean_to_clusters(start.clone(), &rows, Key::new(0))?)?.value;
    let plain = likelihood_after(&start)?.value;
    assert!(leaning > plain + 2.0, "{leaning} against {plain}");
    Ok(())
}

#[test]
fn modes_that_are_tens_of_nats_off_are_corrected() -> Outcome {
    let planted = Planted::new(Kind::Bernoulli)?;
    let rows = planted.rows(1000, 0)?;
    let learned = learn(rbm(&planted.units)?, &rows)?;
    let Machine::Restricted(right) = &learned.machine else { unreachable!() };
    for heavy in 0..3 {
        let toward = (planted.centres.get(heavy)? - planted.centres.mean(0)?)?;
        let wrong = Rbm { visible_bias: (&right.visible_bias + toward)?, ..right.clone() };
        let mut wrong = Gibbs::new(Machine::Restricted(wrong), learned.means())?;
        wrong.modes = Some(find_clusters(&rows, Key::new(0))?);
        assert!(planted.shares_of(&wrong.sample(4000, Key::new(3))?.rows)?[heavy] > 0.999);
        let corrected = correct_mode_weights(&wrong, &rows, 300, Key::new(2))?;
        assert_shares(&planted.shares_of(&corrected.sample(4000, Key::new(3))?.rows)?);
    }
    Ok(())
}

#[test]
fn annealing_finds_a_heavy_mode_that_none_of_the_rows_is_in() -> Outcome {
    // One hidden unit turns on a narrow mode of all ones, which outweighs all the rest by 5 nats.
    let (units, count) = (Units::new(Kind::Bernoulli, COLUMNS), COLUMNS as f64);
    let level = |value: f64, rows: usize| Tensor::full(value as f32, (rows, COLUMNS), CPU);
    let machine = Rbm {
        weight: level(8.0, 1)?,
        visible_bias: level(-4.0, 1)?.squeeze(0)?,
        hidden_bias: Tensor::new(&[5.0 - 4.0 * count as f32], CPU)?,
        ..Rbm::random(units.clone(), Units::new(Kind::Bernoulli, 1), 0.0, Key::new(0), CPU)?
    };
    let (rare, common) = (level(0.018, 1)?, level(0.982, 1)?);
    let mut gibbs = Gibbs::new(Machine::Restricted(machine), &rare.squeeze(0)?)?;
    let rows = TensorRows::new(units.sample(&level(0.018, 100)?, Key::new(1))?, units.clone())?;
    let log_z = |gibbs: &Gibbs, method| {
        let effort = Annealing { runs: 100, temperatures: 4000 };
        Result::Ok(log_likelihood(gibbs, &rows, Some(method), effort, Key::new(2))?.log_z)
    };
    let exact = log_z(&gibbs, Method::Exact)?;
    assert!(exact - log_z(&gibbs, Method::Ais)? > 4.0, "a single base must miss it");
    gibbs.modes = Some(Clusters::new(&units, Tensor::cat(&[rare, common], 0)?)?);
    let annealed = log_z(&gibbs, Method::Ais)?;
    assert!((annealed - exact).abs() < 0.5, "{annealed} for {exact}");
    Ok(())
}
