//! `spinglass eval`.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::Value;
use spinglass::measure::Method;
use spinglass_runner::EvalOptions;
use spinglass_runner::device::DeviceChoice;

use super::io::Inputs;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// How to compute the log-likelihood [default: exact where that takes seconds]
    #[arg(long)]
    method: Option<MethodChoice>,
    /// Temperatures of AIS [default: 20,000, or 1,000 for each row of a belief net]
    #[arg(long, value_name = "K")]
    steps: Option<usize>,
    /// Runs of AIS [default: 100, or 1 to 8 for each row of a belief net]
    #[arg(long, value_name = "N")]
    chains: Option<usize>,
    /// Rows to sample and compare with the data; 0 skips that
    #[arg(long, value_name = "N", default_value_t = EvalOptions::default().samples)]
    samples: usize,
    /// The inverse temperature at which a probability model is evaluated
    #[arg(long, value_name = "B", default_value_t = 1.0)]
    beta: f32,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodChoice {
    /// Enumerate every state
    Exact,
    /// Annealed importance sampling
    Ais,
}

pub fn run(flags: &Flags, device: DeviceChoice) -> Result<()> {
    let Flags { steps, chains, samples, beta, .. } = *flags;
    let method = flags.method.map(|choice| match choice {
        MethodChoice::Exact => Method::Exact,
        MethodChoice::Ais => Method::Ais,
    });
    let (model, table) = (flags.inputs.model(device)?, flags.inputs.table()?);
    let evaluation =
        model.evaluate(&table, &EvalOptions { method, steps, chains, samples, beta })?;
    Ok(match flags.json {
        true => report!("{}", Value::Object(evaluation.to_json())),
        false => report!("{evaluation}"),
    }?)
}
