//! Launches and waits outside the training loop.

use super::learners::{MIXED_ROWS, general_start, mixed};
use super::*;
use crate::kernel::cuda::simulator::{count, with_calls};
use crate::measure::{Method, log_likelihood};
use crate::model::Clusters;
use crate::sample::Annealing;

fn trained_nade(device: &Device) -> Result<(Nade, Tensor)> {
    let (rows, key) = (mixed(device, true)?, Key::new(0));
    let coding = Coding::new(rows.units(), vec![Bins::even(20)?, Bins::even(7)?])?;
    let start = Nade::independent(coding, &smoothed_means(&rows, 1.0)?, &[9, 5], key)?;
    let suited = Orderless::suited_to(MIXED_ROWS, 16, &[9]);
    let settings = Orderless { epochs: 9, rate: 0.1, precision: Precision::F32, ..suited };
    Ok((train_nade(&start, &rows, &settings, key, &mut ())?, rows.stored().clone()))
}

#[test]
fn a_nade_scores_imputes_and_samples_as_on_the_cpu() -> Result<()> {
    let answers = |device| -> Result<[Tensor; 5]> {
        let ((net, rows), key) = (&trained_nade(device)?, Key::new(0));
        let scores = Tensor::new(net.log_likelihoods(rows)?, device)?;
        let (filled, drawn) = (net.fill(rows)?, net.sample_missing(rows, key)?);
        Ok([scores, filled, drawn, net.leave_one_out(rows)?.0, net.tempered(2.0).sample(9, key)?])
    };
    assert!(worst_difference(&answers(&open_gpu()?)?, &answers(&Device::Cpu)?)? < 1e-4);
    Ok(())
}

#[test]
fn a_nade_waits_once_for_a_batch_of_scores_or_samples() -> Result<()> {
    let (net, rows) = trained_nade(&open_gpu()?)?;
    let waits = |job: &dyn Fn() -> Result<()>| -> Result<usize> {
        // The first use uploads the units' tables.
        job()?;
        Ok(count(&with_calls(job).1, "wait"))
    };
    assert_eq!(waits(&|| net.log_likelihoods(&rows).map(drop))?, 1);
    assert_eq!(waits(&|| net.sample(50, Key::new(0)).map(drop))?, 1);
    assert_eq!(waits(&|| net.leave_one_out(&rows).map(drop))?, 2);
    Ok(())
}

#[test]
fn a_fit_by_pseudo_likelihood_follows_the_cpu_and_reads_only_sums_for_each_gradient() -> Result<()>
{
    let fit = |device: &Device, epochs| {
        let rows = &mixed(device, false)?;
        let (start, settings) = (general_start(rows, 0)?, Pseudo { epochs, ..Pseudo::default() });
        let (fit, calls) =
            with_calls(|| maximise_pseudo_likelihood(&start, rows, None, &settings, Key::new(0)));
        let downloads = count(&calls, "wait") - count(&calls, "dot");
        let tensors = Vec::from_iter(fit?.gibbs.machine.tensors().into_iter().map(|(_, it)| it));
        Result::Ok((tensors, count(&calls, "penalise"), downloads))
    };
    let device = &open_gpu()?;
    let (ours, cpu) = (fit(device, 9)?.0, fit(&Device::Cpu, 9)?.0);
    assert!(worst_difference(&ours, &cpu)? < 1e-4);
    let [(_, few, few_downloads), (_, many, many_downloads)] = [fit(device, 2)?, fit(device, 9)?];
    assert!(many > few + 3 && many_downloads == few_downloads, "{many_downloads} downloads");
    Ok(())
}

#[test]
fn annealing_launches_no_more_for_many_modes_than_for_one() -> Result<()> {
    let (device, key) = (&open_gpu()?, Key::new(0));
    let bits = Units::new(Kind::Bernoulli, 40);
    let rows = TensorRows::new(key.uniform((ROWS, 40), device)?.round()?, bits.clone())?;
    let rbm = Rbm::random(bits.clone(), bits.clone(), 0.1, key, device)?;
    let launches = |modes: usize| -> Result<usize> {
        let means = key.uniform((modes, 40), device)?.affine(0.8, 0.1)?;
        let uniform = Gibbs::uniform(Machine::Restricted(rbm.clone()))?;
        let gibbs = Gibbs { modes: Some(Clusters::new(&bits, means)?), ..uniform };
        let annealing = Annealing { temperatures: 50, ..Annealing::default() };
        let (estimate, calls) =
            with_calls(|| log_likelihood(&gibbs, &rows, Some(Method::Ais), annealing, key));
        estimate.map(|_| calls.len() - count(&calls, "allocate"))
    };
    launches(1)?;
    assert!(launches(17)? <= launches(1)?, "{} against {}", launches(17)?, launches(1)?);
    Ok(())
}
