use candle_core::{DType, Device, Tensor};

use super::grid::omit_barrier;
use super::{current, simulate, take_calls};
use crate::kernel::check::check_kernels;
use crate::kernel::cuda::Argument::{self, *};
use crate::kernel::cuda::{BLOCK, WARP};
use crate::kernel::{
    Activate, Chains, GeneralSweep, PosteriorSweep, PowerIteration, RestrictedSweep, Sweeps,
};
use crate::kernel::{ColumnSums, Combine, Fused, Gather, Kernel, Precision, Product, Total, zeros};
use crate::model::{Gibbs, Machine, Rbm};
use crate::units::{Kind, Units};
use crate::{Key, Result};

const CPU: &Device = &Device::Cpu;

#[test]
fn cuda_bodies_match_their_references() {
    let (findings, calls) = simulate(|| (check_kernels(CPU), take_calls()));
    for finding in findings {
        assert!(finding.passed(), "{finding:?}");
    }
    for call in [
        "gather_u8",
        "gather_f32",
        "activate",
        "gemm",
        "wait",
        "draw_words",
        "draw_layer",
        "draw_by_bytes",
        "sweep_by_changes",
        "multiply_and_activate",
    ] {
        assert!(calls.contains(&call), "{call} was never simulated");
    }
}

#[test]
fn launches_that_a_gpu_would_get_wrong_are_refused() -> Result<()> {
    let (out, values, bias) = (&zeros(8, CPU)?, &zeros(8, CPU)?, &zeros(2, CPU)?);
    let one_unit_twice = &Tensor::new(&[0u32, 0, 1, 1, 0, 0, 1, 1], CPU)?;
    let racing = [Out(out, 8), In(bias, 2), InU32(one_unit_twice, 8), Size(2), Size(3)];
    let racing = [&racing[..], &[Null, Random(Key::new(0)), Null]].concat();
    let one = Float(1.0);
    let launches: [(&str, usize, &[Argument], &str); _] = [
        ("combined", 8, &[], "no kernel"),
        ("combine", 8, &[Out(out, 8), one, one], "takes 5 parameters"),
        ("combine", 8, &[Out(out, 8), Size(1), one, In(values, 8)], "size_t for float keep"),
        ("combine", 8, &[In(out, 8), one, one, In(values, 8)], "In<float> for Out<float>"),
        ("combine", 8, &[Out(out, 8), one, one, In(bias, 8)], "expected 8 contiguous"),
        ("combine", 9, &[Out(out, 8), one, one, In(values, 8)], "past the end"),
        ("combine", 8, &[Out(out, 8), one, one, Null], "past the end"),
        ("combine", 8, &[Out(out, 8), one, one, In(out, 8)], "overlaps"),
        ("activate", 2, &racing, "two threads race"),
        ("barrier_for_some", BLOCK, &[Size(5)], "only some lanes"),
        ("barrier_for_some", BLOCK, &[Size(WARP)], "only some warps"),
        ("stale_shared", 2 * BLOCK, &[Out(out, 8)], "none has written"),
        ("sum_of_blocks", 2 * BLOCK, &[Out(out, 8)], "two blocks race"),
        ("pass_after_shuffle", BLOCK, &[Out(&zeros(BLOCK, CPU)?, BLOCK)], "two threads race"),
    ];
    for (kernel, threads, arguments, fault) in launches {
        let error = simulate(|| current().unwrap().launch(kernel, threads, arguments)).unwrap_err();
        assert!(error.to_string().contains(fault), "expected {fault}, not {error}");
    }
    Ok(())
}

/// Documents with more words, and more draws, than a block has threads.
fn long_documents() -> Result<Vec<Vec<f32>>> {
    let units = &Units::new(Kind::Counts { words: 1030, length: 700 }, 1);
    // Half of 1,024 words are equally likely and the rest impossible, so the means are exact.
    let inputs = (0..1030).map(|word| if word % 4 < 2 && word < 1024 { 0.0 } else { -1e4f32 });
    let (values, states) = (&zeros((3, 1030), CPU)?, &zeros((3, 1030), CPU)?);
    let (bias, draw) = (&Tensor::from_iter(inputs, CPU)?, Some((states, Key::new(0))));
    let kernel = Activate { values, bias, units, draw, centre: None };
    current().map_or_else(|| kernel.reference(), |gpu| kernel.cuda(&gpu))?;
    Ok(states.to_vec2()?)
}

