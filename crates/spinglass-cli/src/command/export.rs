//! `spinglass export`.

use std::path::PathBuf;

use anyhow::Result;
use candle_core::Device;

use super::io::{destination, open_model};

#[derive(clap::Args)]
pub struct Flags {
    /// A model file from `spinglass train`
    model: PathBuf,
    /// A .safetensors or .onnx file, or a .csv file for a boltzmann's couplings
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Flags { model, out, force }: &Flags) -> Result<()> {
    let destination = destination(out, *force, model, [])?;
    open_model(model, &Device::Cpu)?.export(&destination)
}
