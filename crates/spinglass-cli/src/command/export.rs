//! `spinglass export`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use candle_core::{Device, Tensor};
use spinglass::measure::couplings;
use spinglass::model::Machine;
use spinglass::sample::Gibbs;

use super::Usage;
use super::apply::{lacks, open_model};
use crate::Destination;
use crate::checkpoint::{Checkpoint, Model};
use crate::onnx;
use crate::output::RowsOut;

#[derive(clap::Args)]
pub struct Flags {
    /// A file from `spinglass train`
    model: PathBuf,
    /// A .safetensors or .onnx file, or a .csv file for a boltzmann's couplings
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Flags { model, out, force }: &Flags) -> Result<()> {
    let destination = Destination::new(out, *force, &[model])?;
    match out.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("safetensors") => {
            open_model(model, &Device::Cpu)?.without_history().save(&destination)
        }
        Some("onnx") => {
            let checkpoint = open_model(model, &Device::Cpu)?;
            let no_pass =
                || lacks(&checkpoint, "ONNX form", "an autoencoder, a classifier, an rbm or a dbn");
            let bytes = onnx::export(&checkpoint)?.ok_or_else(no_pass)?;
            destination.write(|file| Ok(file.write_all(&bytes)?))
        }
        Some("csv") => list_couplings(
            &open_model(model, &Device::Cpu)?,
            &RowsOut::new(Some(out), *force, &[model])?,
        ),
        _ => bail!(Usage(format!(
            "cannot export to {}; end --out in .safetensors, .onnx or .csv",
            out.display()
        ))),
    }
}

fn list_couplings(checkpoint: &Checkpoint, out: &RowsOut) -> Result<()> {
    let Model::Machine(Gibbs { machine: Machine::General(net), .. }) = &checkpoint.model else {
        return Err(lacks(checkpoint, "couplings to list", "a boltzmann"));
    };
    if net.triple.is_some() {
        note!("These are the couplings of pairs. Export to .safetensors for the triples.");
    }
    let cells = couplings(net)?
        .into_iter()
        .flat_map(|(i, j, value)| [i as f32 + 1.0, j as f32 + 1.0, value as f32]);
    out.numbers(
        &["i", "j", "value"].map(String::from),
        None,
        &Tensor::from_iter(cells, &Device::Cpu)?.reshape(((), 3))?,
    )
}
