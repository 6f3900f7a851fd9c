//! `spinglass neighbours`.

use anyhow::{Result, ensure};
use candle_core::Device;
use spinglass::measure::Index;
use spinglass::rows::{Rows, map};

use super::apply::{self, each_batch, input_files, lacks, open_model, read_rows};
use super::values::count;
use crate::dataset::{ReadOptions, Spelling};
use crate::memory;
use crate::output::Grid;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    common: apply::Flags,
    /// Neighbours for each row, or as many as there are
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = count(1))]
    count: usize,
    /// Rows to search among [default: the other rows of DATA]
    #[arg(long, value_name = "DATA")]
    among: Option<String>,
    /// Write each neighbour's cosine too
    #[arg(long)]
    cosines: bool,
}

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (inputs, plain) = (&flags.common.inputs, ReadOptions::default());
    let out = flags
        .common
        .output
        .check(&[inputs.files(), input_files(flags.among.as_slice(), &plain)].concat())?;
    out.check_suits(None)?;
    let checkpoint = open_model(&inputs.model, device)?;
    ensure!(
        checkpoint.model.encoder().is_some(),
        lacks(&checkpoint, "neighbours", "an autoencoder or an rbm")
    );
    let rows = inputs.read(&checkpoint)?;
    let others =
        flags.among.clone().map(|source| read_rows(&[source], &plain, &checkpoint)).transpose()?;
    let among = others.as_ref().unwrap_or(&rows);
    let count = flags.count.min(among.len() - usize::from(others.is_none()));
    ensure!(count > 0, "one row has no neighbours; give more rows, or others with --among");
    ensure!(
        among.len() < 1 << f32::MANTISSA_DIGITS,
        "at most 16 million rows can be searched; give fewer"
    );
    let bytes = 12.0 * among.len() as f64 * checkpoint.metadata.code_width() as f64;
    memory::ensure_room("searching so many rows", bytes, "search fewer")?;

    let encode = |values: &_| checkpoint.model.encode(values, inputs.key());
    let index = Index::new(&map(among, device, encode)?)?;
    let names = among.table().row_names().filter(|_| out.takes_text());
    let header = |stem: &str| Vec::from_iter((1..=count).map(|n| format!("{stem}_{n}")));
    let cosines = if flags.cosines { header("cosine") } else { Vec::new() };
    let mut grid = Grid::of_numbers(
        [header("neighbour"), cosines].concat(),
        rows.len(),
        rows.table().row_names(),
    );
    if let Some(names) = names {
        grid.outputs[..count].fill(Spelling::Word(names.into(), ""));
    }
    let first_number = u32::from(names.is_none());
    out.stream(&grid, |emit| {
        each_batch(&rows, |batch| {
            let found = match others {
                Some(_) => index.nearest(&encode(&batch.values)?, count)?,
                None => index.around(batch.numbers, count)?,
            };
            found.iter().try_for_each(|found| {
                let cosines = found.iter().filter(|_| flags.cosines).map(|it| it.cosine);
                emit(&Vec::from_iter(
                    found.iter().map(|it| (it.row + first_number) as f32).chain(cosines),
                ))
            })
        })
    })
}
