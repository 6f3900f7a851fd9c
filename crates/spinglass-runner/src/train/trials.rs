//! The first stage of a run that has trials. Each is saved as it ends, and a resumed run skips it.

use std::collections::HashMap;

use anyhow::{Context, Result};
use spinglass::learn::{Progress, Stage, search};

use super::{Checkpoints, Plan};
use crate::checkpoint::{Checkpoint, Metadata, Model};
use crate::family::{Definition, Trial, Trials};
use crate::wording::figure;
use crate::{Cancelled, Monitor};

/// The number of the candidate that the held-out rows choose. `done` are an earlier run's trials.
pub fn choose<D: Definition>(
    trials: &Trials<D>,
    mut done: Vec<Trial>,
    (plan, wrap): (&Plan, fn(D::Model) -> Model),
    checkpoints: Option<&Checkpoints>,
    monitor: &dyn Monitor,
) -> Result<usize> {
    monitor.note(match done.len() {
        0 => "Trying L2 penalties in short runs.".into(),
        count => format!("Resuming the trials of L2 penalties, after {count}."),
    });
    let epochs = trials.candidates.len();
    let after = |step| Progress { stage: Stage::Trials, step, steps_per_epoch: 1, epochs };
    let mut result_of = |number: usize| -> Result<(usize, Trial)> {
        if number == done.len() {
            let (trial, model) = match trials.run(trials.candidates[number].0, &plan.data, monitor)
            {
                Err(error) if error.is::<Cancelled>() => {
                    Err(Cancelled { at: Some(after(number)) })?
                }
                result => result?,
            };
            done.push(trial);
            let progress = Some(after(done.len()));
            let checkpoint = Checkpoint {
                metadata: Metadata { trials: done.clone(), progress, ..plan.metadata.clone() },
                model: wrap(model),
                scaling: plan.data.scaling.clone(),
                training: HashMap::new(),
            };
            checkpoints.map(|checkpoints| (checkpoints.save)(&checkpoint)).transpose()?;
        }
        Ok((number, *done.get(number).context("a trial is missing")?))
    };
    let mut best = result_of(0)?;
    let judge = |(_, trial): &(usize, Trial), (_, best): &(usize, Trial)| trial.beside(best);
    let is_raised = search(&mut best, 1..epochs, |number, _| result_of(number), judge)?;
    let cost = figure(trials.candidates[best.0].0.into());
    monitor.note(match is_raised {
        true => format!("The held-out rows chose an L2 penalty of {cost}."),
        false => format!("The L2 penalty stays at {cost}, since no stronger one helped."),
    });
    Ok(best.0)
}
