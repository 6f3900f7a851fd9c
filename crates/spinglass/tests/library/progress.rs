use std::sync::Mutex;

use candle_core::Tensor;
use spinglass::learn::{Likelihood, maximise_likelihood};
use spinglass::measure::{
    Annealing, Inference, Method, document_likelihood, free_energies, log_likelihood,
};
use spinglass::model::{LayeredNet, Machine};
use spinglass::progress::{Step, Stop, Task, watch};
use spinglass::rows::TensorRows;
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Error, Key, Result};

use crate::support::*;

const EFFORT: Annealing = Annealing { runs: 4, temperatures: 600 };

fn bits(count: usize) -> Units {
    Units::new(Kind::Bernoulli, count)
}

fn machine(size: usize) -> Result<Gibbs> {
    Gibbs::uniform(Machine::Restricted(random_rbm(0, bits(size), bits(size), 0.2)))
}

fn random_bits(rows: usize, columns: usize) -> Result<Tensor> {
    Ok(Key::new(1).uniform((rows, columns), CPU)?.round()?)
}

fn refuse(_: Step) -> std::result::Result<(), Stop> {
    Err("cancelled".into())
}

/// The job must report `task`, count properly, give what it gives unwatched, and stop when told.
fn assert_watchable(task: Task, job: impl Fn(Key) -> Result<Vec<f64>>) -> Outcome {
    let (steps, key) = (Mutex::new(Vec::new()), Key::new(2));
    let note = |step| {
        steps.lock().unwrap().push(step);
        Ok(())
    };
    assert_eq!(watch(&note, || job(key))?, job(key)?);
    let seen = std::mem::take(&mut *steps.lock().unwrap());
    assert!(seen.iter().any(|step| step.task == task && (1..step.total).contains(&step.done)));
    assert!(seen[0].done == 0 && seen.last().is_some_and(|last| last.done == last.total));
    for pair in seen.windows(2) {
        let goes_on = pair[0].total == pair[1].total && pair[0].done <= pair[1].done;
        let starts_anew = pair[0].done == pair[0].total && pair[1].done == 0;
        assert!(goes_on || starts_anew, "{pair:?}");
    }

    let cancel_halfway = |step| {
        note(step)?;
        if steps.lock().unwrap().len() > seen.len() / 2 { refuse(step) } else { Ok(()) }
    };
    let outcome = watch(&cancel_halfway, || job(key));
    assert!(matches!(outcome, Err(Error::Stopped(why)) if why.to_string() == "cancelled"));
    assert_eq!(steps.lock().unwrap().len(), seen.len() / 2 + 1);
    Ok(())
}

#[test]
fn sampling_and_imputing_report_and_can_be_cancelled() -> Outcome {
    let (small, large) = (machine(17)?, machine(30)?);
    let unknown = (random_bits(2, 30)? * f64::NAN)?;
    assert_watchable(Task::Enumerating, |key| Ok(numbers(&small.sample(9, key)?.rows)))?;
    assert_watchable(Task::Sampling, |key| Ok(numbers(&large.sample(9, key)?.rows)))?;
    assert_watchable(Task::Sampling, |key| Ok(numbers(&large.sample_after(600, 9, key)?.rows)))?;
    assert_watchable(Task::Sampling, |key| Ok(numbers(&large.fill(&unknown, key)?)))?;
    assert_watchable(Task::Sampling, |key| Ok(numbers(&large.sample_given(&unknown, key)?)))
}

#[test]
fn likelihoods_report_and_can_be_cancelled() -> Outcome {
    let (small, rows) = (machine(17)?, TensorRows::new(random_bits(600, 17)?, bits(17))?);
    for (task, method) in [(Task::Enumerating, Method::Exact), (Task::Annealing, Method::Ais)] {
        assert_watchable(task, |key| {
            Ok(vec![log_likelihood(&small, &rows, Some(method), EFFORT, key)?.value])
        })?;
    }

    let one_known = Tensor::cat(&[random_bits(600, 1)?, (random_bits(600, 29)? * f64::NAN)?], 1)?;
    let (large, one_known) = (machine(30)?, TensorRows::new(one_known, bits(30))?);
    assert_watchable(Task::Annealing, |key| Ok(numbers(&free_energies(&large, &one_known, key)?)))?;

    let net = LayeredNet::random(&bits(17), &[5], 1.0, Key::new(0), CPU)?;
    let (inference, few) = (Inference::new(&net, Some(Method::Ais), EFFORT)?, random_bits(3, 17)?);
    assert_watchable(Task::Annealing, |key| Ok(inference.posterior(&few, key)?.log_weights))?;

    let words = Units::new(Kind::Counts { words: 3, length: 5 }, 1);
    let document = TensorRows::new(Tensor::new(&[[4f32, 0.0, 1.0]], CPU)?, words.clone())?;
    let rbm = random_rbm(0, words, bits(2), 0.5);
    assert_watchable(Task::Annealing, |key| {
        Ok(vec![
            document_likelihood(&rbm, &document, &[5], Some(Method::Ais), EFFORT, key)?.0.value,
        ])
    })
}

#[test]
fn a_watcher_sees_only_its_own_job_on_its_own_thread_and_no_training() -> Outcome {
    let (model, rows) = (machine(30)?, TensorRows::new(random_bits(40, 30)?, bits(30))?);
    let sample = || model.sample_after(5, 1, Key::new(0)).map(drop);
    watch(&refuse, || {
        std::thread::scope(|scope| scope.spawn(sample).join().unwrap())?;
        watch(&|_| Ok(sample()?), sample)?;
        assert!(sample().is_err());
        Result::Ok(())
    })?;
    sample()?;

    // On a pool's thread, as on a GPU, training stays on the thread that calls it.
    let settings = Likelihood { epochs: 1, ..Likelihood::suited_to(40, &model.machine) };
    let train = || maximise_likelihood(&model, &rows, &settings, Key::new(0), &mut ()).map(drop);
    rayon::scope(|_| watch(&refuse, train))
}
