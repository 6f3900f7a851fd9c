//! The observer of every stage of a run.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use candle_core::{DType, Tensor};
use candle_nn::VarBuilder;
use spinglass::Stop;
use spinglass::learn::{KEPT, Learner, Observer, Progress};
use spinglass::model::{Scaling, prefixed};

use super::bar::{Bar, Work};
use super::{RunFiles, Watched, interrupt};
use crate::checkpoint::{
    Checkpoint, CurvePoint, Measures, Metadata, Model, Outcome, stopping_point,
};
use crate::dataset::TableRows;

const SHORTEST_SAVE_GAP: Duration = Duration::from_secs(3);
/// The gap after a save is at least this many times as long as the save took.
const WORK_PER_SAVE: u32 = 50;
/// Longer learning curves lose every other point, to keep the file's header small.
const MOST_POINTS: usize = 20_000;

/// The rows on which each epoch is measured.
pub struct Samples {
    pub training: TableRows,
    pub held_out: Option<TableRows>,
}

pub struct Run<'a> {
    files: RunFiles,
    metadata: Metadata,
    scaling: Scaling,
    samples: &'a Samples,
    bar: Bar,
    /// Where a partial file left off, until that stage begins.
    resume: Option<(Progress, HashMap<String, Tensor>)>,
    /// The main stage's model at its lowest loss so far.
    best: Option<(CurvePoint, Model)>,
    started: Instant,
    earlier_seconds: f64,
    next_save: Instant,
}

impl<'a> Run<'a> {
    pub fn new(
        files: RunFiles,
        metadata: Metadata,
        scaling: Scaling,
        samples: &'a Samples,
        work: Work,
    ) -> Result<Self> {
        interrupt::listen()?;
        let (bar, started) = (Bar::new(work)?, Instant::now());
        let next_save = started + SHORTEST_SAVE_GAP;
        let (resume, best, earlier_seconds) = (None, None, 0.0);
        Ok(Self {
            files,
            metadata,
            scaling,
            samples,
            bar,
            resume,
            best,
            started,
            earlier_seconds,
            next_save,
        })
    }

    /// Continues from a partial file.
    pub fn resume(&mut self, partial: Checkpoint) -> Result<()> {
        let progress = partial.metadata.progress.context("the partial file holds no progress")?;
        self.metadata.curves = partial.metadata.curves.clone();
        self.earlier_seconds = self.metadata.curves.last().map_or(0.0, |point| point.seconds);
        if let Some(point) = self.metadata.best_point() {
            let device = self.scaling.scale.device();
            let tensors = VarBuilder::from_tensors(partial.training.clone(), DType::F32, device);
            self.best = Some((point.clone(), Model::load(&partial.metadata, tensors.pp("best"))?));
        }
        self.bar.say(&format!("Resuming {}.", stopping_point(&progress)));
        self.resume = Some((progress, partial.training));
        Ok(())
    }

    /// Saves the last model, or the best if the last is clearly worse, with what `judge` makes of it.
    pub fn finish(self, last: Model, judge: impl Fn(&Model) -> Result<Outcome>) -> Result<Outcome> {
        let model = match (&self.best, self.metadata.curves.last()) {
            (Some((best, model)), Some(end)) if end.is_clearly_worse_than(best) => {
                let (epoch, best, end) = (best.epoch, best.headline(), end.headline());
                self.bar.say(&format!(
                    "Saving epoch {epoch} ({best}), since the last was worse ({end})."
                ));
                model.clone()
            }
            _ => last.clone(),
        };
        // A dbn is judged by its first layer, and only the last model is sure to have its widths.
        let outcome = judge(if last.widths().is_some() { &last } else { &model });
        let scaling = self.scaling_for(&last)?;
        let Self { files, mut metadata, bar, .. } = self;
        // The model is worth saving even if it cannot be judged.
        metadata.outcome = outcome.as_ref().ok().filter(|it| it.gain().is_finite()).cloned();
        files.save_finished(&Checkpoint { metadata, model, scaling, training: HashMap::new() })?;
        bar.say(&format!("Saved {}", files.model_path.display()));
        outcome
    }

    fn scaling_for(&self, model: &Model) -> Result<Scaling> {
        let Some(widths) = model.widths() else { return Ok(self.scaling.clone()) };
        Ok(Scaling { scale: (&self.scaling.scale * widths)?, ..self.scaling.clone() })
    }

