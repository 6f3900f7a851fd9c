//! `spinglass fill`.

use anyhow::{Result, ensure};
use candle_core::Device;
use spinglass::rows::Batch;

use super::apply::{self, cells, each_batch, lacks};
use crate::checkpoint::ModelKind;
use crate::format::delimited::Patcher;
use crate::output::Grid;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    common: apply::Flags,
    /// Write the chance of 1, of +1 or of each category, in place of the likeliest value
    #[arg(long)]
    probabilities: bool,
}

pub fn run(Flags { common, probabilities }: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = common.open(device)?;
    ensure!(
        checkpoint.metadata.kind != ModelKind::Classifier,
        lacks(&checkpoint, "fill", "an autoencoder or an rbm")
    );
    let (schema, rows) = (&checkpoint.metadata.columns, common.inputs.read(&checkpoint)?);
    let means = |batch: &Batch| {
        let scaled = checkpoint.model.expect_blanks(&batch.values, common.inputs.key())?;
        cells(&checkpoint.scaling.undo(&scaled)?)
    };
    let guesses = |batch: &Batch| -> Result<Vec<f32>> {
        let mut means = means(batch)?;
        schema.likeliest(&mut means);
        Ok(schema.decode(means))
    };
    if *probabilities {
        out.check_suits(None)?;
        let grid =
            Grid::of_numbers(schema.column_names(), rows.table().rows(), rows.table().row_names());
        out.stream(&grid, |emit| {
            each_batch(&rows, |batch| {
                let mut means = means(batch)?;
                rows.keep_known_columns(batch.numbers, &mut means);
                schema.probabilities(&mut means);
                emit(&means)
            })
        })
    } else if let Some(original) = rows.original().filter(|_| out.takes_text()) {
        out.write(|file| {
            let mut patcher = Patcher::new(original, file)?;
            each_batch(&rows, |batch| rows.patch(&mut patcher, batch.numbers, &guesses(batch)?))?;
            patcher.finish()
        })
    } else {
        out.check_suits(Some(schema))?;
        out.stream(&Grid::of_table(schema, rows.table()), |emit| {
            each_batch(&rows, |batch| {
                let mut guesses = guesses(batch)?;
                rows.keep_known(batch.numbers, &mut guesses);
                emit(&guesses)
            })
        })
    }
}
