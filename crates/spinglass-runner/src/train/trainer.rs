//! A family's own plan, behind one interface for all families.

use anyhow::Result;
use serde_json::{Map, Value};
use spinglass::Key;
use spinglass::learn::Stage;

use super::difference::differences;
use super::run::Run;
use super::{Checkpoints, Plan, trials};
use crate::Monitor;
use crate::checkpoint::{Checkpoint, Metadata, Model};
use crate::family::{Definition, Options, TrainingData, Trials, Visitor};
use crate::wording::sizes;

// The same key trains, and the learners leave this label of it free.
spinglass::streams! { enum Stream { Weights = 2 } }

pub trait Trainer: Send + Sync {
    fn memory(&self, data: &TrainingData) -> f64;

    /// The first way in which a saved run is not this plan, under any choice that its trials could make.
    fn difference(&self, plan: &Plan, saved: &Metadata) -> Option<String>;

    fn run(
        &self,
        plan: &Plan,
        checkpoints: Option<Checkpoints>,
        monitor: &dyn Monitor,
    ) -> Result<Checkpoint>;
}

struct Planned<D: Definition> {
    definition: D,
    wrap: fn(D::Model) -> Model,
}

impl<D: Definition> Trainer for Planned<D> {
    fn memory(&self, data: &TrainingData) -> f64 {
        self.definition.memory(data)
    }

    fn difference(&self, plan: &Plan, saved: &Metadata) -> Option<String> {
        let found = match self.definition.trials(&plan.options, &plan.data) {
            Ok(Some(trials)) => nearest(saved, &trials, plan).map(|(_, found)| found),
            Ok(None) => Ok(differences(saved, &plan.metadata)),
            Err(error) => Err(error),
        };
        found.map_or_else(|error| Some(error.to_string()), |found| found.into_iter().next())
    }

    fn run(
        &self,
        plan: &Plan,
        mut checkpoints: Option<Checkpoints>,
        monitor: &dyn Monitor,
    ) -> Result<Checkpoint> {
        let is_in_trials = |saved: &mut Checkpoint| {
            saved.metadata.progress.is_some_and(|progress| progress.stage == Stage::Trials)
        };
        let unfinished = checkpoints.as_mut().and_then(|it| it.resume.take_if(is_in_trials));
        let trials = self.definition.trials(&plan.options, &plan.data)?;
        let mut definition = &self.definition;
        if let Some(trials) = &trials {
            let saved = checkpoints.as_ref().and_then(|it| it.resume.as_ref());
            let number = match saved {
                Some(saved) => nearest(&saved.metadata, trials, plan)?.0,
                None => {
                    let done = unfinished.map(|saved| saved.metadata.trials).unwrap_or_default();
                    trials::choose(trials, done, (plan, self.wrap), checkpoints.as_ref(), monitor)?
                }
            };
            definition = &trials.candidates[number].1;
        }
        let metadata = with_settings_of(definition, plan.metadata.clone())?;
        let Metadata { kind, hidden, .. } = &metadata;
        monitor.note(format!("Training the {kind} with ‹hidden {}›.", sizes(hidden)));
        Run::new((definition, metadata), self.wrap, plan, checkpoints, monitor)?.complete()
    }
}

/// The number of the candidate that is most like a saved run, and how the two differ.
fn nearest<D: Definition>(
    saved: &Metadata,
    trials: &Trials<D>,
    plan: &Plan,
) -> Result<(usize, Vec<String>)> {
    let each = trials.candidates.iter().map(|(_, candidate)| {
        Ok(differences(saved, &with_settings_of(candidate, plan.metadata.clone())?))
    });
    let each = each.collect::<Result<Vec<_>>>()?.into_iter().enumerate();
    Ok(each.min_by_key(|(_, found)| found.len()).unwrap_or_default())
}

fn with_settings_of(definition: &impl Definition, mut metadata: Metadata) -> Result<Metadata> {
    // By way of text, so that an f32 such as 0.1 keeps its short spelling.
    let own: Map<String, Value> = serde_json::from_str(&serde_json::to_string(definition)?)?;
    metadata.settings.extend(own);
    Ok(metadata)
}

/// The job of filling in a family's defaults.
pub struct Planning<'a> {
    pub options: &'a Options,
    pub data: &'a TrainingData,
    pub key: Key,
    pub monitor: &'a dyn Monitor,
}

impl Visitor for Planning<'_> {
    type Output = Result<(Box<dyn Trainer>, Metadata)>;

    fn visit<D: Definition>(self, wrap: fn(D::Model) -> Model) -> Self::Output {
        let Self { options, data, key, monitor } = self;
        let definition = D::new(options, data, key.fold(Stream::Weights), monitor)?;
        let mut identity = data.identity.clone();
        if let Some(labels) = data.labels.as_ref().filter(|_| D::IS_SUPERVISED) {
            identity["labels"] = labels.fingerprint().into();
        }
        let common = Metadata {
            hidden_units: definition.hidden_units(),
            classes: definition.classes().to_vec(),
            reweight: data.reweight,
            ..Metadata::new(options.family, definition.hidden().to_vec(), data.schema.clone())
        };
        let mut metadata = with_settings_of(&definition, common)?;
        metadata.settings.insert("data".into(), identity);
        metadata.settings.insert("holdout".into(), data.holdout.into());
        metadata.settings.insert("seed".into(), options.seed.into());
        Ok((Box::new(Planned { definition, wrap }), metadata))
    }
}
