use super::*;
use crate::kernel::cuda::simulator::{Graphs, simulate, simulate_where, take_steps};
use crate::kernel::{Combine, Kernel, Total, ops, zeros};
use crate::rows::{Batch, Propagated};

const CPU: &Device = &Device::Cpu;
/// With three steps in each, the last epoch has the third change of SOAP's bases on a short batch.
const MORE_EPOCHS: usize = 7;
/// Enough for two clusters.
const MIXED_ROWS: usize = 70;

/// What each step asked of the device.
type Steps = Vec<Vec<&'static str>>;

#[test]
fn training_through_the_cuda_bodies_follows_the_cpu() {
    for finding in simulate(|| check_training(CPU)) {
        assert!(finding.passed(), "{finding:?}");
    }
}

#[test]
fn a_nade_scores_and_imputes_through_the_cuda_bodies_as_on_the_cpu() -> Result<()> {
    let (rows, key) = (mixed(true)?, Key::new(0));
    let coding = Coding::new(rows.units(), vec![Bins::even(20)?, Bins::even(7)?])?;
    let start = Nade::independent(coding, &smoothed_means(&rows, 1.0)?, &[9, 5], key)?;
    let settings = Orderless { epochs: 9, rate: 0.1, ..Orderless::suited_to(MIXED_ROWS, 16, &[9]) };
    let (net, rows) = (train_nade(&start, &rows, &settings, key, &mut ())?, rows.stored());
    let answers = || -> Result<[Tensor; 3]> {
        let scores = Tensor::new(net.log_likelihoods(rows)?, CPU)?;
        Ok([scores, net.fill(rows)?, net.sample_missing(rows, key)?])
    };
    assert!(worst_difference(&simulate(answers)?, &answers()?)? < 1e-4);
    Ok(())
}

/// Every learner, with each option that changes what its steps are made of.
const LEARNERS: &[(&str, Case)] = &[
    ("CD", |device, epochs| contrast(&rows(device)?, epochs)),
    ("CD from the host", |device, epochs| contrast(&Streamed(rows(device)?), epochs)),
    ("CD above streamed rows", |_, epochs| above_streamed(epochs)),
    ("pretraining", |_, epochs| Ok(pretrained(&mixed(true)?, epochs)?.tensors())),
    ("AdamW", |device, epochs| finetuned(device, epochs, ADAMW)),
    ("SOAP", |device, epochs| finetuned(device, epochs, Optimizer::soap(rows(device)?.units()))),
    ("classifier", classifier),
    ("regressor", |_, epochs| regressor(epochs)),
    ("PCD", |device, epochs| density(device, epochs, false, Sampler::Pcd)),
    ("CD-2", |device, epochs| density(device, epochs, false, Sampler::Cd(Reconstruction::Mean))),
    ("tempering", |device, epochs| density(device, 2 * epochs, false, TEMPERING)),
    ("general", |device, epochs| density(device, epochs, true, Sampler::Pcd)),
    ("clustered RBM", |_, epochs| clustered(epochs, false)),
    ("clustered general", |_, epochs| clustered(epochs, true)),
    ("refining", |_, epochs| refined(epochs)),
    ("DBN", |_, epochs| deep(epochs)),
    ("belief net", beliefs),
    ("NADE", nade),
    ("plain RBM", |_, epochs| plain_rbm(epochs)),
];

/// Rows that do not fit on the device, and reach each batch by a stock copy.
struct Streamed(TensorRows);

impl Rows for Streamed {
    fn len(&self) -> usize {
        self.0.len()
    }

    fn units(&self) -> &Units {
        self.0.units()
    }

    fn device(&self) -> &Device {
        CPU
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        let bytes = self.0.stored().index_select(&Tensor::new(batch.numbers, CPU)?, 0)?;
        Ok(batch.values.slice_set(&(bytes.to_dtype(DType::F32)? / 255.0)?, 0, 0)?)
    }
}

fn above_streamed(epochs: usize) -> Result<NamedTensors> {
    let (rows, hidden) = (Streamed(rows(CPU)?), Units::new(Kind::Bernoulli, 4));
    let layers = vec![Rbm::random(rows.units().clone(), hidden, 0.5, Key::new(0), CPU)?.upward()];
    contrast(&Propagated::new(&rows, Network { layers }, 0), epochs)
}

