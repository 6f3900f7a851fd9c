//! Holds a few whole steps of each learner on a device to the same steps on one CPU thread.

use candle_core::{DType, Device, Tensor};

use super::network_trainer::NetworkTrainer;
use super::*;
use crate::error::require;
use crate::kernel::check::{Finding, worst_difference};
use crate::kernel::{Product, Replayer};
use crate::model::{
    Autoencoder, Boltzmann, Gibbs, LayeredNet, Machine, Nade, NamedTensors, Network, Rbm, Scaling,
};
use crate::optim::{Parameters, Parts, Soap, Step};
use crate::rows::{Batches, Rows, TensorRows, smoothed_means};
use crate::units::{Bins, Coding, Kind, Units};
use crate::{Error, Key, Precision, Result, streams};

/// Few, so that no draw is likely to fall within rounding of its threshold.
const ROWS: usize = 40;
/// It leaves a short last batch.
const BATCH_SIZE: usize = 16;

streams! { enum Stream { Data = 0, Weights = 1, Training = 2 } }

/// Enough for a step to be recorded and replayed.
const EPOCHS: usize = 2;

/// Trains on a device in f32 for about so many epochs, and returns what was learned.
type Case = fn(&Device, usize) -> Result<NamedTensors>;

/// With their tolerances. A line search magnifies rounding.
const CASES: &[(&str, Case, f64)] = &[
    ("contrastive divergence", |device, epochs| contrast(&rows(device)?, epochs), 1e-5),
    ("rows uploaded in batches", |device, epochs| contrast(&rows_on_host(device)?, epochs), 1e-5),
    ("steps that a GPU replays", |device, _| replayed(device), 1e-5),
    ("pretraining", |device, epochs| Ok(pretrained(&rows(device)?, epochs)?.tensors()), 1e-5),
    ("fine-tuning by AdamW", |device, epochs| finetuned(device, epochs / 2, ADAMW), 1e-4),
    ("SOAP", |device, _| soap(device), 1e-4),
    ("conjugate gradients", |device, epochs| finetuned(device, epochs / 2, CONJUGATE), 1e-3),
    ("a classifier", classifier, 1e-4),
    ("an RBM by PCD", |device, epochs| density(device, epochs, false, Sampler::Pcd), 1e-4),
    ("an RBM by tempering", |device, epochs| density(device, epochs, false, TEMPERING), 1e-4),
    ("a general machine", |device, epochs| density(device, epochs, true, Sampler::Pcd), 1e-4),
    ("a belief net", beliefs, 1e-4),
    ("a NADE", nade, 1e-3),
];
const TEMPERING: Sampler = Sampler::Tempering(3);
const ADAMW: Optimizer = Optimizer::Adamw { rate: 0.1, decay: 0.05 };
const CONJUGATE: Optimizer = Optimizer::ConjugateGradient { line_searches: 2 };

/// Compares a short run of every learner on `device` with the same run on one CPU thread.
pub fn check_training(device: &Device) -> Vec<Finding> {
    let finding =
        |&(name, case, tolerance)| Finding { name, difference: try_out(case, device), tolerance };
    CASES.iter().map(finding).collect()
}

fn try_out(case: Case, device: &Device) -> Result<f64> {
    let learn = |device| -> Result<Vec<Tensor>> {
        Ok(case(device, EPOCHS)?.into_iter().map(|(_, tensor)| tensor).collect())
    };
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build();
    let one_thread = one_thread.map_err(|cause| Error::Invalid(cause.to_string()))?;
    worst_difference(&learn(device)?, &one_thread.install(|| learn(&Device::Cpu))?)
}

/// Bytes on the CPU, which stand for every kind of unit.
fn rows_on_host(device: &Device) -> Result<TensorRows> {
    let kinds =
        [Kind::Bernoulli, Kind::Bernoulli, Kind::Spin, Kind::Gaussian, Kind::Categorical(3)];
    let units: Units = kinds.into_iter().cycle().take(10).collect();
    let states = units.mean(&Key::new(0).normal((ROWS, units.columns()), &Device::Cpu)?)?;
    let bytes = states.affine(20.0, 128.0)?.to_dtype(DType::U8)?;
    let constant = |value: f32| Tensor::new(vec![value; units.columns()], device);
    let scaling = Scaling { offset: constant(127.5)?, scale: constant(20.0)? };
    TensorRows::scaled(bytes, units, scaling)
}

