//! `spinglass score`.

use anyhow::Result;
use candle_core::Device;
use spinglass::measure::row_errors;

use super::apply::Flags;
use crate::checkpoint::Model;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    out.check_suits(None)?;
    let data = flags.inputs.read(&checkpoint)?;
    let scores = match &checkpoint.model {
        Model::Autoencoder(net) => data.map(|rows| row_errors(rows, &net.reconstruct(rows)?))?,
    };
    // Scores are written as f32, and the wildest row must still get a number.
    out.numbers(&["score".into()], data.names.as_deref(), &scores.minimum(f64::from(f32::MAX))?)
}