/// Rows in two distant clusters, with some values missing.
fn mixed(has_reals: bool) -> Result<TensorRows> {
    let last = if has_reals { Kind::Gaussian } else { Kind::Spin };
    let units = Units::new(Kind::Bernoulli, 14).beside(&Units::new(last, 2));
    let inputs =
        Key::new(0).normal((MIXED_ROWS, 1), CPU)?.sign()?.affine(4.0, 0.0)?.repeat((1, 16))?;
    let states = units.sample(&units.mean(&inputs)?, Key::new(1))?;
    let gaps = ((Key::new(2).uniform((MIXED_ROWS, 16), CPU)? - 0.03)?.sqrt()? * 0.0)?;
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
    Ok(Machine::Restricted(Rbm::random(visible, hidden, 0.1, Key::new(3), CPU)?))
}

fn general_start(rows: &TensorRows, hidden: usize) -> Result<Gibbs> {
    let net = Boltzmann::random(rows.units().clone(), hidden, false, 0.1, Key::new(3), CPU)?;
    Gibbs::new(Machine::General(net), &smoothed_means(rows, 1.0)?)
}

fn clustered(epochs: usize, general: bool) -> Result<NamedTensors> {
    let rows = &mixed(!general)?;
    let start = if general { general_start(rows, 2)? } else { Gibbs::uniform(small_rbm(rows)?)? };
    let settings = Likelihood { learns_std_devs: true, ..likelihood(epochs, &start.machine) };
    Ok(climb_likelihood(&start, rows, &settings, Key::new(4), &mut ())?.tensors())
}

fn refined(epochs: usize) -> Result<NamedTensors> {
    let (rows, key) = (&mixed(false)?, Key::new(4));
    let pseudo = Pseudo { epochs: 3, ..Pseudo::default() };
    let start = maximise_pseudo_likelihood(&general_start(rows, 0)?, rows, None, &pseudo, key)?;
    let settings = likelihood(epochs, &start.gibbs.machine);
    Ok(refine_couplings(start, rows, &settings, key, &mut ())?.tensors())
}

fn deep(epochs: usize) -> Result<NamedTensors> {
    let rows = &mixed(true)?;
    let settings = likelihood(epochs, &small_rbm(rows)?);
    let layers = [(5, Likelihood { learns_std_devs: true, ..settings }), (3, settings)];
    Ok(continue_dbn(&[], rows, &layers, Key::new(4), &mut ())?.tensors())
}