fn rows(device: &Device) -> Result<TensorRows> {
    let mut rows = rows_on_host(device)?;
    rows.upload()?;
    Ok(rows)
}

fn divergence(epochs: usize) -> Divergence {
    Divergence {
        epochs,
        batch_size: BATCH_SIZE,
        precision: Precision::F32,
        ..Divergence::default()
    }
}

fn contrast(rows: &dyn Rows, epochs: usize) -> Result<NamedTensors> {
    let (visible, hidden) = (rows.units().clone(), Units::new(Kind::Bernoulli, 9));
    let rbm = Rbm::random(visible, hidden, 0.1, Key::new(1), rows.device())?;
    let settings =
        Divergence { steps: 2, reconstruction: Reconstruction::Sample, ..divergence(epochs) };
    let mut learner = Contrastive::new(&rbm, settings)?;
    fit(&mut learner, rows, Key::new(2), &mut ())?;
    Ok(learner.model()?.tensors())
}

/// Holds graphs to the bits of plain steps, on which an exact resume depends. Its result is empty.
fn replayed(device: &Device) -> Result<NamedTensors> {
    const STEPS: usize = 24;
    let (rows, key) = (rows(device)?, Key::new(12));
    let Autoencoder { encoder, decoder, .. } = pretrained(&rows, 0)?;
    let start = Network { layers: [encoder.layers, decoder.layers].concat() };
    let optimizer = Optimizer::soap(rows.units());
    let settings =
        Finetuning { optimizer, sleep: 0.5, ..Finetuning::suited_to(ROWS, rows.units()) };
    let batches = Batches::new(&rows, key.fold(Stream::Data).permutation(ROWS), ROWS / 5)?;
    let train = |replayer: &mut Replayer| -> Result<Vec<Tensor>> {
        let trainer = NetworkTrainer::new(&start, &rows, &settings, key.fold(Stream::Weights))?;
        for step in 0..STEPS {
            let progress =
                Progress { stage: Stage::Finetuning, step, steps_per_epoch: STEPS, epochs: 1 };
            let key = key.fold(Stream::Training).fold(step);
            replayer.take(|| trainer.step(&batches.get(step % 5)?.values, None, &progress, key))?;
        }
        Ok(trainer.state().into_iter().map(|(_, tensor)| tensor).collect())
    };
    let mut replayer = Replayer::new(device, true);
    let gap = worst_difference(&train(&mut replayer)?, &train(&mut Replayer::new(device, false))?)?;
    if let Some(cause) = replayer.failure {
        return Err(Error::Invalid(format!(
            "steps will be slower, since no graph was made: {cause}"
        )));
    }
    require!(replayer.replayed > 0 || !device.is_cuda(), "no step repeated another");
    require!(gap == 0.0, "graphs and plain steps differ by {gap:.1e}");
    Ok(Vec::new())
}

fn pretrained(rows: &TensorRows, epochs: usize) -> Result<Autoencoder> {
    let settings = Pretraining {
        starts_at_means: false,
        divergence: divergence(epochs),
        bottom_rate: 0.05,
        code_rate: 0.01,
        linear_code: true,
        initial_std_dev: 0.3,
        largest_shift: None,
    };
    pretrain(rows, &[9, 5, 2], &settings, Key::new(3), &mut ())?.unroll()
}

fn finetuned(device: &Device, epochs: usize, optimizer: Optimizer) -> Result<NamedTensors> {
    let (rows, precision) = (rows(device)?, Precision::F32);
    let noise = Noise { masking: 0.2, preactivation_noise: 0.1, ..Noise::default() };
    let settings = Finetuning {
        epochs,
        batch_size: BATCH_SIZE,
        optimizer,
        centred: true,
        least_density: 0.25,
        sleep: 0.5,
        fine_ending: 0.0,
        noise,
        precision,
    };
    Ok(finetune(&pretrained(&rows, EPOCHS)?, &rows, &settings, Key::new(4), &mut ())?.tensors())
}

