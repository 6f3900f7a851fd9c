//! Steps as graphs.

use super::learners::{LEARNERS, clustered, paper_finetuning, paper_pretraining};
use super::*;
use crate::kernel::cuda::simulator::{count, with_calls, with_defect};
use crate::kernel::{Combine, Kernel, Total, ops, zeros};

/// With three steps in each, the last epoch has the third change of SOAP's bases on a short batch.
const MORE_EPOCHS: usize = 7;

/// The bits that a run on the GPU ends with, and its calls.
fn run(case: Case, epochs: usize) -> Result<(Vec<Vec<u32>>, Vec<String>)> {
    let device = &open_gpu()?;
    let (learned, calls) = with_calls(|| case(device, epochs));
    let bits = |(_, tensor): (_, Tensor)| {
        Ok(tensor.flatten_all()?.to_vec1()?.into_iter().map(f32::to_bits).collect())
    };
    Ok((learned?.into_iter().map(bits).collect::<Result<_>>()?, calls))
}

fn run_plainly(case: Case, epochs: usize) -> Result<(Vec<Vec<u32>>, Vec<String>)> {
    with_defect("no-graphs", || run(case, epochs))
}

/// The calls before, between and after the graphs.
fn around_graphs(calls: &[String]) -> Vec<&[String]> {
    calls.split(|call| call == "graph").collect()
}

fn updates(calls: &[String]) -> usize {
    count(calls, "adamw_update") + count(calls, "momentum_update") + count(calls, "combine")
}

/// A stock operation in a step fails this: see `kernel::ops` for what to use in its place.
#[test]
fn each_learner_ends_with_one_launch_a_step_and_the_bits_of_plain_steps() -> Result<()> {
    for &(name, case) in LEARNERS {
        let (expected, plain) = run_plainly(case, MORE_EPOCHS)?;
        assert!(!name.starts_with("clustered") || count(&plain, "mark_largest") > 3, "{name}");
        let (learned, calls) = run(case, MORE_EPOCHS)?;
        let [.., second, third, closing] = around_graphs(&calls)[..] else { panic!("{name}") };
        for step in [second, third] {
            if name.contains("host") || name.contains("streamed") {
                assert_eq!((updates(step), count(step, "wait")), (0, 0), "{name}: {step:?}");
            } else {
                assert_eq!(step, ["upload"], "{name}");
            }
        }
        // The sums that end an epoch follow at once, so no plain step came last.
        let first = closing.iter().find(|&call| call != "allocate");
        assert_eq!(first.map(String::as_str), Some("partial_sums"), "{name}");
        assert!(learned == expected, "{name}");
    }
    Ok(())
}

#[test]
fn a_step_that_weighs_the_modes_is_plain_and_replay_goes_on_after_it() -> Result<()> {
    let case: Case = |device, epochs| clustered(device, epochs, false);
    let (learned, calls) = run(case, 38)?;
    let parts = around_graphs(&calls);
    let last_plain = parts.iter().rposition(|part| count(part, "sweep_by_changes") > 0).unwrap();
    // The hundredth of the 114 steps weighs them, with more sweeps than a step has.
    let (plain, graphs_after) = (parts[last_plain], parts.len() - 1 - last_plain);
    // Each step updates the parameters, and then the scales.
    let plain_steps = count(plain, "adamw_update") / 2;
    assert!(count(plain, "sweep_by_changes") > plain_steps, "{plain:?}");
    assert!(plain_steps + graphs_after == 114 - 100 && graphs_after > 10, "{plain:?}");
    assert!(learned == run_plainly(case, 38)?.0);
    Ok(())
}

#[test]
fn an_observer_hears_why_steps_stay_plain() -> Result<()> {
    struct Causes(Vec<String>);
    impl<Model> Observer<Model> for Causes {
        fn graph_failed(&mut self, cause: &Error) {
            self.0.push(cause.to_string());
        }
    }
    let (rows, mut causes) = (&rows(&open_gpu()?)?, Causes(Vec::new()));
    let settings = Pretraining { divergence: divergence(3), ..Pretraining::paper(rows.units()) };
    pretrain(rows, &[9], &settings, Key::new(0), &mut causes)?;
    assert!(causes.0.is_empty());
    with_defect("no-graphs", || pretrain(rows, &[9], &settings, Key::new(0), &mut causes))?;
    assert!(causes.0[0].contains("CAPTURE_UNSUPPORTED"), "{:?}", causes.0);
    Ok(())
}

#[test]
fn the_check_says_why_a_graph_failed_and_notices_one_that_is_wrong() -> Result<()> {
    let device = &open_gpu()?;
    for (defect, cause) in [("no-graphs", "CAPTURE_UNSUPPORTED"), ("lossy-graphs", "steps differ")]
    {
        let error = with_defect(defect, || replayed(device)).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    Ok(())
}

#[test]
fn a_step_with_a_stock_operation_or_a_wait_is_never_replayed() -> Result<()> {
    type Next = fn(&Tensor) -> Result<(f32, Tensor)>;
    let by_stock: Next = |total| Ok((1.0, total.copy()?));
    let by_waiting: Next =
        |total| Ok((Total::sum(total)? as f32, ops::constant(vec![1.0], total.device())?));
    let device = &open_gpu()?;
    for next in [by_stock, by_waiting] {
        let (total, one) = (&zeros(1, device)?, &Tensor::new(&[1f32], device)?);
        let step = || {
            Combine { out: total, keep: 1.0, scale: 1.0, values: one }.run()?;
            let (scale, values) = next(total)?;
            Combine { out: total, keep: 1.0, scale, values: &values }.run()
        };
        let mut replayer = Replayer::new(device, true);
        (0..10).try_for_each(|_| replayer.take(step))?;
        // Each step adds 1, and doubles the sum.
        assert_eq!((total.to_vec1::<f32>()?[0], replayer.replayed), (2046.0, 0));
    }
    Ok(())
}

/// The calls from the start of the last step but one to the start of the last.
fn a_plain_step(case: Case) -> Result<Vec<String>> {
    let calls = run_plainly(case, 2)?.1;
    Ok(calls.rsplit(|call| call == "gather_u8").nth(1).unwrap().to_vec())
}

#[test]
fn a_plain_step_makes_few_launches() -> Result<()> {
    let launches = |case| -> Result<usize> {
        let step = a_plain_step(case)?;
        // The failed capture allocates too.
        Ok(1 + step.len() - count(&step, "allocate") - count(&step, "memset"))
    };
    assert_eq!(launches(paper_pretraining)?, 14);
    assert_eq!(launches(|device, epochs| paper_finetuning(device, epochs, ADAMW))?, 42);
    Ok(())
}

#[test]
fn a_line_search_reads_two_numbers_for_each_evaluation() -> Result<()> {
    const ONE_SEARCH: Optimizer = Optimizer::ConjugateGradient { line_searches: 1 };
    let step = &a_plain_step(|device, epochs| paper_finetuning(device, epochs, ONE_SEARCH))?;
    assert!(count(step, "loss") > 1);
    assert_eq!(count(step, "wait"), 2 * count(step, "loss"));
    Ok(())
}
