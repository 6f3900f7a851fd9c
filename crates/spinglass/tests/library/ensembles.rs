use candle_core::Device;
use spinglass::learn::{Supervision, Targets, soft_steps, train_ensemble};
use spinglass::model::Ensemble;
use spinglass::rows::{Rows, TensorRows};
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

/// Labels that are pure noise can be learned, but not by a member that has not seen them.
#[test]
fn members_never_see_their_folds_and_join_into_the_same_network() -> Result<()> {
    let values = Key::new(0).normal((120, 8), &Device::Cpu)?;
    let rows = TensorRows::new(values.clone(), Units::new(Kind::Gaussian, 8))?;
    let classes = Vec::from_iter(Key::new(1).permutation(120).into_iter().map(|it| it % 3));
    let folds = Vec::from_iter((0..120).map(|row| row % 4));
    let start = Ensemble::random(&rows, soft_steps(&rows)?, [4, 3], &[32, 16], Key::new(2))?;
    let (data, settings) = (
        (&rows as &dyn Rows, Targets::Classes(&classes), &folds[..]),
        Supervision::for_tables(120, rows.units()),
    );
    let trained = train_ensemble(&start, data, &settings, Key::new(3), &mut ())?;
    assert!(trained.validation.is_some_and(|found| found.error_rate > 0.5));

    let joined = trained.classifier()?;
    let hits = joined.predict(&values)?.into_iter().zip(&classes).filter(|(a, b)| a == *b).count();
    assert!(hits > 105, "{hits}");
    let gaps = (joined.probabilities(&values)? - trained.predict(&values)?)?;
    assert!(gaps.abs()?.max_all()?.to_scalar::<f32>()? < 1e-4);
    Ok(())
}
