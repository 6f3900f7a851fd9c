//! `spinglass encode`.

use anyhow::Result;
use candle_core::Device;

use super::apply::Flags;
use crate::checkpoint::Model;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    out.check_suits(None)?;
    let data = flags.inputs.read(&checkpoint)?;
    let codes = match &checkpoint.model {
        Model::Autoencoder(net) => data.map(|rows| net.encode(rows))?,
    };
    let header: Vec<String> = (1..=codes.dim(1)?).map(|n| format!("code_{n}")).collect();
    out.numbers(&header, data.names.as_deref(), &codes)
}
