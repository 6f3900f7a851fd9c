//! Settings that held-out rows choose.

use std::sync::Mutex;

use candle_core::Device;
use spinglass::Key;
use spinglass::learn::Stage;
use spinglass_runner::checkpoint::Checkpoint;
use spinglass_runner::{
    Cancel, Cancelled, Checkpoints, Family, OptimizerChoice, Options, Plan, Table, train,
};

use crate::support::*;

const COLUMNS: usize = 40;

/// Independent coin flips, in which every pattern is chance.
fn coin_flips() -> Table {
    let uniform = Key::new(3).uniform((ROWS, COLUMNS), &Device::Cpu).unwrap().to_vec2::<f32>();
    let bits = Vec::from_iter(uniform.unwrap().into_iter().flatten().map(|it| u8::from(it < 0.5)));
    Table::from_array(bits, &[ROWS, COLUMNS]).unwrap()
}

#[test]
fn an_rbm_gets_a_stronger_penalty_and_a_shorter_run_where_there_is_nothing_to_learn() {
    let planned = |table: &Table, weight_decay| {
        let options = Options { weight_decay, holdout: Some(0.3), ..Options::new(Family::Rbm) };
        let model = train(table, &options, &()).unwrap();
        ["weight_cost", "epochs"]
            .map(|it| model.metadata().settings["training"][it].as_f64().unwrap())
    };
    let (noise, causes) = (planned(&coin_flips(), None), planned(&bit_table(), None));
    assert!(noise[0] > 3.0 * causes[0] && noise[1] == 250.0, "{noise:?} {causes:?}");
    assert_eq!(planned(&coin_flips(), Some(0.001)), [0.001, 1000.0]);
}

#[test]
fn a_run_that_only_overfits_stops_unless_its_epochs_were_given() {
    let last_epoch = |epochs| {
        let (hidden, weight_decay, steps) = (Some(vec![60]), Some(0.0), Some(1));
        let options = Options { hidden, weight_decay, steps, epochs, ..Options::new(Family::Rbm) };
        let model = train(&coin_flips(), &options, &()).unwrap();
        let metadata = &model.checkpoint().metadata;
        let last = metadata.curves.last().unwrap().epoch;
        assert!(2 * metadata.saved_point().unwrap().epoch < last);
        last
    };
    let stopped = last_epoch(None);
    assert!(stopped < 200, "{stopped}");
    assert_eq!(last_epoch(Some(300)), 300);
}

#[test]
fn trials_use_the_rate_that_was_given() {
    let options =
        Options { learning_rate: Some(1e-6), holdout: Some(0.3), ..Options::new(Family::Rbm) };
    let model = train(&coin_flips(), &options, &()).unwrap();
    // So slow a run cannot overfit, so it is neither penalised more nor cut short.
    assert_eq!(model.metadata().settings["training"]["epochs"], 1000);
}

#[test]
fn a_run_that_is_cancelled_among_its_trials_repeats_none() {
    for family in [Family::Rbm, Family::Dbn] {
        let (epochs, holdout, samples) = (Some(400), Some(0.3), Some(0));
        let options = Options { epochs, holdout, samples, ..Options::new(family) };
        let plan = Plan::new(&coin_flips(), &options, &()).unwrap();
        let (trials, saved) = (Mutex::new(Vec::new()), Mutex::new(None));
        let resumed = loop {
            let cancel = Cancel::default();
            let save = |state: &Checkpoint| {
                let progress = state.metadata.progress.filter(|at| at.stage == Stage::Trials);
                if let Some(progress) = progress {
                    trials.lock().unwrap().push(progress.step);
                    *saved.lock().unwrap() = Some(state.to_bytes()?);
                    cancel.cancel();
                }
                Ok(())
            };
            let bytes = saved.lock().unwrap().clone();
            let resume = bytes.map(|bytes| Checkpoint::from_bytes(&bytes, &Device::Cpu).unwrap());
            match plan.train_with(Checkpoints { resume, save: &save }, &cancel) {
                Ok(model) => break model,
                Err(error) => assert!(error.is::<Cancelled>(), "{error}"),
            }
        };
        let trials = trials.into_inner().unwrap();
        assert!(trials.len() > 1 && trials.iter().copied().eq(1..=trials.len()), "{trials:?}");
        assert!(tensors(&resumed) == tensors(&plan.train(&()).unwrap()));
        assert_ne!(resumed.metadata().settings, plan.metadata().settings);
        assert_eq!(plan.difference(resumed.metadata()), None);
        let other = Plan::new(&coin_flips(), &Options { steps: Some(2), ..options }, &()).unwrap();
        assert!(other.difference(resumed.metadata()).unwrap().contains("steps"));
    }
}

#[test]
fn naming_an_autoencoders_default_optimiser_changes_nothing() {
    let [unnamed, named] = [None, Some(OptimizerChoice::Adamw)].map(|optimizer| {
        let options = Options { optimizer, ..Options::new(Family::Autoencoder) };
        Plan::new(&bit_table(), &options, &()).unwrap().metadata().settings.clone()
    });
    assert!(unnamed["finetuning"]["sleep"].as_f64().unwrap() > 0.0);
    assert_eq!(unnamed, named);
}
