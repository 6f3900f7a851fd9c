//! `spinglass export`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use candle_core::Device;

use super::Usage;
use super::apply::open_model;
use crate::output::Destination;

#[derive(clap::Args)]
pub struct Flags {
    /// A file from `spinglass train`
    model: PathBuf,
    /// A .safetensors file
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Flags { model, out, force }: &Flags) -> Result<()> {
    let destination = Destination::new(out, *force, &[model])?;
    ensure!(
        out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("safetensors")),
        Usage(format!("cannot export to {}; end --out in .safetensors", out.display()))
    );
    open_model(model, &Device::Cpu)?.without_history().save(&destination)
}
