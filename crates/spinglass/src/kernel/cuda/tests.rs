//! The CUDA bodies, on the simulator. The tests of races need its checks turned on.

use candle_core::{DType, Device, Tensor};

use super::Argument::{Float, In, InU32, Out, Size};
use super::simulator::{barriers, count, with_calls, with_defect};
use super::{Gpu, open_gpu};
use crate::kernel::check::check_kernels;
use crate::kernel::{
    Activate, Chains, GeneralSweep, PosteriorSweep, PowerIteration, RestrictedSweep, Sweeps,
};
use crate::kernel::{ColumnSums, Combine, Fused, Gather, Kernel, Precision, Product, Total, zeros};
use crate::model::{Gibbs, Machine, Rbm};
use crate::units::{Kind, Units};
use crate::{Key, Result};

#[test]
fn cuda_bodies_match_their_references() -> Result<()> {
    let device = &open_gpu()?;
    let (findings, calls) = with_calls(|| check_kernels(device));
    for finding in findings {
        assert!(finding.passed(), "{finding:?}");
    }
    for call in [
        "gather_u8",
        "gather_f32",
        "activate",
        "gemm",
        "dot",
        "draw_words",
        "draw_layer",
        "draw_by_bytes",
        "sweep_by_changes",
        "multiply_and_activate",
    ] {
        assert!(count(&calls, call) > 0, "{call} was never simulated");
    }
    Ok(())
}

#[test]
fn a_tensor_that_is_not_what_a_kernel_takes_is_refused() -> Result<()> {
    let device = &open_gpu()?;
    let out = &zeros(8, device)?;
    let misfits = [
        (zeros(2, device)?, "expected 8 contiguous"),
        (Tensor::zeros(8, DType::F64, device)?, "expected 8 contiguous F32"),
        (zeros(8, &Device::Cpu)?, "a kernel on"),
    ];
    for (values, fault) in &misfits {
        let error = Combine { out, keep: 1.0, scale: 1.0, values }.run().unwrap_err();
        assert!(error.to_string().contains(fault), "expected {fault}, not {error}");
    }
    Ok(())
}

#[test]
fn a_launch_with_the_wrong_types_or_past_the_end_of_a_view_is_refused() -> Result<()> {
    let device = &open_gpu()?;
    let (gpu, one) = (Gpu::of(device).unwrap(), Float(1.0));
    let (view, values) = (&zeros(9, device)?.narrow(0, 0, 8)?, &zeros(9, device)?);
    let launches = [
        (vec![Out(view, 8), one, one], "takes 5 parameters"),
        (vec![Out(view, 8), Size(1), one, In(values, 9)], "size_t for float keep"),
        (vec![Out(view, 8), one, one, In(values, 9)], "past the end"),
    ];
    for (arguments, fault) in launches {
        let error = gpu.launch("combine", 9, &arguments).unwrap_err();
        assert!(error.to_string().contains(fault), "expected {fault}, not {error}");
    }
    Ok(())
}

/// Documents with more words, and more draws, than a block has threads.
fn long_documents(device: &Device) -> Result<Vec<Vec<f32>>> {
    let units = &Units::new(Kind::Counts { words: 1030, length: 700 }, 1);
    // Half of 1,024 words are equally likely and the rest impossible, so the means are exact.
    let inputs = (0..1030).map(|word| if word % 4 < 2 && word < 1024 { 0.0 } else { -1e4f32 });
    let (values, states) = (&zeros((3, 1030), device)?, &zeros((3, 1030), device)?);
    let (bias, draw) = (&Tensor::from_iter(inputs, device)?, Some((states, Key::new(0))));
    let kernel = Activate { values, bias, units, draw, centre: None };
    Gpu::of(device).map_or_else(|| kernel.reference(), |gpu| kernel.cuda(&gpu))?;
    Ok(states.to_vec2()?)
}

/// The states and excess of a machine with more columns than a block has threads.
fn wide_machine(device: &Device) -> Result<Vec<Vec<f32>>> {
    let units = &Units::new(Kind::Categorical(21), 15);
    let (n, key) = (units.columns(), Key::new(0));
    // Eighths add up exactly in any order.
    let weight = ((key.normal((n, n), device)? * 2.0)?.round()? / 8.0)?;
    let weight = &((&weight + weight.t()?)? * units.coupling_mask(device)?)?;
    let states = units.sample(&units.mean(&zeros((3, n), device)?)?, key.fold(1))?;
    let (chains, bias, sums) = (&Chains::free(states), &zeros(n, device)?, &zeros(3, device)?);
    let excess = Some(sums);
    let sweeps = Sweeps { chains, base: bias, count: 4, beta: 1.0, beta_step: 0.0, key, excess };
    GeneralSweep { weight, bias, triple: None, units, sweeps }.run()?;
    Ok([chains.states.to_vec2()?, vec![sums.to_vec1()?]].concat())
}