fn regressor(epochs: usize) -> Result<NamedTensors> {
    let (rows, labels) = (&rows(CPU)?, Vec::from_iter((0..ROWS as u32).map(f64::from)));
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

fn plain_rbm(epochs: usize) -> Result<NamedTensors> {
    let (key, units) = (Key::new(0), Units::new(Kind::Bernoulli, 6));
    let rows = TensorRows::new(key.uniform((ROWS, 6), CPU)?.round()?, units)?;
    let start = PlainRbm {
        weight: key.normal((6, 4), CPU)?,
        visible_bias: zeros(6, CPU)?,
        hidden_bias: zeros(4, CPU)?,
        chains: zeros((5, 4), CPU)?,
    };
    let settings = Persistence { epochs, batch_size: BATCH_SIZE, rate: 0.1, cooling: 1.0 };
    let mut learner = Persistent::new(&start, settings)?;
    fit(&mut learner, &rows, key.fold(1), &mut ())?;
    Ok(learner.state())
}

/// The bits that a simulated run ends with, and its steps.
fn run(graphs: Graphs, case: Case, epochs: usize) -> Result<(Vec<Vec<u32>>, Steps)> {
    let (learned, steps) = simulate_where(graphs, || (case(CPU, epochs), take_steps()));
    let bits = |(_, tensor): (_, Tensor)| {
        Ok(tensor.flatten_all()?.to_vec1()?.into_iter().map(f32::to_bits).collect())
    };
    Ok((learned?.into_iter().map(bits).collect::<Result<_>>()?, steps))
}

fn count(step: &[&str], call: &str) -> usize {
    step.iter().filter(|&&made| made == call).count()
}

fn last_epoch(steps: &Steps) -> &[Vec<&'static str>] {
    &steps[steps.len() - 3..]
}

/// A stock operation in a step fails this: see `kernel::ops` for what to use in its place.
#[test]
fn each_learner_ends_with_one_launch_a_step_and_the_bits_of_plain_steps() -> Result<()> {
    for &(name, case) in LEARNERS {
        let (expected, plain) = run(Graphs::Unused, case, MORE_EPOCHS)?;
        assert_eq!(count(&last_epoch(&plain).concat(), "wait"), 0, "{name}");
        assert!(!name.starts_with("clustered") || count(&plain[1], "mark_largest") > 0, "{name}");
        let (learned, steps) = run(Graphs::Work, case, MORE_EPOCHS)?;
        assert_eq!(last_epoch(&steps), [["graph"]; 3], "{name}");
        assert!(learned == expected, "{name}");
    }
    Ok(())
}

#[test]
fn a_step_that_weighs_the_modes_is_plain_and_replay_goes_on_after_it() -> Result<()> {
    let case: Case = |_, epochs| clustered(epochs, false);
    let (learned, steps) = run(Graphs::Work, case, 38)?;
    let sweeps = |step: usize| count(&steps[step], "sweep_by_changes");
    assert!(count(&steps[100], "graph") == 0 && sweeps(100) > sweeps(0), "{:?}", steps[100]);
    assert_eq!([&steps[99], &steps[113]], [&["graph"]; 2]);
    assert!(learned == run(Graphs::Unused, case, 38)?.0);
    Ok(())
}

#[test]
fn steps_stay_plain_if_the_driver_makes_no_graph() -> Result<()> {
    let (learned, steps) = run(Graphs::FailToCapture, nade, MORE_EPOCHS)?;
    assert_eq!(count(&steps.concat(), "graph"), 0);
    assert!(learned == run(Graphs::Unused, nade, MORE_EPOCHS)?.0);
    Ok(())
}

#[test]
fn the_check_says_why_a_graph_failed_and_notices_one_that_is_wrong() {
    let causes =
        [(Graphs::FailToCapture, "CAPTURE_UNSUPPORTED"), (Graphs::IgnoreNewWords, "steps differ")];
    for (graphs, cause) in causes {
        let error = simulate_where(graphs, || replayed(CPU)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_step_with_a_stock_operation_or_a_wait_is_never_replayed() -> Result<()> {
    type Next = fn(&Tensor) -> Result<(f32, Tensor)>;
    let by_stock: Next = |total| Ok((1.0, total.copy()?));
    let by_waiting: Next = |total| Ok((Total::sum(total)? as f32, ops::constant(vec![1.0], CPU)?));
    for next in [by_stock, by_waiting] {
        let (total, one) = (&zeros(1, CPU)?, &Tensor::new(&[1f32], CPU)?);
        let step = || {
            Combine { out: total, keep: 1.0, scale: 1.0, values: one }.run()?;
            let (scale, values) = next(total)?;
            Combine { out: total, keep: 1.0, scale, values: &values }.run()
        };
        let steps = simulate(|| {
            let mut replayer = Replayer::new(CPU, true);
            (0..10).try_for_each(|_| replayer.take(step)).map(|()| take_steps())
        })?;
        // Each step adds 1, and doubles the sum.
        assert_eq!((total.to_vec1::<f32>()?[0], count(&steps.concat(), "graph")), (2046.0, 0));
    }
    Ok(())
}

#[test]
fn a_plain_step_makes_few_launches() -> Result<()> {
    let launches = |case| -> Result<usize> {
        let step = &last_epoch(&run(Graphs::Unused, case, 1)?.1)[1].clone();
        Ok(step.len() - count(step, "allocate"))
    };
    assert_eq!(launches(|_, epochs| paper_pretraining(epochs))?, 14);
    assert_eq!(launches(|_, _| paper_finetuning(ADAMW))?, 42);
    Ok(())
}

#[test]
fn a_line_search_reads_two_numbers_for_each_evaluation() -> Result<()> {
    let case: Case = |_, _| paper_finetuning(Optimizer::ConjugateGradient { line_searches: 1 });
    let steps = run(Graphs::Work, case, 1)?.1;
    let step = &last_epoch(&steps)[1];
    assert!(count(step, "loss") > 1);
    assert_eq!(count(step, "wait"), 2 * count(step, "loss"));
    Ok(())
}

fn paper_pretraining(epochs: usize) -> Result<NamedTensors> {
    let rows = &rows(CPU)?;
    let settings =
        Pretraining { divergence: divergence(epochs), ..Pretraining::paper(rows.units()) };
    Ok(pretrain(rows, &[9], &settings, Key::new(0), &mut ())?.unroll()?.tensors())
}

fn paper_finetuning(optimizer: Optimizer) -> Result<NamedTensors> {
    let rows = &rows(CPU)?;
    let settings =
        Finetuning { epochs: 1, batch_size: BATCH_SIZE, optimizer, ..Finetuning::paper() };
    Ok(finetune(&pretrained(rows, EPOCHS)?, rows, &settings, Key::new(0), &mut ())?.tensors())
}
