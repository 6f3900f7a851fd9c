//! `spinglass eval`.

use anyhow::{Result, ensure};
use candle_core::Device;
use clap::ValueEnum;
use serde_json::{Map, Value};
use spinglass::Key;
use spinglass::measure::{
    Agreement, Annealed, Annealing, Method, Moments, log_likelihood, squared_error,
};
use spinglass::model::{Machine, Scaling};
use spinglass::rows::{Rows, TensorRows, are_states, for_each_batch, weighted_mean};
use spinglass::sample::{Draws, Gibbs};

use super::Usage;
use super::apply::{Inputs, lacks, open_model};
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
    /// Temperatures of AIS
    #[arg(long, value_name = "K", default_value_t = Annealing::default().temperatures, value_parser = count(1))]
    steps: usize,
    /// Runs of AIS
    #[arg(long, value_name = "N", default_value_t = Annealing::default().runs, value_parser = count(2))]
    chains: usize,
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
    /// Annealed importance sampling, forward and in reverse
    Ais,
}

/// By name, in the order in which they are printed.
type Figures = Vec<(&'static str, Value)>;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let checkpoint = open_model(&flags.inputs.model, device)?;
    let rows = flags.inputs.read(&checkpoint)?.rows;
    let mut figures: Figures = vec![("rows", rows.len().into())];
    match &checkpoint.model {
        Model::Autoencoder(_) if flags.method.is_some() => {
            return Err(lacks(&checkpoint, "likelihood", "an rbm"));
        }
        Model::Autoencoder(net) => figures
            .push(("squared_error", squared_error(&rows, |batch| net.reconstruct(batch))?.into())),
        Model::Machine(gibbs) => {
            let key = Key::new(flags.inputs.seed);
            if !checkpoint.metadata.columns.has_grey_levels() && are_states(&rows)? {
                figures.extend(likelihood(flags, gibbs, &rows, &checkpoint.scaling, key.fold(0))?);
            } else {
                let reason = "grey levels have no likelihood under units with two states; train with --binarize to get one";
                ensure!(flags.method.is_none(), Usage(reason.into()));
                note!("There is no log-likelihood: {reason}.");
            }
            if let Machine::Restricted(rbm) = &gibbs.machine
                && !rows.has_blanks()
            {
                figures.push((
                    "squared_error",
                    squared_error(&rows, |batch| rbm.reconstruct(batch))?.into(),
                ));
            }
            if flags.samples > 0 {
                note!(
                    "Drawing {} samples to set beside the data; --samples 0 skips this.",
                    flags.samples
                );
                memory::ensure_room(
                    "sampling",
                    24.0 * flags.samples as f64 * rows.units().columns() as f64,
                    "lower --samples",
                )?;
                figures.extend(resemblance(gibbs.sample(flags.samples, key.fold(1))?, &rows)?);
            }
        }
    }
    print(figures, flags.json)
}

fn likelihood(
    flags: &Flags,
    gibbs: &Gibbs,
    rows: &TensorRows,
    scaling: &Scaling,
    key: Key,
) -> Result<Figures> {
    let method = flags.method.map(|choice| match choice {
        MethodChoice::Exact => Method::Exact,
        MethodChoice::Ais => Method::Ais,
    });
    let bytes = 4.0 * 6.0 * flags.chains as f64 * gibbs.machine.state().columns() as f64;
    memory::ensure_room("AIS", bytes, "lower --chains")?;
    let effort = Annealing { runs: flags.chains, temperatures: flags.steps };
    let found = log_likelihood(gibbs, rows, method, effort, key).map_err(|error| match error {
        spinglass::Error::TooManyStates => anyhow::anyhow!("{error}; use --method ais"),
        error => error.into(),
    })?;
    let stretch = log_stretch(rows, scaling)?;
    let mut figures: Figures = vec![("log_likelihood", (found.value - stretch).into())];
    if let Some(Annealed { standard_error, reverse }) = found.annealed {
        figures.extend([
            ("log_likelihood_reverse", (reverse.value - stretch).into()),
            ("standard_error", standard_error.into()),
        ]);
        if found.is_disputed() {
            note!(
                "warning: AIS and reverse AIS disagree by {} nats, so neither can be trusted more closely than that; raise --steps from {}",
                figure((found.value - reverse.value).abs()),
                flags.steps
            );
        }
    }
    let method = if found.annealed.is_some() { "ais" } else { "exact" };
    figures.extend([("log_z", found.log_z.into()), ("method", method.into())]);
    Ok(figures)
}

/// The mean of Σ log scale over a row's known values, which takes a density to the data's units.
fn log_stretch(rows: &TensorRows, scaling: &Scaling) -> Result<f64> {
    let (scales, mut stretches) = (scaling.scale.to_vec1::<f32>()?, Vec::new());
    let logs: Vec<f64> = scales.into_iter().map(|scale| f64::from(scale).ln()).collect();
    for_each_batch(rows, |batch| {
        let of_row = |row: &Vec<f32>| {
            row.iter().zip(&logs).filter(|(x, _)| !x.is_nan()).map(|(_, log)| log).sum::<f64>()
        };
        stretches.extend(batch.values.to_vec2()?.iter().map(of_row));
        Ok(())
    })?;
    Ok(weighted_mean(rows, &stretches))
}

/// How the means and pair correlations of samples follow the data's.
fn resemblance(draws: Draws, rows: &TensorRows) -> Result<Figures> {
    if draws.doubtful {
        note!(
            "warning: chains from different starts disagree, so the samples may not be well mixed"
        );
    }
    let samples = TensorRows::new(draws.rows.to_device(rows.device())?, rows.units().clone())?;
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
