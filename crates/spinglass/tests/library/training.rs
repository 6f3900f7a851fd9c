use candle_core::Tensor;
use spinglass::learn::*;
use spinglass::measure::{Pca, squared_error};
use spinglass::model::{Autoencoder, NamedTensors, Rbm};
use spinglass::rows::{Batch, Rows, TensorRows};
use spinglass::units::{Kind, Units};
use spinglass::{Error, Key, Result};

use crate::support::*;

/// Notes the one value of each row that it is shown.
struct Recorder(Vec<Vec<f64>>);

impl Learner for Recorder {
    type Model = ();

    fn schedule(&self) -> Schedule {
        Schedule { stage: Stage::Training, epochs: 2, batch_size: 10 }
    }

    fn step(&mut self, batch: &Batch, _: &Progress, _: Key) -> Result<()> {
        self.0.push(numbers(&batch.values));
        Ok(())
    }

    fn state(&self) -> NamedTensors {
        Vec::new()
    }

    fn model(&self) -> Result<()> {
        Ok(())
    }
}

#[test]
fn each_epoch_shows_every_row_once_in_a_new_order() -> Outcome {
    for len in [1usize, 3, 11, 13] {
        let values = Tensor::arange(0f32, len as f32, CPU)?.unsqueeze(1)?;
        let mut recorder = Recorder(Vec::new());
        fit(
            &mut recorder,
            &TensorRows::new(values.clone(), Units::new(Kind::Gaussian, 1))?,
            Key::new(0),
            &mut (),
        )?;
        let mut epochs: Vec<_> = recorder.0.chunks(len.div_ceil(10)).map(<[_]>::concat).collect();
        assert!(len < 10 || epochs[0] != epochs[1]);
        epochs.iter_mut().for_each(|epoch| epoch.sort_by(f64::total_cmp));
        assert_eq!(epochs, [numbers(&values), numbers(&values)]);
    }
    Ok(())
}

/// Points on a curve through twenty dimensions, which no straight line follows.
fn curve(len: usize) -> Result<TensorRows> {
    let along = (Key::new(0).uniform((len, 1), CPU)? * 4.0)?;
    let values = along.broadcast_add(&(normal(1, 1, 20) * 3.0)?)?.sin()?.affine(0.5, 0.5)?;
    TensorRows::new(values, Units::new(Kind::Bernoulli, 20))
}

fn train(rows: &TensorRows, sizes: &[usize], finetuning: Finetuning) -> Result<Autoencoder> {
    let mut pretraining = Pretraining::suited_to(rows.len(), rows.units());
    pretraining.divergence.epochs = 10;
    let stack = pretrain(rows, sizes, &pretraining, Key::new(0), &mut ())?;
    finetune(&stack.unroll()?, rows, &finetuning, Key::new(1), &mut ())
}

#[test]
fn either_optimiser_unrolls_a_curve_that_pca_cannot() -> Outcome {
    let rows = curve(200)?;
    let pca = Pca::fit(&rows, 1)?;
    let linear = squared_error(&rows, |batch| pca.reconstruct(batch))?;
    for settings in [Finetuning::suited_to(rows.len(), rows.units()), Finetuning::paper()] {
        let net = train(&rows, &[24, 1], settings)?;
        let error = squared_error(&rows, |batch| net.reconstruct(batch))?;
        assert!(error < 0.25 * linear, "{error} against {linear} with {settings:?}");
    }
    Ok(())
}

#[test]
fn the_sleep_phase_lowers_the_error_of_unseen_rows() -> Outcome {
    // Few rows of a curved surface in many columns, which an encoder can learn by heart.
    let values = normal(0, 1100, 5).matmul(&(normal(1, 5, 60) * 0.5)?)?.sin()?.affine(0.5, 0.5)?;
    let part = |start, len| {
        TensorRows::new(values.narrow(0, start, len)?, Units::new(Kind::Bernoulli, 60))
    };
    let (rows, unseen) = (part(0, 100)?, part(100, 1000)?);
    let suited = Finetuning::suited_to(rows.len(), rows.units());
    let [asleep, awake] = [suited.sleep, 0.0].map(|sleep| {
        let net = train(&rows, &[60, 30, 5], Finetuning { sleep, ..suited })?;
        squared_error(&unseen, |batch| net.reconstruct(batch))
    });
    let (asleep, awake) = (asleep?, awake?);
    assert!(asleep < 0.95 * awake, "{asleep} against {awake}");
    Ok(())
}

#[test]
fn a_fine_ending_has_the_steps_of_sixteen_bits() -> Outcome {
    let rows = curve(1500)?;
    let suited = Finetuning { epochs: 2, ..Finetuning::suited_to(rows.len(), rows.units()) };
    let first_layers = |settings| -> Result<_> {
        Ok(train(&rows, &[190, 130, 3], settings)?.encoder.layers[1].weight.clone())
    };
    let sixteen = first_layers(Finetuning { precision: spinglass::Precision::Bf16, ..suited })?;
    assert_eq!(gap(&first_layers(Finetuning { fine_ending: 1.0, ..suited })?, &sixteen), 0.0);
    if cfg!(target_arch = "x86_64") {
        assert!(gap(&first_layers(Finetuning { fine_ending: 0.5, ..suited })?, &sixteen) > 0.0);
    }
    Ok(())
}

