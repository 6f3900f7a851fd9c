//! `spinglass info`.

use std::path::PathBuf;

use anyhow::Result;
use candle_core::Device;
use serde_json::Value;

use crate::checkpoint::{Checkpoint, stopping_point};
use crate::terminal::{listed, quoted, sizes};

#[derive(clap::Args)]
pub struct Flags {
    /// A file from `spinglass train`
    model: PathBuf,
    /// Print one JSON object, with the columns, settings and learning curves in full
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags) -> Result<()> {
    let Checkpoint { metadata, model, .. } = Checkpoint::load(&flags.model, &Device::Cpu)?;
    let parameters = model.parameter_count();
    if flags.json {
        let mut fields = metadata.to_json()?;
        fields.insert("parameters".into(), parameters.into());
        fields.insert("finished".into(), metadata.progress.is_none().into());
        return Ok(report!("{}", Value::Object(fields))?);
    }
    let line =
        |name: &str, text: &str| report!("{name:<12}{}", text.replace('\n', "\n            "));
    line("kind", &metadata.kind.to_string())?;
    line("columns", &metadata.columns.summary())?;
    line("hidden", &sizes(&metadata.hidden))?;
    if !metadata.classes.is_empty() {
        line("labels", &listed(metadata.classes.iter().map(|class| quoted(class))))?;
    }
    line("parameters", &parameters.to_string())?;
    if let Some(progress) = &metadata.progress {
        line("unfinished", &format!("stopped in {}", stopping_point(progress)))?;
    }
    let stages = metadata.curves.chunk_by(|a, b| a.stage == b.stage).filter_map(<[_]>::last);
    let stages: Vec<_> = stages
        .map(|end| format!("{}, epoch {}: {}", end.stage, end.epoch, end.headline()))
        .collect();
    if !stages.is_empty() {
        line("training", &stages.join("\n"))?;
    }
    if let Some(saved) = metadata
        .saved_point()
        .filter(|it| metadata.curves.last().is_some_and(|end| end.epoch != it.epoch))
    {
        line("saved", &format!("epoch {}: {}", saved.epoch, saved.headline()))?;
    }
    metadata.outcome.iter().try_for_each(|outcome| line("result", &outcome.to_string()))?;
    Ok(())
}
