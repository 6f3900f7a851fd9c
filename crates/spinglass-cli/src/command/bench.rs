//! `spinglass bench`: the hot loops, on synthetic rows with the shape and sparsity of MNIST.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Result, bail};
use candle_core::Device;
use clap::ValueEnum;
use serde_json::{Map, Value, json};
use spinglass::learn::{Contrastive, Divergence, fit};
use spinglass::learn::{Finetuning, Learner, Observer, Pretraining, Progress, finetune, pretrain};
use spinglass::model::{LayeredNet, Machine, Rbm};
use spinglass::rows::{Rows, TensorRows};
use spinglass::sample::{Gibbs, PosteriorChains};
use spinglass::units::{Kind, Units};
use spinglass::{Key, Precision, Stop, peak_work};
use spinglass_runner::Usage;
use spinglass_runner::checkpoint::Model;
use spinglass_runner::wording::figure;

use super::io::open_model;

const CPU_ROWS: usize = 5000;
const MNIST_ROWS: usize = 60_000;
const COLUMNS: usize = 784;
const INKED_SHARE: f64 = 0.19;
const SIZES: [usize; 4] = [1000, 500, 250, 30];
/// The first warms up.
const EPOCHS: usize = 4;

#[derive(clap::Args)]
pub struct Flags {
    /// The loops to time [default: all]
    loops: Vec<Loop>,
    /// An rbm or a belief net to sweep in place of a synthetic one. It may repeat
    #[arg(long, value_name = "MODEL")]
    model: Vec<PathBuf>,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Loop {
    /// 60,000 rows of CD-1, 784x1000, batch 100
    Pretrain,
    /// 60,000 rows of AdamW, 784-1000-500-250-30, batch 250
    Finetune,
    /// 1,000 sweeps of 1,000 chains of an RBM, by default 784x500
    Gibbs,
    /// 100 posterior sweeps of 1,000 rows of a belief net, by default 784x200
    Posterior,
}

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (mut rbm, mut beliefs) = (synthetic_rbm(device)?, synthetic_beliefs(device)?);
    for path in &flags.model {
        match &open_model(path, device)?.checkpoint().model {
            Model::Rbm(Gibbs { machine: Machine::Restricted(own), .. }) => rbm = own.clone(),
            Model::BeliefNet(own) => beliefs = own.clone(),
            _ => {
                bail!(Usage("--model takes an rbm or a belief-net, whose sweeps are timed".into()))
            }
        }
    }
    let [rounded, exact] = [Precision::Auto, Precision::F32].map(|it| measure_peak(device, it));
    let (rounded, exact, mut times, mut shares) = (rounded?, exact?, Map::new(), Map::new());
    if !flags.json {
        report!(
            "Peak, in billions of multiply-adds a second: {} as training multiplies, and {} in f32, \
             as sweeps do.\nA loop that skips zeros can pass it.",
            figure(rounded / 1e9),
            figure(exact / 1e9)
        )?;
    }
    for chosen in if flags.loops.is_empty() { Loop::value_variants() } else { &flags.loops } {
        let seconds = match chosen {
            Loop::Pretrain => time_pretraining(&synthetic_rows(device)?),
            Loop::Finetune => time_finetuning(&synthetic_rows(device)?),
            Loop::Gibbs => time_sweeps(&rbm),
            Loop::Posterior => time_posterior(&beliefs),
        }?;
        let peak = if matches!(chosen, Loop::Pretrain | Loop::Finetune) { rounded } else { exact };
        let share = multiply_adds(*chosen, &rbm, &beliefs) / seconds / peak;
        let about = chosen.to_possible_value().expect("no loop is hidden");
        times.insert(about.get_name().into(), json!(seconds));
        shares.insert(about.get_name().into(), json!(share));
        if !flags.json {
            report!(
                "{:<10}{:>8} s {:>5.0}% of peak  {}",
                about.get_name(),
                figure(seconds),
                100.0 * share,
                about.get_help().unwrap_or_default()
            )?;
        }
    }
    if flags.json {
        times.extend([
            ("peak".into(), json!({ "auto": rounded, "f32": exact })),
            ("share_of_peak".into(), shares.into()),
        ]);
        report!("{}", Value::Object(times))?;
    }
    Ok(())
}

/// In multiply-adds a second.
fn measure_peak(device: &Device, precision: Precision) -> Result<f64> {
    let work = peak_work(device, precision)?;
    let count = work()?;
    Ok(count / lap_time(device, |_| work().map(drop))?)
}