#[test]
fn the_number_of_threads_changes_no_bit() -> Outcome {
    let rows = curve(300)?;
    for settings in [Finetuning::best(60_000, rows.units()), Finetuning::paper()] {
        let [one, three] = [1, 3].map(|threads| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| train(&rows, &[190, 130, 3], Finetuning { epochs: 2, ..settings }))
                .unwrap()
        });
        for ((name, a), (_, b)) in one.tensors().iter().zip(three.tensors()) {
            assert_eq!(gap(a, &b), 0.0, "{name}");
        }
    }
    Ok(())
}

#[test]
fn a_run_that_reaches_nan_names_its_stage() -> Outcome {
    let optimizer = Optimizer::Adamw { rate: 1e30, decay: 0.1 };
    let failure =
        train(&curve(50)?, &[4, 1], Finetuning { optimizer, ..Finetuning::paper() }).unwrap_err();
    assert!(
        matches!(&failure, Error::Diverged { stage, .. } if stage == "fine-tuning"),
        "{failure}"
    );
    Ok(())
}

#[test]
fn contrastive_divergence_finds_planted_patterns_for_any_k_and_reconstruction() -> Outcome {
    let patterns = Tensor::new(&[[1f32, 1., 1., 0., 0., 0.], [0., 0., 0., 1., 1., 1.]], CPU)?;
    let bits = Units::new(Kind::Bernoulli, 6);
    let rows = TensorRows::new(patterns.repeat((50, 1))?, bits.clone())?;
    let every_row = (0..64 * 6).map(|cell| (((cell / 6) >> (cell % 6)) & 1) as f32);
    let every_row = Tensor::from_iter(every_row, CPU)?.reshape((64, 6))?;
    let start = Rbm::random(bits, Units::new(Kind::Bernoulli, 3), 0.1, Key::new(0), CPU)?;
    for (steps, reconstruction) in
        [(1, Reconstruction::Mean), (1, Reconstruction::Sample), (5, Reconstruction::Sample)]
    {
        let settings =
            Divergence { steps, reconstruction, batch_size: 20, ..Divergence::default() };
        let mut learner = Contrastive::new(&start, settings)?;
        fit(&mut learner, &rows, Key::new(1), &mut ())?;
        let rbm = learner.model()?;
        let mass = |rows| -> Result<f64> {
            Ok(numbers(&rbm.free_energy(rows)?).iter().map(|f| (-f).exp()).sum())
        };
        assert!(mass(&patterns)? / mass(&every_row)? > 0.85, "{settings:?}");
    }
    Ok(())
}

#[test]
fn the_paper_recipe_has_the_settings_of_2006() {
    let Pretraining { divergence, bottom_rate, code_rate, initial_std_dev, .. } =
        Pretraining::paper(&Units::new(Kind::Bernoulli, 1));
    let Divergence { epochs, batch_size, rate, weight_cost, low_momentum_epochs, steps, .. } =
        divergence;
    assert_eq!((epochs, batch_size, low_momentum_epochs, steps), (50, 100, 5, 1));
    assert_eq!(
        (rate, bottom_rate, code_rate, weight_cost, initial_std_dev),
        (0.1, 0.1, 0.001, 0.0002, 0.1)
    );
    assert_eq!(Pretraining::paper(&Units::new(Kind::Gaussian, 1)).bottom_rate, 0.001);
    let Finetuning { epochs, batch_size, optimizer, centred, .. } = Finetuning::paper();
    assert_eq!((epochs, batch_size, centred), (200, 1000, false));
    assert_eq!(optimizer, Optimizer::ConjugateGradient { line_searches: 3 });
}

#[test]
fn jitter_doubles_a_short_run_and_lengthens_none_past_fifteen_thousand_steps() {
    let (units, jitter) =
        (Units::new(Kind::Bernoulli, 4), Jitter { shape: [2, 2, 1], std_dev: 0.03 });
    let (short, best) = (Finetuning::suited_to(60_000, &units), Finetuning::best(60_000, &units));
    assert_eq!(short.jittered(jitter, 60_000).epochs, 2 * short.epochs);
    assert_eq!(best.jittered(jitter, 60_000).epochs * (60_000 / best.batch_size), 15_120);
}

#[test]
fn on_bright_pictures_a_limited_shift_leaves_more_units_alive_and_fits_better() -> Outcome {
    let pictures = (normal(0, 1000, 8).matmul(&normal(1, 8, 600))? * 0.04)?.affine(1.0, 0.6)?;
    let rows = TensorRows::new(pictures.clamp(0f32, 1f32)?, Units::new(Kind::Bernoulli, 600))?;
    let live_units_and_error = |largest_shift| -> Result<(usize, f32)> {
        let mut settings = Pretraining::suited_to(rows.len(), rows.units());
        (settings.divergence.epochs, settings.largest_shift) = (20, largest_shift);
        let rbm = &pretrain(&rows, &[400, 2], &settings, Key::new(0), &mut ())?.layers[0];
        let hidden = rbm.upward().means(&pictures)?;
        let live = numbers(&hidden.var(0)?.sqrt()?).into_iter().filter(|&spread| spread > 0.01);
        let misses = (rbm.downward()?.means(&hidden)? - &pictures)?;
        Ok((live.count(), misses.sqr()?.mean_all()?.to_scalar()?))
    };
    let usual = Pretraining::suited_to(rows.len(), rows.units()).largest_shift;
    let (limited, free) = (live_units_and_error(usual)?, live_units_and_error(None)?);
    assert!(limited.0 > 2 * free.0 && limited.1 < free.1 / 2.0, "{limited:?} against {free:?}");
    Ok(())
}
