//! The permutation test of samples, on rows whose faults are planted.

use candle_core::{DType, Tensor};
use spinglass::measure::{Resemblance, Statistic};
use spinglass::rows::TensorRows;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

use crate::support::*;

/// Normal columns, in which one cause has this share of the variance.
fn sharing(share: f64, (len, columns): (usize, usize), seed: u64) -> Result<Tensor> {
    let cause = (normal(2 * seed, len, 1) * share.sqrt())?;
    Ok((normal(2 * seed + 1, len, columns) * (1.0 - share).sqrt())?.broadcast_add(&cause)?)
}

fn compare(samples: &Tensor, real: Tensor, kind: Kind) -> Result<Resemblance> {
    let units = Units::new(kind, real.dim(1)?);
    Resemblance::of(samples, &TensorRows::new(real, units.clone())?, &units, &|_| (), Key::new(0))
}

fn with_column(rows: &Tensor, at: usize, column: &Tensor) -> Result<Tensor> {
    Ok(rows.slice_scatter(column, 1, at)?)
}

#[test]
fn chance_hardly_ever_fails_it_even_on_few_rows() -> Outcome {
    let mut alarms = 0;
    for seed in 0..100 {
        let (samples, real) = (sharing(0.4, (60, 5), seed)?, sharing(0.4, (30, 5), 100 + seed)?);
        alarms += usize::from(!compare(&samples, real, Kind::Gaussian)?.faults.is_empty());
    }
    assert!(alarms <= 2, "{alarms}");
    Ok(())
}

#[test]
fn a_column_that_is_shifted_or_cut_loose_or_left_blank_is_named_first() -> Outcome {
    for seed in 0..10 {
        let (rows, at) = (sharing(0.4, (500, 10), seed)?, seed as usize);
        let (own, noise) = (rows.narrow(1, at, 1)?, normal(50 + seed, 500, 1));
        let blanks = noise.gt(0.8)?.where_cond(&(&own * f64::NAN)?, &own)?;
        for column in [(&own + 0.5)?, noise, blanks] {
            let real = sharing(0.4, (1000, 10), 10 + seed)?;
            let found = compare(&with_column(&rows, at, &column)?, real, Kind::Gaussian)?;
            assert_eq!(found.mismatched_units().first(), Some(&at), "{found:?}");
        }
    }
    Ok(())
}

#[test]
fn correlations_too_weak_to_see_in_any_pair_show_in_the_spread() -> Outcome {
    let raster = |share, len, seed| {
        Result::Ok(sharing(share, (len, 80), seed)?.gt(1.0)?.to_dtype(DType::F32)?)
    };
    let found = compare(&raster(0.02, 500, 0)?, raster(0.06, 2000, 1)?, Kind::Bernoulli)?;
    let spread = found.faults.iter().find(|it| it.statistic == Statistic::Spread);
    assert!(spread.is_some_and(|it| it.sampled < it.real), "{found:?}");
    let found = compare(&raster(0.06, 500, 0)?, raster(0.06, 2000, 1)?, Kind::Bernoulli)?;
    assert!(found.faults.is_empty(), "{found:?}");
    Ok(())
}