/// The hidden states of a belief net with more children than a block has threads.
fn wide_posterior(device: &Device) -> Result<Vec<Vec<f32>>> {
    let (key, states) = (Key::new(0), &zeros((3, 9), device)?);
    PosteriorSweep {
        states,
        bias: &zeros(9, device)?,
        from_above: None,
        children: &key.fold(1).uniform((3, 600), device)?.round()?,
        child_bias: &zeros(600, device)?,
        weight: &(key.fold(2).normal((9, 600), device)? * 0.1)?,
        beta: 1.0,
        streams: None,
        key,
        fit: None,
    }
    .run()?;
    Ok(states.to_vec2()?)
}

/// The states of an RBM whose layers are wider than a block, and whose units do not line up with warps.
fn wide_rbm(device: &Device) -> Result<Vec<Vec<f32>>> {
    let visible = &Units::new(Kind::Categorical(21), 15);
    let (hidden, key) = (&Units::new(Kind::Spin, 270), Key::new(0));
    let weight = &((key.normal((270, 315), device)? * 2.0)?.round()? / 32.0)?;
    let (visible_bias, hidden_bias) = (&zeros(315, device)?, &zeros(270, device)?);
    let (chains, base) = (&Chains::free(zeros((2, 315), device)?), visible_bias);
    let sweeps = Sweeps { chains, base, count: 3, beta: 1.0, beta_step: 0.0, key, excess: None };
    RestrictedSweep { weight, visible_bias, hidden_bias, visible, hidden, sweeps }.run()?;
    Ok(chains.states.to_vec2()?)
}

/// States of one unit with more categories than a block has threads.
fn wide_category(device: &Device) -> Result<Vec<Vec<f32>>> {
    let units = &Units::new(Kind::Categorical(1024), 1);
    let (values, states) = (&zeros((5, 1024), device)?, &zeros((5, 1024), device)?);
    let (bias, draw) = (&zeros(1024, device)?, Some((states, Key::new(0))));
    Activate { values, bias, units, draw, centre: None }.run()?;
    Ok(states.to_vec2()?)
}

/// The means of a layer whose product has more terms than one warp takes.
fn deep_product(device: &Device) -> Result<Vec<Vec<f32>>> {
    let (left, right) = (
        &Key::new(0).uniform((3, 300), device)?.round()?,
        &Tensor::ones((300, 2), DType::F32, device)?,
    );
    let (values, bias, units) =
        (&zeros((3, 2), device)?, &zeros(2, device)?, &Units::new(Kind::Gaussian, 2));
    let then = Activate { values, bias, units, draw: None, centre: None };
    Fused { product: Product::new(values, left, right, Precision::Auto), then }.run()?;
    Ok(values.to_vec2()?)
}

type Draws = fn(&Device) -> Result<Vec<Vec<f32>>>;
const WIDE: [Draws; 6] =
    [deep_product, long_documents, wide_category, wide_machine, wide_posterior, wide_rbm];

#[test]
fn rows_wider_than_a_block_get_the_draws_of_the_cpu() -> Result<()> {
    for draws in WIDE {
        assert_eq!(draws(&open_gpu()?)?, draws(&Device::Cpu)?);
    }
    Ok(())
}

#[test]
fn leaving_out_any_barrier_of_any_kernel_is_caught_as_a_race() -> Result<()> {
    let device = &open_gpu()?;
    let identity = &Tensor::eye(5, DType::F32, device)?;
    let first_fault = || {
        let turn = || PowerIteration { vectors: identity, matrix: identity }.run().err();
        WIDE.iter().find_map(|draws| draws(device).err()).or_else(turn).map(|it| it.to_string())
    };
    assert!(barriers() > 0);
    for omitted in 0..barriers() {
        let fault = with_defect(&format!("barrier-{omitted}"), first_fault);
        assert!(fault.as_ref().is_some_and(|it| it.contains("race")), "{omitted}: {fault:?}");
    }
    Ok(())
}

