//! `spinglass train`.

mod autoencoder;
mod belief_net;
mod classifier;
mod data;
mod dbn;
mod flags;
mod machine;
mod network;

use std::path::{Path, PathBuf};

use anyhow::Result;
use candle_core::Device;
use serde::Serialize;
use serde_json::json;
use spinglass::Key;
use spinglass::units::Kind;

use super::apply::input_files;
use crate::checkpoint::{Metadata, Model, ModelKind, Outcome};
use crate::terminal::sizes;
use crate::training::{Run, RunFiles, Start, Work};
use crate::{device, memory};
use autoencoder::AutoencoderPlan;
use belief_net::BeliefNetPlan;
use classifier::ClassifierPlan;
use data::TrainingData;
use dbn::DbnPlan;
pub use flags::Flags;
use machine::MachinePlan;

/// How one kind of model will be trained. Its fields are the settings that the model file keeps.
trait Plan: Serialize + Sized {
    /// Fills in defaults from the data, and refuses flags that do not apply.
    fn new(flags: &Flags, data: &TrainingData, key: Key) -> Result<Self>;

    fn hidden(&self) -> &[usize];

    /// The kind of hidden unit, where there is a choice.
    fn hidden_units(&self) -> Option<Kind> {
        None
    }

    /// The labels that it tells apart, if it does.
    fn classes(&self) -> &[String] {
        &[]
    }

    /// About the most memory that training takes beside the data, in bytes.
    fn memory(&self, data: &TrainingData) -> f64;

    fn work(&self, data: &TrainingData) -> Work;

    fn train(&self, data: &TrainingData, key: Key, run: &mut Run) -> Result<Model>;

    /// How the trained model does beside a baseline.
    fn judge(&self, model: &Model, data: &TrainingData) -> Result<Outcome>;
}

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    flags.learning.ensure_suits(flags.kind)?;
    match flags.kind {
        ModelKind::Autoencoder => carry_out::<AutoencoderPlan>(flags, device),
        ModelKind::Classifier => carry_out::<ClassifierPlan>(flags, device),
        ModelKind::Rbm | ModelKind::Boltzmann => carry_out::<MachinePlan>(flags, device),
        ModelKind::BeliefNet => carry_out::<BeliefNetPlan>(flags, device),
        ModelKind::Dbn => carry_out::<DbnPlan>(flags, device),
    }
}

fn carry_out<P: Plan>(flags: &Flags, device: &Device) -> Result<()> {
    let inputs = input_files(&flags.data, &flags.columns);
    let inputs: Vec<&Path> = inputs.iter().map(PathBuf::as_path).collect();
    let files = RunFiles::new(
        flags.out.clone(),
        &flags.kind.to_string(),
        flags.log.clone(),
        flags.resume,
        flags.force,
        &inputs,
    )?;

    let key = Key::new(flags.learning.seed);
    let mut data = TrainingData::read(flags, key.fold(0), device)?;
    // Learners leave the label 2 for starting weights.
    let plan = P::new(flags, &data, key.fold(1).fold(2))?;
    let job = format!("training with --hidden {}", sizes(plan.hidden()));
    memory::ensure_room(&job, plan.memory(&data), "choose smaller layers or batches")?;
    if !device.is_cpu() {
        data.upload(device::room_for_rows(device, &job, plan.memory(&data))?)?;
    }

    let metadata = metadata(flags, &data, &plan)?;
    let partial = match files.start(&metadata, device)? {
        Start::Afresh => None,
        Start::From(partial) => Some(*partial),
        Start::Finished => {
            note!("{} is already finished.", files.model_path.display());
            return Ok(());
        }
    };
    note!("Training the {} with --hidden {}.", flags.kind, sizes(plan.hidden()));
    let mut run = Run::new(files, metadata, data.scaling.clone(), &data.samples, plan.work(&data))?;
    if let Some(partial) = partial {
        run.resume(partial)?;
    }
    let last = plan.train(&data, key.fold(1), &mut run)?;
    Ok(report!("{}", run.finish(last, |model| plan.judge(model, &data))?)?)
}

fn metadata(flags: &Flags, data: &TrainingData, plan: &impl Plan) -> Result<Metadata> {
    // By way of text, so that an f32 such as 0.1 keeps its short spelling.
    let mut settings: serde_json::Map<_, _> = serde_json::from_str(&serde_json::to_string(plan)?)?;
    settings.insert("data".into(), data.identity.clone());
    settings.insert("holdout".into(), json!(data.holdout));
    settings.insert("seed".into(), json!(flags.learning.seed));
    Ok(Metadata {
        kind: flags.kind,
        hidden: plan.hidden().to_vec(),
        hidden_units: plan.hidden_units(),
        columns: data.schema.clone(),
        classes: plan.classes().to_vec(),
        means: Vec::new(),
        settings,
        curves: Vec::new(),
        checksum: None,
        outcome: None,
        progress: None,
    })
}