/// The states and excess of a machine with more columns than a block has threads.
fn wide_machine() -> Result<Vec<Vec<f32>>> {
    let units = &Units::new(Kind::Categorical(21), 15);
    let (n, key) = (units.columns(), Key::new(0));
    // Eighths add up exactly in any order.
    let weight = ((key.normal((n, n), CPU)? * 2.0)?.round()? / 8.0)?;
    let weight = &((&weight + weight.t()?)? * units.coupling_mask(CPU)?)?;
    let states = units.sample(&units.mean(&zeros((3, n), CPU)?)?, key.fold(1))?;
    let (chains, bias, sums) = (&Chains::free(states), &zeros(n, CPU)?, &zeros(3, CPU)?);
    let excess = Some(sums);
    let sweeps = Sweeps { chains, base: bias, count: 4, beta: 1.0, beta_step: 0.0, key, excess };
    GeneralSweep { weight, bias, triple: None, units, sweeps }.run()?;
    Ok([chains.states.to_vec2()?, vec![sums.to_vec1()?]].concat())
}

/// The hidden states of a belief net with more children than a block has threads.
fn wide_posterior() -> Result<Vec<Vec<f32>>> {
    let (key, states) = (Key::new(0), &zeros((3, 9), CPU)?);
    PosteriorSweep {
        states,
        bias: &zeros(9, CPU)?,
        from_above: None,
        children: &key.fold(1).uniform((3, 600), CPU)?.round()?,
        child_bias: &zeros(600, CPU)?,
        weight: &(key.fold(2).normal((9, 600), CPU)? * 0.1)?,
        beta: 1.0,
        streams: None,
        key,
        fit: None,
    }
    .run()?;
    Ok(states.to_vec2()?)
}

/// The states of an RBM whose layers are wider than a block, and whose units do not line up with warps.
fn wide_rbm() -> Result<Vec<Vec<f32>>> {
    let visible = &Units::new(Kind::Categorical(21), 15);
    let (hidden, key) = (&Units::new(Kind::Spin, 270), Key::new(0));
    let weight = &((key.normal((270, 315), CPU)? * 2.0)?.round()? / 32.0)?;
    let (visible_bias, hidden_bias) = (&zeros(315, CPU)?, &zeros(270, CPU)?);
    let (chains, base) = (&Chains::free(zeros((2, 315), CPU)?), visible_bias);
    let sweeps = Sweeps { chains, base, count: 3, beta: 1.0, beta_step: 0.0, key, excess: None };
    RestrictedSweep { weight, visible_bias, hidden_bias, visible, hidden, sweeps }.run()?;
    Ok(chains.states.to_vec2()?)
}

/// States of one unit with more categories than a block has threads.
fn wide_category() -> Result<Vec<Vec<f32>>> {
    let units = &Units::new(Kind::Categorical(1024), 1);
    let (values, states) = (&zeros((5, 1024), CPU)?, &zeros((5, 1024), CPU)?);
    let (bias, draw) = (&zeros(1024, CPU)?, Some((states, Key::new(0))));
    Activate { values, bias, units, draw, centre: None }.run()?;
    Ok(states.to_vec2()?)
}

/// The means of a layer whose product has more terms than one warp takes.
fn deep_product() -> Result<Vec<Vec<f32>>> {
    let (left, right) =
        (&Key::new(0).uniform((3, 300), CPU)?.round()?, &Tensor::ones((300, 2), DType::F32, CPU)?);
    let (values, bias, units) =
        (&zeros((3, 2), CPU)?, &zeros(2, CPU)?, &Units::new(Kind::Gaussian, 2));
    let then = Activate { values, bias, units, draw: None, centre: None };
    Fused { product: Product::new(values, left, right, Precision::Auto), then }.run()?;
    Ok(values.to_vec2()?)
}

type Draws = fn() -> Result<Vec<Vec<f32>>>;
const WIDE: [Draws; 6] =
    [deep_product, long_documents, wide_category, wide_machine, wide_posterior, wide_rbm];

#[test]
fn rows_wider_than_a_block_get_the_draws_of_the_cpu() -> Result<()> {
    for draws in WIDE {
        assert_eq!(simulate(draws)?, draws()?);
    }
    Ok(())
}

