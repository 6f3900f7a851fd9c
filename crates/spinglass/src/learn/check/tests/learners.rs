//! Short runs of every learner.

use super::super::*;
use crate::kernel::zeros;
use crate::rows::{Batch, Propagated};

/// Enough for two clusters.
pub const MIXED_ROWS: usize = 70;

/// Every learner, with each option that changes what its steps are made of.
pub const LEARNERS: &[(&str, Case)] = &[
    ("CD", |device, epochs| contrast(&rows(device)?, epochs)),
    ("CD from the host", |device, epochs| contrast(&Streamed(rows_on_host(device)?), epochs)),
    ("CD from a tensor on the host", |device, epochs| contrast(&rows_on_host(device)?, epochs)),
    ("CD above streamed rows", above_streamed),
    ("pretraining", |device, epochs| Ok(pretrained(&mixed(device, true)?, epochs)?.tensors())),
    ("AdamW", |device, epochs| finetuned(device, epochs, ADAMW)),
    ("SOAP", |device, epochs| finetuned(device, epochs, Optimizer::soap(rows(device)?.units()))),
    ("classifier", classifier),
    ("regressor", regressor),
    ("PCD", |device, epochs| density(device, epochs, false, Sampler::Pcd)),
    ("CD-2", |device, epochs| density(device, epochs, false, Sampler::Cd(Reconstruction::Mean))),
    ("tempering", |device, epochs| density(device, 2 * epochs, false, TEMPERING)),
    ("general", |device, epochs| density(device, epochs, true, Sampler::Pcd)),
    ("clustered RBM", |device, epochs| clustered(device, epochs, false)),
    ("clustered general", |device, epochs| clustered(device, epochs, true)),
    ("refining", refined),
    ("DBN", deep),
    ("DBM", deep_boltzmann),
    ("rectified RBM", rectified),
    ("belief net", beliefs),
    ("NADE", nade),
    ("plain RBM", plain_rbm),
];

/// Rows that do not fit on the device, and are encoded for each batch.
struct Streamed(TensorRows);

impl Rows for Streamed {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn units(&self) -> &Units {
        self.0.units()
    }

    fn device(&self) -> &Device {
        self.0.device()
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        let (stored, width) = (self.0.stored().to_vec2::<u8>()?, self.units().columns());
        batch.write(|values| {
            for (values, &row) in values.chunks_mut(width).zip(batch.numbers) {
                let bytes = values.iter_mut().zip(&stored[row as usize]);
                bytes.for_each(|(value, &byte)| *value = f32::from(byte) / 255.0);
            }
        })
    }
}

fn above_streamed(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (rows, hidden) = (Streamed(rows_on_host(device)?), Units::new(Kind::Bernoulli, 4));
    let layers =
        vec![Rbm::random(rows.units().clone(), hidden, 0.5, Key::new(0), device)?.upward()];
    contrast(&Propagated::new(&rows, Network { layers }, 0), epochs)
}

/// Rows in two distant clusters, with some values missing.
pub fn mixed(device: &Device, has_reals: bool) -> Result<TensorRows> {
    let last = if has_reals { Kind::Gaussian } else { Kind::Spin };
    let units = Units::new(Kind::Bernoulli, 14).beside(&Units::new(last, 2));
    let inputs =
        Key::new(0).normal((MIXED_ROWS, 1), device)?.sign()?.affine(4.0, 0.0)?.repeat((1, 16))?;
    let states = units.sample(&units.mean(&inputs)?, Key::new(1))?;
    let gaps = ((Key::new(2).uniform((MIXED_ROWS, 16), device)? - 0.03)?.sqrt()? * 0.0)?;
    TensorRows::new((states + gaps)?, units)
}

fn likelihood(epochs: usize, machine: &Machine) -> Likelihood {
    let suited = Likelihood::suited_to(MIXED_ROWS, machine);
    Likelihood {
        epochs,
        batch_size: 2 * MIXED_ROWS / 5,
        steps: 1,
        chains: 9,
        sampler: Sampler::Pcd,
        ..suited
    }
}

fn small_rbm(rows: &TensorRows) -> Result<Machine> {
    let (visible, hidden) = (rows.units().clone(), Units::new(Kind::Bernoulli, 4));
    Ok(Machine::Restricted(Rbm::random(visible, hidden, 0.1, Key::new(3), rows.device())?))
}

pub fn general_start(rows: &TensorRows, hidden: usize) -> Result<Gibbs> {
    let net =
        Boltzmann::random(rows.units().clone(), hidden, false, 0.1, Key::new(3), rows.device())?;
    Gibbs::new(Machine::General(net), &smoothed_means(rows, 1.0)?)
}

