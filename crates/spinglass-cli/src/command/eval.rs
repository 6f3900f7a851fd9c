//! `spinglass eval`.

use anyhow::Result;
use candle_core::Device;
use serde_json::json;
use spinglass::measure::squared_error;
use spinglass::rows::Rows;

use super::apply::{Inputs, open_model};
use crate::checkpoint::Model;
use crate::terminal::figure;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let checkpoint = open_model(&flags.inputs.model, device)?;
    let rows = flags.inputs.read(&checkpoint)?.rows;
    let error = match &checkpoint.model {
        Model::Autoencoder(net) => squared_error(&rows, |batch| net.reconstruct(batch))?,
    };
    if flags.json {
        report!("{}", json!({ "rows": rows.len(), "squared_error": error }))?;
    } else {
        report!("rows           {}\nsquared error  {}", rows.len(), figure(error))?;
    }
    Ok(())
}