    fn begin<M: Watched>(
        &mut self,
        start: &Progress,
        learner: &dyn Learner<Model = M>,
    ) -> Result<usize> {
        if let Some((_, tensors)) =
            self.resume.as_ref().filter(|(saved, _)| saved.stage > start.stage)
        {
            restore(
                learner.state().into_iter().filter(|(name, _)| name.starts_with(KEPT)),
                tensors,
            )?;
            return Ok(start.steps());
        }
        let Some((saved, tensors)) = self.resume.take() else {
            if start.stage.is_main() {
                self.measure(start, &learner.model()?)?;
            } else {
                self.bar.show(start, "starting".into());
            }
            return Ok(0);
        };
        restore(learner.state(), &tensors)?;
        self.bar.show(
            &saved,
            self.metadata.curves.last().map_or("resuming".into(), CurvePoint::headline),
        );
        self.bar.resume_at(&saved);
        Ok(saved.step)
    }

    fn stepped<M: Watched>(
        &mut self,
        progress: &Progress,
        learner: &dyn Learner<Model = M>,
    ) -> Result<()> {
        self.bar.advance(progress);
        if progress.between_epochs() {
            self.measure(progress, &learner.model()?)?;
        }
        if interrupt::requested() {
            ensure!(learner.is_finite()?, progress.diverged());
            self.save(progress, learner)?;
            let out = self.files.model_path.display();
            bail!(
                "interrupted in {}; to continue, repeat the command with --out {out} --resume",
                stopping_point(progress)
            );
        }
        if progress.between_epochs() && Instant::now() >= self.next_save {
            self.save(progress, learner)?;
        }
        Ok(())
    }

    fn measure(&mut self, progress: &Progress, model: &impl Watched) -> Result<()> {
        let measure = |rows| model.measure(progress.stage, rows, &self.metadata.classes);
        let mut point = CurvePoint {
            stage: progress.stage,
            epoch: progress.epoch(),
            training: measure(&self.samples.training)?,
            held_out: self.samples.held_out.as_ref().map_or(Ok(Measures::new()), measure)?,
            seconds: self.earlier_seconds + self.started.elapsed().as_secs_f64(),
        };
        // Rows with nothing known have no figure, and an overflow has a vast one.
        for measures in [&mut point.training, &mut point.held_out] {
            measures.retain(|_, figure| !figure.is_nan());
            ensure!(measures.values().all(|figure| figure.abs() < 1e200), progress.diverged());
        }
        let lowest = self.best.as_ref().and_then(|(best, _)| best.loss()).unwrap_or(f64::INFINITY);
        if point.main_loss().is_some_and(|loss| loss < lowest) {
            self.best = Some((point.clone(), model.to_model(&self.metadata)?));
        }
        self.bar.show(progress, point.headline());
        if progress.step == progress.steps() && progress.step > 0 {
            let (stage, headline) = (point.stage, point.headline());
            self.bar.say(&format!("{:>7.1} s  {stage}: {headline}", point.seconds));
        }
        if let Err(cause) = self.files.log(&point) {
            self.bar.say(&format!("warning: {cause:#}; the run goes on without its log"));
        }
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

    fn save<M: Watched>(
        &mut self,
        progress: &Progress,
        learner: &dyn Learner<Model = M>,
    ) -> Result<()> {
        let began = Instant::now();
        let model = learner.model()?.to_model(&self.metadata)?;
        let best = self.best.iter().flat_map(|(_, best)| prefixed("best", best.tensors()));
        self.files.save_partial(&Checkpoint {
            metadata: Metadata { progress: Some(*progress), ..self.metadata.clone() },
            scaling: self.scaling_for(&model)?,
            model,
            training: best.chain(learner.state()).collect(),
        })?;
        self.next_save = Instant::now() + SHORTEST_SAVE_GAP.max(began.elapsed() * WORK_PER_SAVE);
        Ok(())
    }
}

fn restore(
    state: impl IntoIterator<Item = (String, Tensor)>,
    saved: &HashMap<String, Tensor>,
) -> Result<()> {
    for (name, live) in state {
        let stored = saved.get(&name).filter(|stored| stored.shape() == live.shape());
        let stored = stored.with_context(|| format!("the partial file lacks train.{name}"))?;
        live.slice_set(&stored.to_device(live.device())?, 0, 0)?;
    }
    Ok(())
}

impl<M: Watched> Observer<M> for Run<'_> {
    fn begin(&mut self, start: &Progress, learner: &dyn Learner<Model = M>) -> Result<usize, Stop> {
        Ok(Run::begin(self, start, learner)?)
    }

    fn stepped(
        &mut self,
        progress: &Progress,
        learner: &dyn Learner<Model = M>,
    ) -> Result<(), Stop> {
        Ok(Run::stepped(self, progress, learner)?)
    }
}
