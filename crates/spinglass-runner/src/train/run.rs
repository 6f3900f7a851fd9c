//! The observer of every stage of a run: it measures, keeps the best epoch, saves and resumes.

use std::cmp::Ordering;
use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, bail, ensure};
use candle_core::{DType, Tensor};
use candle_nn::VarBuilder;
use spinglass::Stop;
use spinglass::learn::{KEPT, Learner, Observer, Progress};
use spinglass::model::{Scaling, prefixed};

use super::closing::SampleCheck;
use super::{Checkpoints, Plan};
use crate::checkpoint::{Capabilities, Checkpoint, Imputer, Metadata, Model};
use crate::family::{Definition, InTraining, Samples, Supervisor, Work};
use crate::history::{CurvePoint, Outcome, StoredCheck, stopping_point};
use crate::{Cancelled, Event, Monitor};

const SHORTEST_SAVE_GAP: Duration = Duration::from_secs(3);
/// The gap after a save is at least this many times as long as the save took.
const WORK_PER_SAVE: u32 = 50;
/// Longer learning curves lose every other point, to keep the file's header small.
const MOST_POINTS: usize = 20_000;
/// An epoch of a small table is a few steps, and its networks may fit noise before they find a pattern.
const FEWEST_FOLDED_STEPS: usize = 400;

pub struct Run<'a, D: Definition> {
    definition: &'a D,
    wrap: fn(D::Model) -> Model,
    plan: &'a Plan,
    monitor: &'a dyn Monitor,
    checkpoints: Option<Checkpoints<'a>>,
    /// The plan's, with the learning curves so far.
    metadata: Metadata,
    work: Work,
    /// Where an earlier run left off, until that stage begins.
    resume: Option<(Progress, HashMap<String, Tensor>)>,
    /// The main stage's model at its lowest loss so far.
    best: Option<(CurvePoint, D::Model)>,
    /// Why the learner was stopped. Its own error would hide the type.
    failure: Option<Error>,
    /// Whether the main stage is to end early.
    only_overfits: bool,
    /// The run as it ended, which is saved if it is cancelled before the model is finished.
    ending: Option<Checkpoint>,
    has_warned_of_graphs: bool,
    started: Instant,
    earlier_seconds: f64,
    next_save: Instant,
}

