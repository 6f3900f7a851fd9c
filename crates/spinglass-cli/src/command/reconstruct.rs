//! `spinglass reconstruct`.

use anyhow::Result;
use candle_core::Device;

use super::apply::{Flags, cells, each_batch, lacks};
use crate::output::Grid;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    let decoder =
        checkpoint.model.decoder()?.ok_or_else(|| lacks(&checkpoint, "reconstruct", "an rbm"))?;
    let schema = &checkpoint.metadata.columns;
    out.check_suits(Some(schema))?;
    let rows = flags.inputs.read(&checkpoint)?;
    out.stream(&Grid::of_table(schema, rows.table()), |emit| {
        each_batch(&rows, |batch| {
            let codes = checkpoint.model.encode(&batch.values, flags.inputs.key())?;
            let mut columns = cells(&checkpoint.scaling.undo(&decoder.means(&codes)?)?)?;
            rows.restore_lengths(batch.numbers, &mut columns);
            emit(&schema.decode(columns))
        })
    })
}
