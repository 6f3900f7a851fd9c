//! `spinglass reconstruct`.

use anyhow::Result;
use candle_core::Device;
use spinglass::Key;

use super::apply::{Flags, lacks};

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    let decoder =
        checkpoint.model.decoder()?.ok_or_else(|| lacks(&checkpoint, "reconstruct", "an rbm"))?;
    let schema = &checkpoint.metadata.columns;
    out.check_suits(Some(schema))?;
    let data = flags.inputs.read(&checkpoint)?;
    let rows = data.map(|rows| {
        let codes = checkpoint.model.encode(rows, Key::new(flags.inputs.seed))?;
        Ok(checkpoint.scaling.undo(&decoder.means(&codes)?)?)
    })?;
    out.rows(schema, data.names.as_deref(), &rows)
}