#[test]
fn a_known_document_stays_as_it_is_while_a_missing_one_is_drawn() -> Result<()> {
    let device = &open_gpu()?;
    let (visible, hidden) =
        (Units::new(Kind::Counts { words: 6, length: 6 }, 1), Units::new(Kind::Bernoulli, 2));
    let gibbs = Gibbs::uniform(Machine::Restricted(Rbm::random(
        visible,
        hidden,
        0.1,
        Key::new(0),
        device,
    )?))?;
    let known = Tensor::new(&[[1f32; 6], [f32::NAN; 6]], device)?;
    let rows = gibbs.complete(&known, 3, Key::new(1))?.to_vec2::<f32>()?;
    assert_eq!((&rows[0][..], rows[1].iter().sum()), (&[1.0; 6][..], 6.0));
    Ok(())
}

#[test]
fn each_precision_reaches_cublas() -> Result<()> {
    let device = &open_gpu()?;
    let exact = 1.0 + 0.5f32.powi(9) + 0.5f32.powi(20);
    let (left, right) = (&Tensor::new(&[[exact]], device)?, &Tensor::new(&[[1f32]], device)?);
    let tf32 = 1.0 + 0.5f32.powi(9);
    for (precision, kept) in
        [(Precision::F32, exact), (Precision::Auto, tf32), (Precision::Bf16, 1.0)]
    {
        let out = zeros((1, 1), device)?;
        Product::new(&out, left, right, precision).run()?;
        assert_eq!(out.to_vec2::<f32>()?, [[kept]]);
    }
    Ok(())
}

#[test]
fn totals_keep_terms_that_f32_would_lose() -> Result<()> {
    let device = &open_gpu()?;
    // More terms than threads, so that one thread adds small ones to the large one.
    let values = Tensor::from_iter(std::iter::once(1e9f32).chain(vec![1.0; 200_000]), device)?;
    assert_eq!(Total::sum(&values)?, 1_000_200_000.0);
    Ok(())
}

#[test]
fn keeping_nothing_wipes_out_nan() -> Result<()> {
    let device = &open_gpu()?;
    let (nan, values) = (|| Tensor::new(&[f32::NAN], device), &Tensor::new(&[[2f32]], device)?);
    let (combined, summed) = (nan()?, nan()?);
    Combine { out: &combined, keep: 0.0, scale: 1.0, values }.run()?;
    ColumnSums { out: &summed, keep: 0.0, scale: 1.0, values }.run()?;
    assert_eq!([combined.to_vec1::<f32>()?, summed.to_vec1()?], [[2.0], [2.0]]);
    Ok(())
}

#[test]
fn a_row_number_past_the_end_gathers_nan() -> Result<()> {
    let device = &open_gpu()?;
    let (out, source) = (&zeros((1, 1), device)?, &zeros((3, 1), device)?);
    let (numbers, one) = (&Tensor::new(&[3u32], device)?, &Tensor::new(&[1f32], device)?);
    Gather { out, source, numbers, offset: one, scale: one }.run()?;
    assert!(out.to_vec2::<f32>()?[0][0].is_nan());
    Ok(())
}

#[test]
fn a_table_of_units_is_uploaded_once() -> Result<()> {
    let gpu = Gpu::of(&open_gpu()?).unwrap();
    let upload = |kind| match gpu.kept.table(&Units::new(kind, 3))?.entries() {
        InU32(entries, _) => Result::Ok(entries.id()),
        _ => unreachable!("a table is of u32"),
    };
    let (bits, spins) = (upload(Kind::Bernoulli)?, upload(Kind::Spin)?);
    assert!(bits != spins && bits == upload(Kind::Bernoulli)?);
    Ok(())
}

/// For a cast, candle looks up its kernel before anything else binds the context.
#[test]
fn a_new_thread_that_opens_the_gpu_can_use_its_tensors() -> Result<()> {
    let values = Tensor::new(&[1f32, 2.0], &open_gpu()?)?;
    let cast = || Result::Ok(values.to_dtype(DType::F64)?.to_vec1::<f64>()?);
    cast()?;
    let on_new_thread =
        std::thread::scope(|it| it.spawn(|| open_gpu().and_then(|_| cast())).join());
    assert_eq!(on_new_thread.unwrap()?, [1.0, 2.0]);
    Ok(())
}
