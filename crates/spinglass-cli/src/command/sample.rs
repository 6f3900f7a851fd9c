//! `spinglass sample`.

use std::path::PathBuf;

use anyhow::Result;
use candle_core::{Device, Module, Tensor};
use spinglass::Key;
use spinglass::sample::Gibbs;

use super::apply::{Output, input_files, lacks, open_model, read_rows};
use super::values::{count, positive};
use crate::checkpoint::{Checkpoint, Model};
use crate::dataset::ReadOptions;
use crate::memory;

const DEFAULT_COUNT: usize = 100;

#[derive(clap::Args)]
pub struct Flags {
    /// An rbm or a boltzmann from `spinglass train`
    model: PathBuf,
    /// Rows to draw [default: 100, or 1 for each row of --given]
    #[arg(long, value_name = "N", value_parser = count(1))]
    count: Option<usize>,
    /// Exactly this many sweeps of each chain, in place of the well-mixed default
    #[arg(long, value_name = "K", value_parser = count(0))]
    steps: Option<usize>,
    /// What the energy is multiplied by. Above 1, samples are more typical and less varied
    #[arg(long, value_name = "B", default_value_t = 1.0, value_parser = positive)]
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
    let Model::Machine(gibbs) = &checkpoint.model else {
        return Err(lacks(&checkpoint, "sample", "an rbm"));
    };
    let schema = &checkpoint.metadata.columns;
    out.check_suits(Some(schema))?;
    let (gibbs, key) = (gibbs.at(flags.beta.into())?, Key::new(flags.seed));
    let widths = gibbs.machine.visible().widths_at(flags.beta.into(), device)?;
    checkpoint.scaling.scale = (&checkpoint.scaling.scale * widths)?;
    let (rows, names) = match &flags.given {
        Some(source) => draw_blanks(flags, source, &checkpoint, &gibbs, key)?,
        None => (draw_rows(flags, &checkpoint, &gibbs, key)?, None),
    };
    out.rows(schema, names.as_deref(), &rows)
}

fn ensure_room(rows: usize, gibbs: &Gibbs) -> Result<()> {
    let bytes = 4.0 * 6.0 * rows as f64 * gibbs.machine.state().columns() as f64;
    memory::ensure_room(&format!("drawing {rows} rows"), bytes, "lower --count")
}

fn draw_rows(flags: &Flags, checkpoint: &Checkpoint, gibbs: &Gibbs, key: Key) -> Result<Tensor> {
    let count = flags.count.unwrap_or(DEFAULT_COUNT);
    ensure_room(count, gibbs)?;
    let (draws, cure) = match flags.steps {
        Some(sweeps) => (gibbs.sample_after(sweeps, count, key)?, "raise --steps, or leave it out"),
        None => (
            gibbs.sample(count, key)?,
            "a model trained with --sampler tempering or a higher --weight-decay mixes better",
        ),
    };
    if draws.doubtful {
        note!(
            "warning: chains from different starts disagree, so the samples may not be well mixed; {cure}"
        );
    }
    Ok(checkpoint.scaling.to_device(&Device::Cpu)?.undo(&draws.rows)?)
}

fn draw_blanks(
    flags: &Flags,
    source: &str,
    checkpoint: &Checkpoint,
    gibbs: &Gibbs,
    key: Key,
) -> Result<(Tensor, Option<Vec<String>>)> {
    let (data, copies) = (
        read_rows(&[source.into()], &ReadOptions::default(), checkpoint)?,
        flags.count.unwrap_or(1),
    );
    let stored = data.rows.stored();
    ensure_room(stored.dim(0)? * copies, gibbs)?;
    let sources: Vec<u32> =
        (0..stored.dim(0)? as u32).flat_map(|row| std::iter::repeat_n(row, copies)).collect();
    let given = stored.index_select(&Tensor::new(sources.as_slice(), &Device::Cpu)?, 0)?;
    let known = checkpoint.scaling.forward(&given.to_device(gibbs.machine.device())?)?;
    let drawn = match flags.steps {
        Some(sweeps) => gibbs.sample_given_after(sweeps, &known, key)?,
        None => gibbs.sample_given(&known, key)?,
    };
    let names =
        data.names.map(|names| sources.iter().map(|&row| names[row as usize].clone()).collect());
    Ok((super::fill::keep_known(&given, &checkpoint.scaling.undo(&drawn)?)?, names))
}
