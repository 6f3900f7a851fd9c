//! `spinglass info`.

use std::path::PathBuf;

use anyhow::Result;
use candle_core::Device;
use serde_json::Value;
use spinglass_runner::checkpoint::Checkpoint;
use spinglass_runner::wording::respell;

use crate::terminal::{Terminal, flag};

#[derive(clap::Args)]
pub struct Flags {
    /// A model file from `spinglass train`
    model: PathBuf,
    /// Print one JSON object, with the columns, settings and learning curves in full
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags) -> Result<()> {
    let checkpoint = Checkpoint::open(&flags.model, &Device::Cpu, &Terminal::default())?;
    if flags.json {
        return Ok(report!("{}", Value::Object(checkpoint.to_json()?))?);
    }
    for (heading, text) in checkpoint.summary() {
        report!("{heading:<12}{}", respell(&text, flag).replace('\n', "\n            "))?;
    }
    Ok(())
}