pub fn clustered(device: &Device, epochs: usize, general: bool) -> Result<NamedTensors> {
    let rows = &mixed(device, !general)?;
    let start = if general { general_start(rows, 2)? } else { Gibbs::uniform(small_rbm(rows)?)? };
    let settings = Likelihood { learns_std_devs: true, ..likelihood(epochs, &start.machine) };
    Ok(climb_likelihood(&start, rows, &settings, Key::new(4), &mut ())?.tensors())
}

fn refined(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (rows, key) = (&mixed(device, false)?, Key::new(4));
    let pseudo = Pseudo { epochs: 3, ..Pseudo::default() };
    let start = maximise_pseudo_likelihood(&general_start(rows, 0)?, rows, None, &pseudo, key)?;
    let settings = likelihood(epochs, &start.gibbs.machine);
    Ok(refine_couplings(start, rows, &settings, key, &mut ())?.tensors())
}

fn deep(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let rows = &mixed(device, true)?;
    let settings = likelihood(epochs, &small_rbm(rows)?);
    let layers = [(5, Likelihood { learns_std_devs: true, ..settings }), (3, settings)];
    Ok(continue_dbn(&[], rows, &layers, Key::new(4), &mut ())?.tensors())
}

fn deep_boltzmann(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (rows, key) = (&mixed(device, true)?, Key::new(4));
    let settings = likelihood(epochs, &small_rbm(rows)?);
    let layers = [5, 3, 2].map(|size| (size, Likelihood { epochs: 1, ..settings }));
    let start = pretrain_dbm(rows, &layers, key, &mut ())?;
    Ok(train_dbm(&start, rows, &settings, key, &mut ())?.tensors())
}

fn rectified(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let rows = &mixed(device, false)?;
    let rbm =
        Rbm::random(rows.units().clone(), Units::new(Kind::Relu, 4), 0.1, Key::new(3), device)?;
    let start = Gibbs::uniform(Machine::Restricted(rbm))?;
    let settings = likelihood(epochs, &start.machine);
    Ok(climb_likelihood(&start, rows, &settings, Key::new(4), &mut ())?.tensors())
}

fn regressor(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (rows, labels) = (&rows(device)?, Vec::from_iter((0..ROWS as u32).map(f64::from)));
    let pretraining = Pretraining {
        divergence: divergence(1),
        linear_code: false,
        ..Pretraining::paper(rows.units())
    };
    let start =
        pretrain(rows, &[9, 5], &pretraining, Key::new(7), &mut ())?.with_linear_head(0.0)?;
    let jitter = Some(Jitter { shape: [2, rows.units().columns() / 2, 1], std_dev: 0.03 });
    let noise = Noise { dropout: [0.1, 0.2], jitter, ..Noise::default() };
    let suited = Finetuning::for_regression(ROWS, rows.units());
    let settings = Finetuning { epochs, batch_size: BATCH_SIZE, noise, ..suited };
    Ok(regress(&start, rows, &labels, &settings, Key::new(8), &mut ())?.tensors())
}

fn plain_rbm(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (key, units) = (Key::new(0), Units::new(Kind::Bernoulli, 6));
    let rows = TensorRows::new(key.uniform((ROWS, 6), device)?.round()?, units)?;
    let start = PlainRbm {
        weight: key.normal((6, 4), device)?,
        visible_bias: zeros(6, device)?,
        hidden_bias: zeros(4, device)?,
        chains: zeros((5, 4), device)?,
    };
    let settings = Persistence { epochs, batch_size: BATCH_SIZE, rate: 0.1, cooling: 1.0 };
    let mut learner = Persistent::new(&start, settings)?;
    fit(&mut learner, &rows, key.fold(1), &mut ())?;
    Ok(learner.state())
}

pub fn paper_pretraining(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let rows = &rows(device)?;
    let settings =
        Pretraining { divergence: divergence(epochs), ..Pretraining::paper(rows.units()) };
    Ok(pretrain(rows, &[9], &settings, Key::new(0), &mut ())?.unroll()?.tensors())
}

pub fn paper_finetuning(
    device: &Device,
    epochs: usize,
    optimizer: Optimizer,
) -> Result<NamedTensors> {
    let rows = &rows(device)?;
    let settings = Finetuning { epochs, batch_size: BATCH_SIZE, optimizer, ..Finetuning::paper() };
    Ok(finetune(&pretrained(rows, EPOCHS)?, rows, &settings, Key::new(0), &mut ())?.tensors())
}