/// Through four changes of basis. A small net's own gradients have low rank, which would leave some
/// of each basis to rounding, so these are made up.
fn soap(device: &Device) -> Result<NamedTensors> {
    const SIZE: usize = 40;
    let (key, identity) = (Key::new(11), Tensor::eye(SIZE, DType::F32, device)?);
    let start = Parts { weights: vec![identity.clone()], biases: vec![identity.get(0)?] };
    let parameters = Parameters::new(&start)?;
    let (soap, gradient) = (Soap::new(&parameters, SIZE)?, parameters.parts(&parameters.gradient)?);
    for step in 0..12 {
        let normal = key.fold(step).normal((SIZE, SIZE), device)?;
        let made_up = &(normal + (&identity * 20.0)?)?;
        let product = Product::new(&gradient.weights[0], made_up, &identity, Precision::F32);
        soap.step_matrix(&parameters, 0, product, Step { number: step, rate: 0.01, decay: 0.1 })?;
    }
    Ok(vec![("parameters".into(), parameters.values)])
}

fn classifier(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (rows, classes) = (rows(device)?, Vec::from_iter((0..ROWS as u32).map(|row| row % 3)));
    let logistic = Pretraining {
        divergence: divergence(epochs),
        linear_code: false,
        ..Pretraining::paper(rows.units())
    };
    let start = pretrain(&rows, &[9, 5], &logistic, Key::new(7), &mut ())?.with_head(3)?;
    let mut settings = Classifying::suited_to(ROWS, rows.units());
    (settings.finetuning.epochs, settings.finetuning.precision) = (epochs, Precision::F32);
    Ok(classify(&start, &rows, &classes, &settings, Key::new(8), &mut ())?.tensors())
}

fn density(
    device: &Device,
    epochs: usize,
    general: bool,
    sampler: Sampler,
) -> Result<NamedTensors> {
    let (key, units) = (Key::new(5), Units::new(Kind::Bernoulli, 6));
    let bits = key.fold(Stream::Data).uniform((ROWS, 6), device)?.round()?;
    let rows = TensorRows::new(bits, units.clone())?;
    let machine = match general {
        true => Machine::General(Boltzmann::random(
            units,
            2,
            true,
            0.3,
            key.fold(Stream::Weights),
            device,
        )?),
        false => Machine::Restricted(Rbm::random(
            units.clone(),
            units,
            0.3,
            key.fold(Stream::Weights),
            device,
        )?),
    };
    let suited =
        Likelihood { sampler, precision: Precision::F32, ..Likelihood::suited_to(ROWS, &machine) };
    let settings = Likelihood { epochs, steps: 2, chains: 9, ..suited };
    let start = Gibbs::new(machine, &smoothed_means(&rows, 1.0)?)?;
    Ok(maximise_likelihood(&start, &rows, &settings, key.fold(Stream::Training), &mut ())?
        .machine
        .tensors())
}

fn beliefs(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (key, units) = (Key::new(6), Units::new(Kind::Spin, 6));
    let rows =
        TensorRows::new(key.fold(Stream::Data).normal((ROWS, 6), device)?.sign()?, units.clone())?;
    let start = LayeredNet::random(&units, &[4, 3], 0.3, key.fold(Stream::Weights), device)?;
    let suited = DeltaRule { precision: Precision::F32, ..DeltaRule::suited_to(ROWS, &[4, 3]) };
    let settings = DeltaRule { epochs, chains: 2, rate: 0.01, ..suited };
    Ok(train_belief_net(&start, &rows, &settings, key.fold(Stream::Training), &mut ())?.tensors())
}

fn nade(device: &Device, epochs: usize) -> Result<NamedTensors> {
    let (key, kinds) =
        (Key::new(9), [Kind::Bernoulli, Kind::Gaussian, Kind::Categorical(3), Kind::Gaussian]);
    let units = Units::from_iter(kinds);
    let means = units.mean(&key.fold(Stream::Data).normal((ROWS, units.columns()), device)?)?;
    let rows = TensorRows::new(units.sample(&means, Key::new(10))?, units.clone())?;
    let coding = Coding::new(&units, vec![Bins::even(20)?; 2])?;
    let start = Nade::independent(
        coding,
        &smoothed_means(&rows, 1.0)?,
        &[9, 5],
        key.fold(Stream::Weights),
    )?;
    let suited =
        Orderless { precision: Precision::F32, ..Orderless::suited_to(ROWS, kinds.len(), &[9, 5]) };
    let settings = Orderless { epochs, batch_size: BATCH_SIZE, rate: 0.03, dropout: 0.2, ..suited };
    Ok(train_nade(&start, &rows, &settings, key.fold(Stream::Training), &mut ())?.parameters())
}

#[cfg(all(test, feature = "cuda"))]
mod tests;
