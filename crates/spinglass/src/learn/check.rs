//! Holds a few whole steps of each learner on a device to the same steps on one CPU thread.

use candle_core::{DType, Device, Tensor};

use super::*;
use crate::kernel::assign;
use crate::kernel::check::{Finding, worst_difference};
use crate::model::{
    Autoencoder, Boltzmann, Gibbs, LayeredNet, Machine, Nade, NamedTensors, Rbm, Scaling,
};
use crate::optim::{Parameters, Parts, Soap};
use crate::rows::{Rows, TensorRows, smoothed_means};
use crate::units::{Bins, Coding, Kind, Units};
use crate::{Error, Key, Precision, Result, streams};

/// Few, so that no draw is likely to fall within rounding of its threshold.
const ROWS: usize = 40;
/// It leaves a short last batch.
const BATCH_SIZE: usize = 16;

streams! { enum Stream { Data = 0, Weights = 1, Training = 2 } }

/// Trains on a device in f32, and returns what was learned.
type Case = fn(&Device) -> Result<NamedTensors>;

/// With their tolerances. A line search magnifies rounding.
const CASES: &[(&str, Case, f64)] = &[
    ("contrastive divergence", |device| contrast(&rows(device)?), 1e-5),
    ("rows uploaded in batches", |device| contrast(&rows_on_host(device)?), 1e-5),
    ("pretraining", |device| Ok(pretrained(&rows(device)?)?.tensors()), 1e-5),
    ("fine-tuning by AdamW", |device| finetuned(device, ADAMW), 1e-4),
    ("SOAP", soap, 1e-4),
    ("conjugate gradients", |device| finetuned(device, CONJUGATE), 1e-3),
    ("a classifier", classifier, 1e-4),
    ("an RBM by PCD", |device| density(device, false, Sampler::Pcd), 1e-4),
    ("an RBM by tempering", |device| density(device, false, Sampler::Tempering(3)), 1e-4),
    ("a general machine", |device| density(device, true, Sampler::Pcd), 1e-4),
    ("a belief net", beliefs, 1e-4),
    ("a NADE", nade, 1e-3),
];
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
        Ok(case(device)?.into_iter().map(|(_, tensor)| tensor).collect())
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

fn divergence() -> Divergence {
    Divergence {
        epochs: 2,
        batch_size: BATCH_SIZE,
        precision: Precision::F32,
        ..Divergence::default()
    }
}

fn contrast(rows: &TensorRows) -> Result<NamedTensors> {
    let (visible, hidden) = (rows.units().clone(), Units::new(Kind::Bernoulli, 9));
    let rbm = Rbm::random(visible, hidden, 0.1, Key::new(1), rows.device())?;
    let settings = Divergence { steps: 2, reconstruction: Reconstruction::Sample, ..divergence() };
    let mut learner = Contrastive::new(&rbm, settings)?;
    fit(&mut learner, rows, Key::new(2), &mut ())?;
    Ok(learner.model()?.tensors())
}

fn pretrained(rows: &TensorRows) -> Result<Autoencoder> {
    let settings = Pretraining {
        divergence: divergence(),
        bottom_rate: 0.05,
        code_rate: 0.01,
        linear_code: true,
        initial_std_dev: 0.3,
    };
    pretrain(rows, &[9, 5, 2], &settings, Key::new(3), &mut ())?.unroll()
}

fn finetuned(device: &Device, optimizer: Optimizer) -> Result<NamedTensors> {
    let (rows, precision) = (rows(device)?, Precision::F32);
    let noise = Noise { masking: 0.2, preactivation_noise: 0.1, ..Noise::default() };
    let settings = Finetuning {
        epochs: 1,
        batch_size: BATCH_SIZE,
        optimizer,
        centred: true,
        least_density: 0.25,
        noise,
        precision,
    };
    Ok(finetune(&pretrained(&rows)?, &rows, &settings, Key::new(4), &mut ())?.tensors())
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
        assign(&gradient.weights[0], &(normal + (&identity * 20.0)?)?)?;
        soap.step(&parameters, step, 0.01, |_| 0.1, Precision::F32)?;
    }
    Ok(vec![("parameters".into(), parameters.values)])
}

