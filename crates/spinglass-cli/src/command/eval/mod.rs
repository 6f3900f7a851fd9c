//! `spinglass eval`.

mod belief_net;
mod labels;
mod machine;

use anyhow::{Result, anyhow};
use candle_core::{Device, Tensor};
use clap::ValueEnum;
use serde_json::{Map, Value};
use spinglass::measure::{
    Agreement, Annealing, Method, Moments, likelihood_bound, log_likelihood, mean_over,
    squared_error, word_errors,
};
use spinglass::rows::{Rows, TensorRows};

use super::apply::{Inputs, lacks, open_model};
use super::sample::draw;
use super::values::count;
use crate::checkpoint::Model;
use crate::memory;
use crate::terminal::figure;

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    inputs: Inputs,
    /// How to find a likelihood [default: exact where that takes seconds]
    #[arg(long)]
    method: Option<MethodChoice>,
    /// Temperatures of AIS [default: 20,000, or 1,000 for each row of a belief net]
    #[arg(long, value_name = "K", value_parser = count(1))]
    steps: Option<usize>,
    /// Runs of AIS [default: 100, or 1 to 8 for each row of a belief net]
    #[arg(long, value_name = "N", value_parser = count(1))]
    chains: Option<usize>,
    /// Rows to draw and set beside the data; 0 skips that
    #[arg(long, value_name = "N", default_value_t = 2000, value_parser = count(0))]
    samples: usize,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum MethodChoice {
    /// List every state
    Exact,
    /// Annealed importance sampling
    Ais,
}

/// By name, in the order in which they are printed.
type Figures = Vec<(&'static str, Value)>;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let checkpoint = open_model(&flags.inputs.model, device)?;
    let rows = flags.inputs.read(&checkpoint)?;
    let (model, key) = (&checkpoint.model, flags.inputs.key());
    let likelihood = |estimate: &dyn Fn(_, _, _) -> _| {
        machine::likelihood(flags, &checkpoint, &rows, estimate, key.fold(0))
    };
    let mut figures: Figures = vec![("rows", rows.len().into())];
    figures.extend(match model {
        Model::Autoencoder(_) | Model::Classifier(_)
            if flags.method.is_some() || flags.steps.or(flags.chains).is_some() =>
        {
            return Err(lacks(&checkpoint, "likelihood", "an rbm"));
        }
        Model::Autoencoder(_) => Figures::new(),
        Model::Classifier(net) => labels::errors(net, &checkpoint.metadata.classes, &rows)?,
        _ if rows.units().document_length().is_some() => {
            machine::of_documents(flags, model, &rows, key.fold(0))?
        }
        Model::Machine(gibbs) => {
            likelihood(&|method, effort, key| log_likelihood(gibbs, &rows, method, effort, key))?
        }
        Model::Dbn(net) => {
            likelihood(&|method, effort, key| likelihood_bound(net, &rows, method, effort, key))?
        }
        Model::BeliefNet(net) => belief_net::coding_cost(flags, net, &rows, key.fold(0))?,
    });
    if let Some(decoder) = model.decoder()? {
        let reconstruct = |batch: &Tensor| decoder.means(&model.encode(batch, key)?);
        figures.push(("squared_error", squared_error(&rows, reconstruct)?.into()));
        if rows.units().document_length().is_some() {
            let error = mean_over(&rows, |batch| word_errors(batch, &reconstruct(batch)?))?;
            figures.push(("word_error", error.into()));
        }
    }
    if model.encoder().is_some() {
        figures.extend(labels::retrieval(&checkpoint, &rows, key.fold(2))?);
    }
    if model.is_generative() && flags.samples > 0 {
        note!("Drawing {} samples to set beside the data; --samples 0 skips this.", flags.samples);
        figures.extend(resemblance(&draw(&checkpoint, flags.samples, None, key.fold(1))?, &rows)?);
    }
    print(figures, flags.json)
}

impl Flags {
    fn method(&self) -> Option<Method> {
        self.method.map(|choice| match choice {
            MethodChoice::Exact => Method::Exact,
            MethodChoice::Ais => Method::Ais,
        })
    }

    fn effort(&self, usual: Annealing, rows: &dyn Rows) -> Result<Annealing> {
        let runs = self.chains.unwrap_or(usual.runs);
        memory::ensure_room(
            "AIS",
            4.0 * 12.0 * runs as f64 * rows.units().columns() as f64,
            "lower --chains",
        )?;
        Ok(Annealing { runs, temperatures: self.steps.unwrap_or(usual.temperatures) })
    }
}

fn offer_ais(error: spinglass::Error) -> anyhow::Error {
    match error {
        spinglass::Error::TooManyStates => anyhow!("{error}; use --method ais"),
        error => error.into(),
    }
}

/// How the means and pair correlations of samples follow the data's.
fn resemblance(samples: &Tensor, rows: &dyn Rows) -> Result<Figures> {
    let samples = TensorRows::new(samples.to_device(rows.device())?, rows.units().clone())?;
    // Means that differ by no more than this, as those of fair spins do, have no pattern to follow.
    let chance = 2.0 / (rows.len().min(samples.len()) as f64).sqrt();
    let (data, samples) = (Moments::of(rows)?, Moments::of(&samples)?);
    let (means, pairs) = (
        Agreement::between(&data.means, &samples.means),
        Agreement::between(&data.correlations, &samples.correlations),
    );
    let figures = [
        ("means_r", if means.spread > chance { means.r } else { f64::NAN }),
        ("means_rms", means.rms),
        ("correlations_r", pairs.r),
        ("correlations_rms", pairs.rms),
    ];
    Ok(figures
        .into_iter()
        .filter(|(_, value)| value.is_finite())
        .map(|(name, value)| (name, value.into()))
        .collect())
}

fn print(figures: Figures, json: bool) -> Result<()> {
    if json {
        let fields: Map<_, _> =
            figures.into_iter().map(|(name, value)| (name.into(), value)).collect();
        return Ok(report!("{}", Value::Object(fields))?);
    }
    let width = figures.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    for (name, value) in figures {
        let text = match (&value, value.as_f64()) {
            (Value::String(word), _) => word.clone(),
            (_, Some(number)) if value.is_f64() => figure(number),
            _ => value.to_string(),
        };
        report!("{:<width$}  {text}", name.replace('_', " "))?;
    }
    Ok(())
}
