//! `spinglass bench`: the hot loops, on made-up rows with the shape and sparsity of MNIST.

use std::time::Instant;

use anyhow::Result;
use candle_core::Device;
use serde_json::{Map, Value, json};
use spinglass::learn::{Contrastive, Divergence, fit};
use spinglass::learn::{Finetuning, Learner, Observer, Pretraining, Progress, finetune, pretrain};
use spinglass::model::Rbm;
use spinglass::rows::{Rows, TensorRows};
use spinglass::units::{Kind, Units};
use spinglass::{Key, Precision, Stop};

use crate::terminal::figure;

const CPU_ROWS: usize = 5000;
const MNIST_ROWS: usize = 60_000;
const COLUMNS: usize = 784;
const INKED_SHARE: f64 = 0.19;
const SIZES: [usize; 4] = [1000, 500, 250, 30];
/// The first warms up.
const EPOCHS: usize = 4;

#[derive(clap::Args)]
pub struct Flags {
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    // A GPU would spend much of a short epoch on starting and ending it.
    let len = if device.is_cpu() { CPU_ROWS } else { MNIST_ROWS };
    let ink = (Key::new(0).uniform((len, COLUMNS), device)? - (1.0 - INKED_SHARE))?.relu()?;
    let rows = TensorRows::new((ink / INKED_SHARE)?, Units::new(Kind::Bernoulli, COLUMNS))?;
    let loops: [(_, _, fn(&TensorRows) -> Result<f64>); _] = [
        ("pretrain", "60,000 rows of CD-1, 784x1000, batch 100", time_pretraining),
        ("finetune", "60,000 rows of AdamW, 784-1000-500-250-30, batch 250", time_finetuning),
    ];
    let mut times = Map::new();
    for (name, job, time) in loops {
        let seconds = time(&rows)?;
        times.insert(name.into(), json!(seconds));
        if !flags.json {
            report!("{name:<9}{:>8} s  {job}", figure(seconds))?;
        }
    }
    if flags.json {
        report!("{}", Value::Object(times))?;
    }
    Ok(())
}

fn time_pretraining(rows: &TensorRows) -> Result<f64> {
    let (hidden, key) = (Units::new(Kind::Bernoulli, SIZES[0]), Key::new(1));
    let rbm = Rbm::random(rows.units().clone(), hidden, 0.1, key.fold(0), rows.device())?;
    let settings =
        Divergence { epochs: EPOCHS, precision: Precision::Auto, ..Divergence::default() };
    let mut stopwatch = Stopwatch::default();
    fit(&mut Contrastive::new(&rbm, settings)?, rows, key.fold(1), &mut stopwatch)?;
    Ok(stopwatch.mnist_epoch(rows))
}

fn time_finetuning(rows: &TensorRows) -> Result<f64> {
    let (mut untrained, key) = (Pretraining::paper(rows.units()), Key::new(2));
    untrained.divergence.epochs = 0;
    let net = pretrain(rows, &SIZES, &untrained, key.fold(0), &mut ())?.unroll()?;
    let settings = Finetuning { epochs: EPOCHS, ..Finetuning::suited_to(MNIST_ROWS, rows.units()) };
    let mut stopwatch = Stopwatch::default();
    finetune(&net, rows, &settings, key.fold(1), &mut stopwatch)?;
    Ok(stopwatch.mnist_epoch(rows))
}

/// Notes when each epoch ends, by which time the device has finished it.
#[derive(Default)]
struct Stopwatch(Vec<Instant>);

impl Stopwatch {
    /// The median lap, scaled up to MNIST's rows.
    fn mnist_epoch(&self, rows: &dyn Rows) -> f64 {
        let mut laps: Vec<_> = self.0.windows(2).map(|ends| ends[1] - ends[0]).collect();
        laps.sort_unstable();
        laps[laps.len() / 2].as_secs_f64() * (MNIST_ROWS / rows.len()) as f64
    }
}

impl<M> Observer<M> for Stopwatch {
    fn stepped(&mut self, progress: &Progress, _: &dyn Learner<Model = M>) -> Result<(), Stop> {
        self.0.extend(progress.between_epochs().then(Instant::now));
        Ok(())
    }
}
