//! `spinglass bench`: the hot loops, on made-up rows with the shape and sparsity of MNIST.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use candle_core::Device;
use serde_json::{Map, Value, json};
use spinglass::learn::{Contrastive, Divergence, fit};
use spinglass::learn::{Finetuning, Learner, Observer, Pretraining, Progress, finetune, pretrain};
use spinglass::model::{Machine, Rbm};
use spinglass::rows::{Rows, TensorRows};
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};
use spinglass::{Key, Precision, Stop};

use super::apply::{lacks, open_model};
use crate::checkpoint::Model;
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
    /// An rbm to sweep in place of a made-up one. The time depends on how many units change
    #[arg(long, value_name = "MODEL")]
    rbm: Option<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    // A GPU would spend much of a short epoch on starting and ending it.
    let len = if device.is_cpu() { CPU_ROWS } else { MNIST_ROWS };
    let ink = (Key::new(0).uniform((len, COLUMNS), device)? - (1.0 - INKED_SHARE))?.relu()?;
    let rows = TensorRows::new((ink / INKED_SHARE)?, Units::new(Kind::Bernoulli, COLUMNS))?;
    let rbm =
        flags.rbm.as_deref().map_or_else(|| made_up_rbm(device), |path| saved_rbm(path, device))?;
    let (hidden, visible) = rbm.weight.dims2()?;
    let loops: [(_, &str, &dyn Fn() -> Result<f64>); _] = [
        ("pretrain", "60,000 rows of CD-1, 784x1000, batch 100", &|| time_pretraining(&rows)),
        ("finetune", "60,000 rows of AdamW, 784-1000-500-250-30, batch 250", &|| {
            time_finetuning(&rows)
        }),
        ("gibbs", &format!("1,000 sweeps of 1,000 chains, {visible}x{hidden}"), &|| {
            time_sweeps(&rbm)
        }),
    ];
    let mut times = Map::new();
    for (name, job, time) in loops {
        let seconds = time()?;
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

/// About a tenth of its units change in a sweep, as in one trained on MNIST.
fn made_up_rbm(device: &Device) -> Result<Rbm> {
    let [visible, hidden] = [COLUMNS, 500].map(|count| Units::new(Kind::Bernoulli, count));
    let rbm = Rbm::random(visible, hidden, 0.1, Key::new(3), device)?;
    Ok(Rbm {
        visible_bias: (&rbm.visible_bias - 3.0)?,
        hidden_bias: (&rbm.hidden_bias - 3.0)?,
        ..rbm
    })
}

fn saved_rbm(path: &Path, device: &Device) -> Result<Rbm> {
    let checkpoint = open_model(path, device)?;
    match &checkpoint.model {
        Model::Machine(Gibbs { machine: Machine::Restricted(rbm), .. }) => Ok(rbm.clone()),
        _ => Err(lacks(&checkpoint, "block sweep", "an rbm")),
    }
}

fn time_sweeps(rbm: &Rbm) -> Result<f64> {
    const SWEEPS: usize = 100;
    let (gibbs, key) = (Gibbs::uniform(Machine::Restricted(rbm.clone()))?, Key::new(4));
    let (chains, mut stopwatch) = (gibbs.start(1000, key)?, Stopwatch::default());
    for lap in 0..EPOCHS {
        gibbs.run(&chains, SWEEPS, key.fold(lap as u64))?;
        rbm.weight.device().synchronize()?;
        stopwatch.0.push(Instant::now());
    }
    Ok(stopwatch.median_lap() * (1000 / SWEEPS) as f64)
}

/// Notes when each epoch ends, by which time the device has finished it.
#[derive(Default)]
struct Stopwatch(Vec<Instant>);

impl Stopwatch {
    fn median_lap(&self) -> f64 {
        let mut laps: Vec<_> = self.0.windows(2).map(|ends| ends[1] - ends[0]).collect();
        laps.sort_unstable();
        laps[laps.len() / 2].as_secs_f64()
    }

    fn mnist_epoch(&self, rows: &dyn Rows) -> f64 {
        self.median_lap() * (MNIST_ROWS / rows.len()) as f64
    }
}

impl<M> Observer<M> for Stopwatch {
    fn stepped(&mut self, progress: &Progress, _: &dyn Learner<Model = M>) -> Result<(), Stop> {
        self.0.extend(progress.between_epochs().then(Instant::now));
        Ok(())
    }
}
