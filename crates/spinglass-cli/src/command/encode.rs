//! `spinglass encode`.

use anyhow::Result;
use candle_core::Device;

use super::apply::{Flags, cells, each_batch, lacks};
use crate::output::Grid;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    out.check_suits(None)?;
    let width = checkpoint.metadata.code_width();
    if width == 0 {
        return Err(lacks(
            &checkpoint,
            "codes without hidden units",
            "one with --hidden, or an rbm",
        ));
    }
    let rows = flags.inputs.read(&checkpoint)?;
    let (table, header) = (rows.table(), (1..=width).map(|n| format!("code_{n}")).collect());
    out.stream(&Grid::of_numbers(header, table.rows(), table.row_names()), |emit| {
        each_batch(&rows, |batch| {
            emit(&cells(&checkpoint.model.encode(&batch.values, flags.inputs.key())?)?)
        })
    })
}
