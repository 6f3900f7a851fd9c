//! `spinglass reconstruct`.

use anyhow::Result;
use candle_core::Device;

use super::apply::Flags;
use crate::checkpoint::Model;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    let schema = &checkpoint.metadata.columns;
    out.check_suits(Some(schema))?;
    let data = flags.inputs.read(&checkpoint)?;
    let rows = data.map(|rows| {
        let scaled = match &checkpoint.model {
            Model::Autoencoder(net) => net.reconstruct(rows)?,
        };
        Ok(checkpoint.scaling.undo(&scaled)?)
    })?;
    out.rows(schema, data.names.as_deref(), &rows)
}
