//! `spinglass sample`.

use std::path::PathBuf;

use anyhow::Result;
use spinglass_runner::device::DeviceChoice;
use spinglass_runner::{Job, Sampling};

use super::io::{Output, Reading, open_for_use};

const DEFAULT_COUNT: usize = 100;

#[derive(clap::Args)]
pub struct Flags {
    /// A nade, an rbm, a boltzmann, a belief-net, a dbn or a dbm from `spinglass train`
    model: PathBuf,
    /// Rows to draw [default: 100, or 1 for each row of --given]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// Exactly this many Gibbs sweeps of each chain [default: enough to mix well]
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// The inverse temperature. Above 1, samples are more typical and less varied
    #[arg(long, value_name = "B", default_value_t = 1.0)]
    beta: f32,
    /// Rows to condition on: their missing values are drawn jointly, and their known values stay
    #[arg(long, value_name = "DATA")]
    given: Option<String>,
    /// Rows with no missing values. Without it, a nade's have them as its training rows did
    #[arg(long)]
    complete: bool,
    #[command(flatten)]
    reading: Reading,
    /// The random seed. The same seed gives the same rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    output: Output,
}

pub fn run(flags: &Flags, device: DeviceChoice) -> Result<()> {
    let model = open_for_use(&flags.model, device)?.with_seed(flags.seed);
    model.ensure_can(Job::Sample)?;
    let given = flags.reading.table(flags.given.as_ref())?;
    let sink = flags.output.check(&flags.model, &given)?;
    sink.ensure_holds(Some(model.schema()))?;
    let sampling = |default| Sampling {
        count: flags.count.unwrap_or(default),
        steps: flags.steps,
        beta: flags.beta,
    };
    sink.write(match &given {
        Some(table) => model.sample_given(table, sampling(1))?,
        None if flags.complete => model.sample_complete(sampling(DEFAULT_COUNT))?,
        None => model.sample(sampling(DEFAULT_COUNT))?,
    })
}
