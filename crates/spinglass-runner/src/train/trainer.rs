//! A family's own plan, behind one interface for all families.

use anyhow::Result;
use serde_json::{Map, json};
use spinglass::Key;

use super::run::Run;
use super::{Checkpoints, Plan};
use crate::Monitor;
use crate::checkpoint::{Checkpoint, Metadata, Model};
use crate::family::{Definition, Options, TrainingData, Visitor};

// The same key trains, and the learners leave this label of it free.
spinglass::streams! { enum Stream { Weights = 2 } }

pub trait Trainer: Send + Sync {
    fn memory(&self, data: &TrainingData) -> f64;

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

    fn run(
        &self,
        plan: &Plan,
        checkpoints: Option<Checkpoints>,
        monitor: &dyn Monitor,
    ) -> Result<Checkpoint> {
        Run::new(&self.definition, self.wrap, plan, checkpoints, monitor)?.complete()
    }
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
        // By way of text, so that an f32 such as 0.1 keeps its short spelling.
        let mut settings: Map<_, _> = serde_json::from_str(&serde_json::to_string(&definition)?)?;
        let mut identity = data.identity.clone();
        if let Some(labels) = data.labels.as_ref().filter(|_| D::IS_SUPERVISED) {
            identity["labels"] = labels.fingerprint().into();
        }
        settings.insert("data".into(), identity);
        settings.insert("holdout".into(), json!(data.holdout));
        settings.insert("seed".into(), json!(options.seed));
        let metadata = Metadata {
            hidden_units: definition.hidden_units(),
            classes: definition.classes().to_vec(),
            reweight: data.reweight,
            settings,
            ..Metadata::new(options.family, definition.hidden().to_vec(), data.schema.clone())
        };
        Ok((Box::new(Planned { definition, wrap }), metadata))
    }
}