#[test]
fn leaving_out_any_barrier_of_any_kernel_is_caught_as_a_race() {
    let identity = &Tensor::eye(5, DType::F32, CPU).unwrap();
    let fault = || {
        let turn = || PowerIteration { vectors: identity, matrix: identity }.run().err();
        WIDE.iter().find_map(|draws| draws().err()).or_else(turn).map(|it| it.to_string())
    };
    let mut omitted = 0;
    while let Some(fault) = simulate(|| omit_barrier(omitted).then(fault)) {
        assert!(fault.as_ref().is_some_and(|it| it.contains("race")), "{omitted}: {fault:?}");
        omitted += 1;
    }
    assert!(omitted > 0);
}

#[test]
fn a_known_document_stays_as_it_is_while_a_missing_one_is_drawn() -> Result<()> {
    let (visible, hidden) =
        (Units::new(Kind::Counts { words: 6, length: 6 }, 1), Units::new(Kind::Bernoulli, 2));
    let gibbs =
        Gibbs::uniform(Machine::Restricted(Rbm::random(visible, hidden, 0.1, Key::new(0), CPU)?))?;
    let known = Tensor::new(&[[1f32; 6], [f32::NAN; 6]], CPU)?;
    let rows = simulate(|| gibbs.complete(&known, 3, Key::new(1)))?.to_vec2::<f32>()?;
    assert_eq!((&rows[0][..], rows[1].iter().sum()), (&[1.0; 6][..], 6.0));
    Ok(())
}

#[test]
fn each_precision_reaches_cublas() -> Result<()> {
    let exact = 1.0 + 0.5f32.powi(9) + 0.5f32.powi(20);
    let (left, right) = (&Tensor::new(&[[exact]], CPU)?, &Tensor::new(&[[1f32]], CPU)?);
    let tf32 = 1.0 + 0.5f32.powi(9);
    for (precision, kept) in
        [(Precision::F32, exact), (Precision::Auto, tf32), (Precision::Bf16, 1.0)]
    {
        let out = zeros((1, 1), CPU)?;
        simulate(|| Product::new(&out, left, right, precision).run())?;
        assert_eq!(out.to_vec2::<f32>()?, [[kept]]);
    }
    Ok(())
}

#[test]
fn totals_keep_terms_that_f32_would_lose() -> Result<()> {
    // More terms than threads, so that one thread adds small ones to the large one.
    let values = Tensor::from_iter(std::iter::once(1e9f32).chain(vec![1.0; 200_000]), CPU)?;
    assert_eq!(simulate(|| Total::sum(&values))?, 1_000_200_000.0);
    Ok(())
}

#[test]
fn keeping_nothing_wipes_out_nan() -> Result<()> {
    let (nan, values) = (|| Tensor::new(&[f32::NAN], CPU), &Tensor::new(&[[2f32]], CPU)?);
    let (combined, summed) = (nan()?, nan()?);
    simulate(|| Combine { out: &combined, keep: 0.0, scale: 1.0, values }.run())?;
    simulate(|| ColumnSums { out: &summed, keep: 0.0, scale: 1.0, values }.run())?;
    assert_eq!([combined.to_vec1::<f32>()?, summed.to_vec1()?], [[2.0], [2.0]]);
    Ok(())
}

#[test]
fn a_row_number_past_the_end_gathers_nan() -> Result<()> {
    let (out, source) = (&zeros((1, 1), CPU)?, &zeros((3, 1), CPU)?);
    let (numbers, one) = (&Tensor::new(&[3u32], CPU)?, &Tensor::new(&[1f32], CPU)?);
    simulate(|| Gather { out, source, numbers, offset: one, scale: one }.run())?;
    assert!(out.to_vec2::<f32>()?[0][0].is_nan());
    Ok(())
}

#[test]
fn a_table_of_units_is_uploaded_once() -> Result<()> {
    simulate(|| {
        let upload = |kind| match current().unwrap().kept.table(&Units::new(kind, 3))?.entries() {
            InU32(entries, _) => Result::Ok(entries.id()),
            _ => unreachable!("a table is of u32"),
        };
        let (bits, spins) = (upload(Kind::Bernoulli)?, upload(Kind::Spin)?);
        assert!(bits != spins && bits == upload(Kind::Bernoulli)?);
        Ok(())
    })
}
