//! `spinglass predict`.

use anyhow::{Result, ensure};
use candle_core::Device;

use super::apply::{self, cells, each_batch, lacks};
use crate::checkpoint::Model;
use crate::dataset::Spelling;
use crate::output::Grid;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    common: apply::Flags,
    /// Write the chance of each label, in place of the likeliest
    #[arg(long)]
    probabilities: bool,
}

pub fn run(Flags { common, probabilities }: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = common.open(device)?;
    out.check_suits(None)?;
    let Model::Classifier(net) = &checkpoint.model else {
        return Err(lacks(&checkpoint, "predict", "a classifier"));
    };
    let (rows, classes) = (common.inputs.read(&checkpoint)?, &checkpoint.metadata.classes);
    let name = checkpoint.metadata.columns.label_name().unwrap_or("label");
    let grid = |header| Grid::of_numbers(header, rows.table().rows(), rows.table().row_names());
    if *probabilities {
        let header = classes.iter().map(|class| format!("{name}_{class}")).collect();
        return out.stream(&grid(header), |emit| {
            each_batch(&rows, |batch| emit(&cells(&net.probabilities(&batch.values)?)?))
        });
    }
    // An array holds the labels themselves if they are numbers, and otherwise their places.
    let numbers: Option<Vec<f32>> = classes.iter().map(|class| class.parse().ok()).collect();
    let numbers = numbers.filter(|_| !out.takes_text());
    ensure!(
        numbers.iter().flatten().all(|number| number.abs() < (1 << f32::MANTISSA_DIGITS) as f32),
        "labels past 16 million would be rounded in an array; write them to a .csv"
    );
    let outputs = vec![Spelling::Word(classes.as_slice().into(), "")];
    out.stream(&Grid { outputs, ..grid(vec![name.into()]) }, |emit| {
        each_batch(&rows, |batch| {
            let places = net.predict(&batch.values)?.into_iter();
            emit(&Vec::from_iter(
                places.map(|it| numbers.as_ref().map_or(it as f32, |all| all[it as usize])),
            ))
        })
    })
}
