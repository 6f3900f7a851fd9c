use candle_core::{Device, Tensor};

use super::{current, simulate, take_calls};
use crate::kernel::check::check_kernels;
use crate::kernel::cuda::Argument::{self, *};
use crate::kernel::{ColumnSums, Combine, Gather, Kernel, Precision, Product, Total, zeros};
use crate::units::{Kind, Units};
use crate::{Key, Result};

const CPU: &Device = &Device::Cpu;

#[test]
fn cuda_bodies_match_their_references() {
    let (findings, calls) = simulate(|| (check_kernels(CPU), take_calls()));
    for finding in findings {
        assert!(finding.passed(), "{finding:?}");
    }
    for call in ["gather_u8", "gather_f32", "activate", "gemm", "gemv", "dot"] {
        assert!(calls.iter().any(|made| made == call), "{call} was never simulated");
    }
}

#[test]
fn launches_that_a_gpu_would_get_wrong_are_refused() -> Result<()> {
    let (out, values, bias) = (&zeros(8, CPU)?, &zeros(8, CPU)?, &zeros(2, CPU)?);
    let one_unit_twice = &Tensor::new(&[0u32; 8], CPU)?;
    let racing = [Out(out, 8), In(bias, 2), InU32(one_unit_twice, 8), Size(2), Size(2)];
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
        ("activate", 8, &racing, "race"),
    ];
    for (kernel, threads, arguments, fault) in launches {
        let error = simulate(|| current().unwrap().launch(kernel, threads, arguments)).unwrap_err();
        assert!(error.to_string().contains(fault), "expected {fault}, not {error}");
    }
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