impl<'a, D: Definition> Run<'a, D> {
    pub fn new(
        (definition, metadata): (&'a D, Metadata),
        wrap: fn(D::Model) -> Model,
        plan: &'a Plan,
        mut checkpoints: Option<Checkpoints<'a>>,
        monitor: &'a dyn Monitor,
    ) -> Result<Self> {
        let (partial, started) =
            (checkpoints.as_mut().and_then(|it| it.resume.take()), Instant::now());
        let mut run = Self {
            definition,
            wrap,
            plan,
            monitor,
            checkpoints,
            metadata,
            work: definition.work(&plan.data),
            resume: None,
            best: None,
            failure: None,
            only_overfits: false,
            ending: None,
            has_warned_of_graphs: false,
            started,
            earlier_seconds: 0.0,
            next_save: started + SHORTEST_SAVE_GAP,
        };
        partial.map(|partial| run.continue_from(partial)).transpose()?;
        Ok(run)
    }

    fn continue_from(&mut self, Checkpoint { metadata, training, .. }: Checkpoint) -> Result<()> {
        let progress = metadata.progress.context("that checkpoint is of a finished run")?;
        self.metadata.curves = metadata.curves.clone();
        self.earlier_seconds = metadata.curves.last().map_or(0.0, |point| point.seconds);
        if let Some(point) = metadata.best_point() {
            let tensors =
                VarBuilder::from_tensors(training.clone(), DType::F32, self.plan.device());
            self.best = Some((point.clone(), D::load(&metadata.shape(), tensors.pp("best"))?));
        }
        self.monitor.note(format!("Resuming {}.", stopping_point(&progress)));
        self.resume = Some((progress, training));
        Ok(())
    }

    pub fn complete(mut self) -> Result<Checkpoint> {
        let (definition, Plan { data, key, .. }) = (self.definition, self.plan);
        let last = self.monitor.watching(|| definition.train(data, *key, &mut self));
        let last = last.map_err(|cause| self.failure.take().unwrap_or(cause))?;
        let finished = self.finish(last);
        if !self.monitor.is_cancelled() {
            return finished;
        }
        let saved = self.checkpoints.as_ref().zip(self.ending.as_ref());
        saved.map(|(checkpoints, ending)| (checkpoints.save)(ending)).transpose()?;
        bail!(Cancelled { at: self.ending.and_then(|ending| ending.metadata.progress) })
    }

    /// Measures the last model, or the best if the last is clearly worse.
    fn finish(&self, last: D::Model) -> Result<Checkpoint> {
        let (definition, Plan { data, key, .. }) = (self.definition, self.plan);
        let kept = match (&self.best, self.metadata.curves.last()) {
            (Some((best, model)), Some(end)) if D::ABOUT.tolerance.is_exceeded(end, best) => {
                let (epoch, best, end) = (best.epoch, best.headline(), end.headline());
                self.monitor.note(format!(
                    "Keeping epoch {epoch} ({best}), since the last was worse ({end})."
                ));
                model
            }
            _ => &last,
        };
        let kept = &self.monitor.watching(|| definition.calibrate(kept, data))?;
        // A dbn is judged by its first layer, and only the last model is sure to have its scales.
        let judged = if last.std_devs().is_some() { &last } else { kept };
        let outcome = self.monitor.watching(|| definition.compare(judged, data));
        self.monitor.ensure_running()?;
        let outcome = outcome.inspect_err(|cause| {
            self.monitor.warn(format!(
                "the model is trained, but was not compared with a baseline: {cause:#}"
            ));
        });
        let outcome = outcome.ok().map(|outcome| self.cross_validated(outcome));
        let (means, outcome) = (kept.means()?, outcome.filter(|it| it.gain().is_finite()));
        let missingness = self.monitor.watching(|| definition.missingness(kept, data, *key))?;
        let metadata = Metadata { missingness, ..self.metadata.clone() };
        let scaling = self.scaling_for(&last)?;
        let check = SampleCheck {
            count: self.plan.samples,
            temperatures: definition.temperatures(data),
            sweeps_in_training: definition.sweeps(data),
            is_length_given: !self.plan.may_stop_early,
            key: *key,
        };
        let resemblance = self
            .monitor
            .watching(|| check.run(kept, last.std_devs(), (data, &metadata), self.monitor));
        self.monitor.ensure_running()?;
        let resemblance = resemblance.unwrap_or_else(|cause| {
            self.monitor
                .warn(format!("the model is trained, but its samples were not checked: {cause:#}"));
            None
        });
        let metadata = Metadata {
            means,
            outcome,
            resemblance: resemblance.map(StoredCheck::Current),
            filling_passes: kept.as_imputer().and_then(Imputer::filling_passes),
            ..metadata
        };
        // Built as opening its file would build it, now that the scaling has the learned scales.
        let tensors = HashMap::from_iter(kept.tensors());
        let tensors = VarBuilder::from_tensors(tensors, DType::F32, self.plan.device());
        let model = (self.wrap)(D::load(&metadata.shape(), tensors)?);
        let mut checkpoint = Checkpoint { metadata, model, scaling, training: HashMap::new() };
        let percentiles = self
            .monitor
            .watching(|| self.plan.percentiles(&checkpoint, D::SCORES_WANTED, self.monitor));
        checkpoint.metadata.percentiles = percentiles.ok().flatten();
        Ok(checkpoint)
    }

    /// If the run had folds, their figure replaces the one for rows that the model has learned.
    fn cross_validated(&self, outcome: Outcome) -> Outcome {
        let point = self.metadata.saved_point().filter(|_| self.plan.data.is_cross_validated);
        match point.filter(|point| !point.held_out.is_empty()).and_then(CurvePoint::loss) {
            Some(figure) => Outcome { held_out: true, figure, ..outcome },
            None => outcome,
        }
    }

    fn scaling_for(&self, model: &D::Model) -> Result<Scaling> {
        let scaling = self.plan.data.scaling.clone();
        let Some(std_devs) = model.std_devs() else { return Ok(scaling) };
        Ok(Scaling { scale: (&scaling.scale * std_devs)?, ..scaling })
    }

    /// Of the whole run's work.
    fn share_done(&self, progress: &Progress) -> f64 {
        let done = self.work.iter().map(|(stage, work)| match stage.cmp(&progress.stage) {
            Ordering::Less => *work,
            Ordering::Equal => work * progress.step as f64 / progress.steps().max(1) as f64,
            Ordering::Greater => 0.0,
        });
        let all: f64 = self.work.iter().map(|(_, work)| work).sum();
        if all > 0.0 { done.sum::<f64>() / all } else { 1.0 }
    }

    /// Returns the steps that the stage has taken already.
    fn enter<L: InTraining<D::Model>>(
        &mut self,
        start: &Progress,
        learner: &dyn Learner<Model = L>,
    ) -> Result<usize> {
        if let Some((_, tensors)) = self.resume.as_ref().filter(|(at, _)| at.stage > start.stage) {
            restore(
                learner.state().into_iter().filter(|(name, _)| name.starts_with(KEPT)),
                tensors,
            )?;
            return Ok(start.steps());
        }
        let resume = self.resume.take();
        let progress = resume.as_ref().map_or(start, |(saved, _)| saved);
        self.monitor.event(Event::Stage { progress, share: self.share_done(progress) });
        match &resume {
            Some((_, tensors)) => restore(learner.state(), tensors)?,
            None if start.stage.is_main() => self.measure(start, &learner.model()?)?,
            None => {}
        }
        self.end_if_done(progress, learner)?;
        Ok(progress.step)
    }

    fn follow<L: InTraining<D::Model>>(
        &mut self,
        progress: &Progress,
        learner: &dyn Learner<Model = L>,
    ) -> Result<()> {
        self.monitor.event(Event::Step { progress, share: self.share_done(progress) });
        if progress.between_epochs() {
            self.measure(progress, &learner.model()?)?;
            self.end_if_done(progress, learner)?;
        }
        if self.monitor.is_cancelled() {
            ensure!(learner.is_finite()?, progress.diverged());
            self.save(progress, learner)?;
            bail!(Cancelled { at: Some(*progress) });
        }
        if progress.between_epochs() && Instant::now() >= self.next_save {
            self.save(progress, learner)?;
        }
        Ok(())
    }

    /// Keeps the run's state if this is its last step, and stops the learner if it has come early.
    fn end_if_done<L: InTraining<D::Model>>(
        &mut self,
        progress: &Progress,
        learner: &dyn Learner<Model = L>,
    ) -> Result<()> {
        let only_overfits = progress.between_epochs() && self.has_nothing_to_gain(progress);
        let is_last =
            only_overfits || (progress.stage.is_main() && progress.step == progress.steps());
        if is_last && self.checkpoints.is_some() {
            self.ending = Some(self.checkpoint(progress, learner)?);
        }
        if only_overfits {
            self.monitor.note(format!(
                "Stopping {}, since the model only overfits.",
                stopping_point(progress)
            ));
            self.only_overfits = true;
        }
        Ok(())
    }

    fn has_nothing_to_gain(&self, progress: &Progress) -> bool {
        let Some((best, _)) = self.best.as_ref().filter(|_| self.plan.may_stop_early) else {
            return false;
        };
        progress.stage.is_main()
            && (progress.step >= FEWEST_FOLDED_STEPS || !self.plan.data.is_cross_validated)
            && progress.step < progress.steps()
            && D::ABOUT.tolerance.has_long_overfitted(&self.metadata.curves, best)
    }

    fn measure(&mut self, progress: &Progress, model: &impl InTraining<D::Model>) -> Result<()> {
        let Samples { training, held_out } = &self.plan.data.samples;
        let measure = |rows| model.measure(progress.stage, rows, &self.metadata.classes);
        let mut point = CurvePoint {
            stage: progress.stage,
            epoch: progress.epoch(),
            training: measure(training)?,
            held_out: held_out.as_ref().map_or_else(|| Ok(model.cross_validated()), measure)?,
            seconds: self.earlier_seconds + self.started.elapsed().as_secs_f64(),
        };
        // Rows with nothing known have no figure, and an overflow has a vast one.
        for measures in [&mut point.training, &mut point.held_out] {
            measures.retain(|_, figure| !figure.is_nan());
            ensure!(measures.values().all(|figure| figure.abs() < 1e200), progress.diverged());
        }
        let lowest = self.best.as_ref().and_then(|(best, _)| best.loss()).unwrap_or(f64::INFINITY);
        if point.main_loss().is_some_and(|loss| loss < lowest) {
            self.best = Some((point.clone(), model.snapshot(&self.metadata.classes)?));
        }
        self.monitor.event(Event::Epoch { progress, point: &point });
        if self.metadata.curves.len() >= MOST_POINTS {
            let (best, mut is_even) =
                (self.best.as_ref().map(|(best, _)| (best.stage, best.epoch)), false);
            self.metadata.curves.retain(|point| {
                is_even = !is_even;
                is_even || best == Some((point.stage, point.epoch))
            });
        }
        self.metadata.curves.push(point);
        Ok(())
    }

    fn save<L: InTraining<D::Model>>(
        &mut self,
        progress: &Progress,
        learner: &dyn Learner<Model = L>,
    ) -> Result<()> {
        let Some(checkpoints) = &self.checkpoints else { return Ok(()) };
        let began = Instant::now();
        (checkpoints.save)(&self.checkpoint(progress, learner)?)?;
        self.next_save = Instant::now() + SHORTEST_SAVE_GAP.max(began.elapsed() * WORK_PER_SAVE);
        Ok(())
    }

    fn checkpoint<L: InTraining<D::Model>>(
        &self,
        progress: &Progress,
        learner: &dyn Learner<Model = L>,
    ) -> Result<Checkpoint> {
        let model = learner.model()?.snapshot(&self.metadata.classes)?;
        let best = self.best.iter().flat_map(|(_, best)| prefixed("best", best.tensors()));
        Ok(Checkpoint {
            metadata: Metadata { progress: Some(*progress), ..self.metadata.clone() },
            scaling: self.scaling_for(&model)?,
            model: (self.wrap)(model),
            training: best.chain(learner.state()).collect(),
        })
    }

    fn stop(&mut self, failure: Error) -> Stop {
        self.failure.insert(failure).to_string().into()
    }
}

fn restore(
    state: impl IntoIterator<Item = (String, Tensor)>,
    saved: &HashMap<String, Tensor>,
) -> Result<()> {
    for (name, live) in state {
        let stored = saved.get(&name).filter(|stored| stored.shape() == live.shape());
        let stored = stored.with_context(|| format!("the checkpoint lacks train.{name}"))?;
        live.slice_set(&stored.to_device(live.device())?, 0, 0)?;
    }
    Ok(())
}

impl<D: Definition> Supervisor<D::Model> for Run<'_, D> {
    fn observer<L: InTraining<D::Model>>(&mut self) -> &mut dyn Observer<L> {
        self
    }

    fn monitor(&self) -> &dyn Monitor {
        self.monitor
    }
}

impl<D: Definition, L: InTraining<D::Model>> Observer<L> for Run<'_, D> {
    fn begin(&mut self, start: &Progress, learner: &dyn Learner<Model = L>) -> Result<usize, Stop> {
        self.enter(start, learner).map_err(|failure| self.stop(failure))
    }

    fn stepped(
        &mut self,
        progress: &Progress,
        learner: &dyn Learner<Model = L>,
    ) -> Result<(), Stop> {
        self.follow(progress, learner).map_err(|failure| self.stop(failure))
    }

    fn has_seen_enough(&self) -> bool {
        self.only_overfits
    }

    fn graph_failed(&mut self, cause: &spinglass::Error) {
        if !std::mem::replace(&mut self.has_warned_of_graphs, true) {
            self.monitor.warn(format!(
                "training will be slower, since the GPU's driver made no graph of a step: {cause}"
            ));
        }
    }
}