fn classifier(device: &Device) -> Result<NamedTensors> {
    let (rows, classes) = (rows(device)?, Vec::from_iter((0..ROWS as u32).map(|row| row % 3)));
    let logistic = Pretraining {
        divergence: divergence(),
        linear_code: false,
        ..Pretraining::paper(rows.units())
    };
    let start = pretrain(&rows, &[9, 5], &logistic, Key::new(7), &mut ())?.with_head(3)?;
    let mut settings = Classifying::suited_to(ROWS, rows.units());
    (settings.finetuning.epochs, settings.finetuning.precision) = (2, Precision::F32);
    Ok(classify(&start, &rows, &classes, &settings, Key::new(8), &mut ())?.tensors())
}

fn density(device: &Device, general: bool, sampler: Sampler) -> Result<NamedTensors> {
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
    let settings = Likelihood { epochs: 2, steps: 2, chains: 9, ..suited };
    let start = Gibbs::new(machine, &smoothed_means(&rows, 1.0)?)?;
    Ok(maximise_likelihood(&start, &rows, &settings, key.fold(Stream::Training), &mut ())?
        .machine
        .tensors())
}

fn beliefs(device: &Device) -> Result<NamedTensors> {
    let (key, units) = (Key::new(6), Units::new(Kind::Spin, 6));
    let rows =
        TensorRows::new(key.fold(Stream::Data).normal((ROWS, 6), device)?.sign()?, units.clone())?;
    let start = LayeredNet::random(&units, &[4, 3], 0.3, key.fold(Stream::Weights), device)?;
    let suited = DeltaRule { precision: Precision::F32, ..DeltaRule::suited_to(ROWS, &[4, 3]) };
    let settings = DeltaRule { epochs: 2, chains: 2, rate: 0.01, ..suited };
    Ok(train_belief_net(&start, &rows, &settings, key.fold(Stream::Training), &mut ())?.tensors())
}

fn nade(device: &Device) -> Result<NamedTensors> {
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
    let settings =
        Orderless { epochs: 2, batch_size: BATCH_SIZE, rate: 0.03, dropout: 0.2, ..suited };
    Ok(train_nade(&start, &rows, &settings, key.fold(Stream::Training), &mut ())?.parameters())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Stop;
    use crate::kernel::cuda::simulator::{simulate, take_calls};

    #[test]
    fn training_through_the_cuda_bodies_follows_the_cpu() {
        let findings = simulate(|| check_training(&Device::Cpu));
        for finding in findings {
            assert!(finding.passed(), "{finding:?}");
        }
    }

    /// The calls that the second step makes, which is neither the first nor last of its epoch.
    #[derive(Default)]
    struct SecondStep(Vec<String>);

    impl<M> Observer<M> for SecondStep {
        fn stepped(
            &mut self,
            at: &Progress,
            _: &dyn Learner<Model = M>,
        ) -> std::result::Result<(), Stop> {
            let calls = take_calls();
            if at.step == 2 {
                self.0 = calls;
            }
            Ok(())
        }
    }

    impl SecondStep {
        fn count(&self, call: &str) -> usize {
            self.0.iter().filter(|made| *made == call).count()
        }

        fn of_finetuning(optimizer: Optimizer) -> Result<Self> {
            let (rows, mut step) = (rows(&Device::Cpu)?, Self::default());
            let settings =
                Finetuning { epochs: 1, batch_size: BATCH_SIZE, optimizer, ..Finetuning::paper() };
            simulate(|| finetune(&pretrained(&rows)?, &rows, &settings, Key::new(0), &mut step))?;
            Ok(step)
        }
    }

    #[test]
    fn a_step_makes_few_calls_and_waits_for_nothing() -> Result<()> {
        let (rows, mut contrastive) = (rows(&Device::Cpu)?, SecondStep::default());
        let settings = Pretraining { divergence: divergence(), ..Pretraining::paper(rows.units()) };
        simulate(|| pretrain(&rows, &[9], &settings, Key::new(0), &mut contrastive))?;
        assert_eq!((contrastive.0.len(), contrastive.count("dot")), (14, 0));
        let adamw = SecondStep::of_finetuning(ADAMW)?;
        assert_eq!((adamw.0.len(), adamw.count("dot")), (36, 0));
        Ok(())
    }

    #[test]
    fn a_line_search_reads_two_numbers_for_each_evaluation() -> Result<()> {
        let step = SecondStep::of_finetuning(Optimizer::ConjugateGradient { line_searches: 1 })?;
        assert!(step.count("loss") > 1);
        assert_eq!(step.count("dot"), 2 * step.count("loss"));
        Ok(())
    }
}