/// Those of a loop that is written as dense matrix products.
fn multiply_adds(chosen: Loop, rbm: &Rbm, beliefs: &LayeredNet) -> f64 {
    let first = COLUMNS * SIZES[0];
    let encoder = first + SIZES.windows(2).map(|pair| pair[0] * pair[1]).sum::<usize>();
    let count = match chosen {
        Loop::Pretrain => MNIST_ROWS * 5 * first,
        // Each weight is used forward, backward and for its gradient, but nothing goes back to the data.
        Loop::Finetune => MNIST_ROWS * (6 * encoder - first),
        Loop::Gibbs => 1000 * 1000 * 2 * rbm.weight.elem_count(),
        Loop::Posterior => {
            100 * 1000 * 2 * beliefs.layers.iter().map(|it| it.weight.elem_count()).sum::<usize>()
        }
    };
    count as f64
}

fn synthetic_rows(device: &Device) -> Result<TensorRows> {
    // A GPU would spend much of a short epoch on starting and ending it.
    let len = if device.is_cpu() { CPU_ROWS } else { MNIST_ROWS };
    let ink = (Key::new(0).uniform((len, COLUMNS), device)? - (1.0 - INKED_SHARE))?.relu()?;
    Ok(TensorRows::new((ink / INKED_SHARE)?, Units::new(Kind::Bernoulli, COLUMNS))?)
}

fn time_pretraining(rows: &TensorRows) -> Result<f64> {
    let (hidden, key) = (Units::new(Kind::Bernoulli, SIZES[0]), Key::new(1));
    let rbm = Rbm::random(rows.units().clone(), hidden, 0.1, key.fold(0), rows.device())?;
    let settings = Divergence { epochs: EPOCHS, ..Divergence::default() };
    let mut stopwatch = Stopwatch::default();
    fit(&mut Contrastive::new(&rbm, settings)?, rows, key.fold(1), &mut stopwatch)?;
    Ok(stopwatch.mnist_epoch(rows))
}

fn time_finetuning(rows: &TensorRows) -> Result<f64> {
    let (mut untrained, key) = (Pretraining::paper(rows.units()), Key::new(2));
    untrained.divergence.epochs = 0;
    let net = pretrain(rows, &SIZES, &untrained, key.fold(0), &mut ())?.unroll()?;
    let settings =
        Finetuning { epochs: EPOCHS, ..Finetuning::with_adamw(MNIST_ROWS, rows.units()) };
    let mut stopwatch = Stopwatch::default();
    finetune(&net, rows, &settings, key.fold(1), &mut stopwatch)?;
    Ok(stopwatch.mnist_epoch(rows))
}

/// About a tenth of its units change in a sweep, as in one trained on MNIST.
fn synthetic_rbm(device: &Device) -> Result<Rbm> {
    let [visible, hidden] = [COLUMNS, 500].map(|count| Units::new(Kind::Bernoulli, count));
    let rbm = Rbm::random(visible, hidden, 0.1, Key::new(3), device)?;
    Ok(Rbm {
        visible_bias: (&rbm.visible_bias - 3.0)?,
        hidden_bias: (&rbm.hidden_bias - 3.0)?,
        ..rbm
    })
}

fn synthetic_beliefs(device: &Device) -> Result<LayeredNet> {
    let mut net = LayeredNet::random(
        &Units::new(Kind::Bernoulli, COLUMNS),
        &[200],
        0.3,
        Key::new(5),
        device,
    )?;
    (net.layers[0].bias, net.top_bias) = ((&net.layers[0].bias - 4.0)?, (&net.top_bias - 1.0)?);
    Ok(net)
}

fn time_sweeps(rbm: &Rbm) -> Result<f64> {
    let (gibbs, key) = (Gibbs::uniform(Machine::Restricted(rbm.clone()))?, Key::new(4));
    let chains = gibbs.start(1000, key)?;
    Ok(10.0 * lap_time(rbm.weight.device(), |lap| gibbs.run(&chains, 100, key.fold(lap)))?)
}

fn time_posterior(net: &LayeredNet) -> Result<f64> {
    let key = Key::new(6);
    let chains =
        PosteriorChains::from_prior(net, &net.sample(1000, key.fold(0))?, None, key.fold(1))?;
    let tenth =
        |lap: u64| (0..10).try_for_each(|sweep| chains.sweep(key.fold(2 + lap).fold(sweep)));
    Ok(10.0 * lap_time(net.top_bias.device(), tenth)?)
}

/// The median of a few laps.
fn lap_time(device: &Device, job: impl Fn(u64) -> spinglass::Result<()>) -> Result<f64> {
    let mut stopwatch = Stopwatch::default();
    for lap in 0..EPOCHS {
        job(lap as u64)?;
        device.synchronize()?;
        stopwatch.0.push(Instant::now());
    }
    Ok(stopwatch.median_lap())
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
