//! `spinglass sample`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use spinglass::Key;
use spinglass::rows::Rows;

use super::apply::{Output, cells, each_batch, input_files, lacks, open_model, read_rows};
use super::values::{count, inverse_temperature};
use crate::checkpoint::Checkpoint;
use crate::dataset::ReadOptions;
use crate::memory;
use crate::output::{Grid, RowsOut};

const DEFAULT_COUNT: usize = 100;

#[derive(clap::Args)]
pub struct Flags {
    /// A probability model from `spinglass train`
    model: PathBuf,
    /// Rows to draw [default: 100, or 1 for each row of --given]
    #[arg(long, value_name = "N", value_parser = count(1))]
    count: Option<usize>,
    /// Exactly this many sweeps of each chain, in place of the well-mixed default
    #[arg(long, value_name = "K", value_parser = count(0))]
    steps: Option<usize>,
    /// What the energy is multiplied by. Above 1, samples are more typical and less varied
    #[arg(long, value_name = "B", default_value_t = 1.0, value_parser = inverse_temperature)]
    beta: f32,
    /// Rows whose blanks are drawn, jointly, while their known values stay
    #[arg(long, value_name = "DATA")]
    given: Option<String>,
    /// The same seed gives the same rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: Output,
}

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let given = input_files(flags.given.as_slice(), &ReadOptions::default());
    let out = flags.output.check(&[given, vec![flags.model.clone()]].concat())?;
    let mut checkpoint = open_model(&flags.model, device)?;
    ensure!(checkpoint.model.is_generative(), lacks(&checkpoint, "sample", "an rbm"));
    let (schema, beta) = (&checkpoint.metadata.columns, flags.beta.into());
    out.check_suits(Some(schema))?;
    checkpoint.model = checkpoint.model.at(beta)?;
    checkpoint.scaling.scale =
        (&checkpoint.scaling.scale * schema.units().widths_at(beta, device)?)?;
    if let Some(source) = &flags.given {
        return draw_blanks(flags, source, &checkpoint, &out);
    }
    let drawn =
        draw(&checkpoint, flags.count.unwrap_or(DEFAULT_COUNT), flags.steps, Key::new(flags.seed))?;
    out.rows(schema, None, &checkpoint.scaling.to_device(&Device::Cpu)?.undo(&drawn)?)
}

/// Scaled rows on the CPU, with a warning if they are in doubt.
pub fn draw(
    checkpoint: &Checkpoint,
    count: usize,
    sweeps: Option<usize>,
    key: Key,
) -> Result<Tensor> {
    ensure_room(count, checkpoint)?;
    let draws = checkpoint.model.sample(count, sweeps, key)?;
    if draws.doubtful {
        let cure = match sweeps {
            Some(_) => "raise --steps, or leave it out",
            None => {
                "a model trained with --sampler tempering or a higher --weight-decay mixes better"
            }
        };
        note!(
            "warning: chains from different starts disagree, so the samples may not be well mixed; {cure}"
        );
    }
    Ok(draws.rows)
}

fn ensure_room(rows: usize, Checkpoint { metadata, .. }: &Checkpoint) -> Result<()> {
    let columns = metadata.columns.units().columns() + metadata.hidden.iter().sum::<usize>();
    memory::ensure_room(
        &format!("drawing {rows} rows"),
        4.0 * 6.0 * rows as f64 * columns as f64,
        "ask for fewer",
    )
}

fn draw_blanks(flags: &Flags, source: &str, checkpoint: &Checkpoint, out: &RowsOut) -> Result<()> {
    let given = read_rows(&[source.into()], &ReadOptions::default(), checkpoint)?;
    let (schema, copies) = (&checkpoint.metadata.columns, flags.count.unwrap_or(1));
    ensure_room(given.len() * copies, checkpoint)?;
    let sources = (0..given.len() as u32).flat_map(|row| std::iter::repeat_n(row, copies));
    let rows = given.select(&Vec::from_iter(sources));
    out.stream(&Grid::of_table(schema, rows.table()), |emit| {
        each_batch(&rows, |batch| {
            let key = Key::new(flags.seed).fold(batch.numbers[0].into());
            let drawn = checkpoint.model.sample_blanks(&batch.values, flags.steps, key)?;
            let mut drawn = schema.decode(cells(&checkpoint.scaling.undo(&drawn)?)?);
            rows.keep_known(batch.numbers, &mut drawn);
            emit(&drawn)
        })
    })
}
