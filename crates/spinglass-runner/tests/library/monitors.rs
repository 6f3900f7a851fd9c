//! Notes, progress and cancelling.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

use anyhow::Result;
use candle_core::Device;
use spinglass::Key;
use spinglass::measure::Method;
use spinglass_runner::checkpoint::Checkpoint;
use spinglass_runner::{
    Cancel, Cancelled, Checkpoints, EvalOptions, Event, Family, Monitor, Options, Plan, Sampling,
    Table, train,
};

use crate::support::*;

/// More steps than any test could wait for.
const ENDLESS: usize = 100_000_000;

/// Tells another thread that work is under way.
struct UnderWay {
    cancel: Cancel,
    started: SyncSender<()>,
}

impl Monitor for UnderWay {
    fn event(&self, event: Event) {
        if matches!(event, Event::Step { .. } | Event::Work(_)) {
            let _ = self.started.try_send(());
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

fn cancelled_once_under_way<T>(job: impl FnOnce(Arc<dyn Monitor>) -> Result<T>) -> Cancelled {
    let ((started, has_started), cancel) = (sync_channel(1), Cancel::default());
    let monitor = Arc::new(UnderWay { cancel: cancel.clone(), started });
    std::thread::spawn(move || has_started.recv().map(|()| cancel.cancel()));
    job(monitor).err().expect("this should have been cancelled").downcast().unwrap()
}

#[test]
fn another_thread_cancels_training_sampling_and_annealing() {
    let table = bit_table();
    for &family in Family::ALL {
        let endless = Options { epochs: Some(ENDLESS), ..brief(family) };
        assert!(
            cancelled_once_under_way(|monitor| train(&table, &endless, &*monitor)).at.is_some()
        );
    }
    let sampling = Sampling { steps: Some(ENDLESS), ..Sampling::from(10) };
    let annealing =
        EvalOptions { method: Some(Method::Ais), steps: Some(ENDLESS), ..Default::default() };
    for family in [Family::Rbm, Family::Boltzmann, Family::Dbn] {
        let model = trained(family, &table);
        cancelled_once_under_way(|it| model.with_monitor(it).sample(sampling));
        cancelled_once_under_way(|it| model.with_monitor(it).evaluate(&table, &annealing));
    }
    let (beliefs, rbm) = (trained(Family::BeliefNet, &table), trained(Family::Rbm, &mixed_table()));
    cancelled_once_under_way(|it| beliefs.with_monitor(it).evaluate(&table, &annealing));
    cancelled_once_under_way(|it| {
        rbm.with_monitor(it).sample_given(&mixed_table(), sampling)?.values()
    });
}

#[derive(Default)]
struct Recorder {
    notes: Mutex<Vec<String>>,
    shares: Mutex<Vec<f64>>,
    /// Cancels after this many steps.
    patience: Option<usize>,
}

impl Monitor for Recorder {
    fn event(&self, event: Event) {
        match event {
            Event::Note(note) => self.notes.lock().unwrap().push(note.into()),
            Event::Step { share, .. } => self.shares.lock().unwrap().push(share),
            _ => {}
        }
    }

    fn is_cancelled(&self) -> bool {
        self.patience.is_some_and(|steps| self.shares.lock().unwrap().len() >= steps)
    }

    fn spell(&self, option: &str, value: Option<&str>) -> String {
        format!("{option}=[{}]", value.unwrap_or_default())
    }
}

#[test]
fn notes_come_in_the_monitors_spelling_and_progress_rises_to_one() {
    let recorder = Recorder::default();
    train(&mixed_table(), &brief(Family::Autoencoder), &recorder).unwrap();
    let (notes, shares) =
        (recorder.notes.lock().unwrap().join("\n"), recorder.shares.lock().unwrap());
    assert!(notes.contains("`id` holds identifiers") && notes.contains("hidden=[6,3]"), "{notes}");
    assert!(shares[0] < 0.1 && shares.is_sorted() && (shares[shares.len() - 1] - 1.0).abs() < 1e-9);
}

#[test]
fn a_run_that_is_cancelled_again_and_again_resumes_to_the_same_bits() {
    for &family in Family::ALL {
        let plan = Plan::new(&bit_table(), &brief(family), &()).unwrap();
        let (saved, mut runs) = (Mutex::new(None), 0);
        let save = |state: &Checkpoint| {
            *saved.lock().unwrap() =
                Some(Checkpoint::from_bytes(&state.to_bytes()?, &Device::Cpu)?);
            Ok(())
        };
        let resumed = loop {
            let (resume, recorder) = (
                saved.lock().unwrap().take(),
                Recorder { patience: Some(5), ..Default::default() },
            );
            runs += 1;
            match plan.train_with(Checkpoints { resume, save: &save }, &recorder) {
                Ok(model) => break model,
                Err(error) => assert!(error.is::<Cancelled>(), "{error}"),
            }
        };
        assert!(runs > 1 && tensors(&resumed) == tensors(&plan.train(&()).unwrap()), "{family}");
    }
}

/// Cancels once the samples have been checked, which is just before the percentiles are found.
#[derive(Default)]
struct AtTheClose {
    cancel: Cancel,
    has_stopped_early: AtomicBool,
}

impl Monitor for AtTheClose {
    fn event(&self, event: Event) {
        match event {
            Event::Note(note) if note.starts_with("500 samples") => self.cancel.cancel(),
            Event::Note(note) if note.contains("only overfits") => {
                self.has_stopped_early.store(true, Ordering::Relaxed)
            }
            _ => {}
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

#[test]
fn a_run_that_is_cancelled_in_its_closing_checks_is_finished_by_a_resume() {
    let coins = (0..40 * ROWS).map(|cell| Key::new(0).fold(cell).permutation(2)[0] as u8);
    let table = Table::from_array(Vec::from_iter(coins), &[ROWS, 40]).unwrap();
    let overfitting = Options {
        hidden: Some(vec![40]),
        weight_decay: Some(0.0),
        steps: Some(1),
        chains: Some(10),
        ..Options::new(Family::Rbm)
    };
    for (options, stops_early) in
        [(brief(Family::Nade), false), (brief(Family::Dbn), false), (overfitting, true)]
    {
        let (plan, saved) = (Plan::new(&table, &options, &()).unwrap(), Mutex::new(None));
        let save = |state: &Checkpoint| {
            *saved.lock().unwrap() =
                Some(Checkpoint::from_bytes(&state.to_bytes()?, &Device::Cpu)?);
            Ok(())
        };
        let monitor = AtTheClose::default();
        let stopped = plan.train_with(Checkpoints { resume: None, save: &save }, &monitor);
        assert!(stopped.err().unwrap().is::<Cancelled>());
        assert_eq!(monitor.has_stopped_early.into_inner(), stops_early);

        let (resume, recorder) = (saved.lock().unwrap().take(), Recorder::default());
        let resumed = plan.train_with(Checkpoints { resume, save: &save }, &recorder).unwrap();
        assert!(
            recorder.shares.lock().unwrap().is_empty() && resumed.metadata().percentiles.is_some()
        );
        assert!(tensors(&resumed) == tensors(&plan.train(&()).unwrap()));
    }
}
