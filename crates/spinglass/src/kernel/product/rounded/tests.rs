use candle_core::{DType, Device, Tensor};

use super::*;
use crate::Key;
use crate::kernel::check::difference;
use crate::kernel::{AdamwUpdate, Kernel, Precision, zeros};

/// The terms in a stretch of 16-bit numbers.
const DEPTH: usize = STRETCH * SHORTS;

/// Each instruction set that has a body of its own, and that this processor can run.
fn levels() -> Vec<Level> {
    let levels = [Level::new(), Level::baseline()].into_iter();
    #[cfg(target_arch = "x86_64")]
    let levels = levels.chain(Level::new().as_avx2().map(Level::Avx2));
    levels.collect()
}

fn product_at(level: Level, left: &Tensor, right: &Tensor, rounding: Rounding) -> Result<Tensor> {
    let out = zeros((left.dim(0)?, right.dim(1)?), &Device::Cpu)?;
    Product { rounding, ..Product::new(&out, left, right, Precision::Auto) }.cpu_at(level)?;
    Ok(out)
}

fn product(left: &Tensor, right: &Tensor) -> Result<Tensor> {
    product_at(Level::new(), left, right, Rounding::Fine)
}

fn by_columns(factor: &Tensor) -> Result<Tensor> {
    Ok(factor.t()?.contiguous()?.t()?)
}

/// The root mean square of each output's error, as a share of the length of its terms.
fn relative_error(ours: &Tensor, left: &Tensor, right: &Tensor) -> Result<f32> {
    let shares = ((ours - left.matmul(right)?)?.sqr()? / left.sqr()?.matmul(&right.sqr()?)?)?;
    Ok(shares.mean_all()?.sqrt()?.to_scalar()?)
}

fn normal(seed: u64, shape: (usize, usize)) -> Result<Tensor> {
    Key::new(seed).normal(shape, &Device::Cpu)
}

#[test]
fn each_output_is_as_close_as_tf32_would_be_whatever_the_size_of_its_row_and_column() -> Result<()>
{
    let sizes = |seed, shape| Ok::<_, crate::Error>((normal(seed, shape)? * 5.0)?.exp()?);
    let left = normal(0, (70, 1101))?.broadcast_mul(&sizes(1, (70, 1))?)?;
    let right = normal(2, (1101, 83))?.broadcast_mul(&sizes(3, (1, 83))?)?;
    let (wide_left, wide_right) = (left.to_dtype(DType::F64)?, right.to_dtype(DType::F64)?);
    let misses =
        (product(&left, &right)?.to_dtype(DType::F64)? - wide_left.matmul(&wide_right)?)?;
    let shares = (misses.sqr()? / wide_left.sqr()?.matmul(&wide_right.sqr()?)?)?;
    // Rounding both factors to TF32's 11 bits gives 2.9e-4.
    assert!(shares.mean_all()?.to_scalar::<f64>()?.sqrt() < 3e-4);
    assert!(shares.max_all()?.to_scalar::<f64>()?.sqrt() < 2e-3);
    Ok(())
}

#[test]
fn no_sum_overflows_when_factors_line_up_or_have_one_large_term() -> Result<()> {
    for step in 0..64 {
        let value = 1.0 + step as f32 / 63.01;
        for others in [value, 1e-9] {
            let row = Tensor::from_iter(
                (0..DEPTH).map(|n| if n == 0 { value } else { others }),
                &Device::Cpu,
            )?;
            let rows = row.repeat((48, 1))?;
            let expected = value * value + (DEPTH - 1) as f32 * others * others;
            let least = product(&rows, &rows.t()?)?.min_all()?.to_scalar::<f32>()?;
            assert!((least / expected - 1.0).abs() < 1e-3, "{least} for {expected}");
        }
    }
    Ok(())
}

#[test]
fn zeros_stay_zeros_and_what_is_not_finite_stays_so() -> Result<()> {
    let odd = [0.0, f32::NAN, f32::INFINITY].into_iter().chain([1.0; 47]);
    let left =
        normal(0, (50, 60))?.broadcast_mul(&Tensor::from_iter(odd, &Device::Cpu)?.unsqueeze(1)?)?;
    for rounding in
        [Rounding::Fine, Rounding::Coarse, Rounding::CoarseWith(&RoundedWeights::default())]
    {
        let rows =
            product_at(Level::new(), &left, &normal(1, (60, 50))?, rounding)?.to_vec2::<f32>()?;
        assert_eq!(rows[0], [0.0; 50]);
        assert!(rows[1..3].iter().flatten().all(|x| !x.is_finite()));
        assert!(rows[3..].iter().flatten().all(|x| x.is_finite()));
    }
    Ok(())
}

/// Whole numbers this small are rounded exactly, so plain loops give the very same product.
#[test]
fn lists_and_tiles_are_exact_at_every_width_and_density() -> Result<()> {
    let (rows, depth) = (53, DEPTH + 37);
    let whole = |seed, shape| Ok::<_, crate::Error>((normal(seed, shape)? * 9.0)?.round()?);
    // The rows grow denser, from all zeros to none.
    let shares = (Tensor::arange(0f32, rows as f32, &Device::Cpu)? / 45.0)?.unsqueeze(1)?;
    let kept = Key::new(2).uniform((rows, depth), &Device::Cpu)?.broadcast_lt(&shares)?;
    let left = (whole(0, (rows, depth))? * kept.to_dtype(DType::F32)?)?;
    for columns in [48, 64, 65, 90, 111, 127] {
        let right = whole(1, (depth, columns))?;
        let (a, b) = (left.to_vec2::<f32>()?, right.t()?.to_vec2::<f32>()?);
        let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
        let expected = a.iter().map(|a| b.iter().map(|b| dot(a, b)).collect::<Vec<_>>());
        let expected = Vec::from_iter(expected);
        for left in [&left, &by_columns(&left)?] {
            for right in [&right, &by_columns(&right)?] {
                assert_eq!(product(left, right)?.to_vec2::<f32>()?, expected);
            }
        }
    }
    Ok(())
}

/// Signs are the largest bytes, so two products of them would overflow a sum that was too narrow.
#[test]
fn bytes_multiply_signs_exactly_on_every_instruction_set() -> Result<()> {
    let (rows, depth) = (53, STRETCH * BYTES + 37);
    let shares = (Tensor::arange(0f32, rows as f32, &Device::Cpu)? / 45.0)?.sqr()?.unsqueeze(1)?;
    let kept = Key::new(2).uniform((rows, depth), &Device::Cpu)?.broadcast_lt(&shares)?;
    let left = (normal(0, (rows, depth))?.sign()? * kept.to_dtype(DType::F32)?)?;
    for (level, columns) in levels().into_iter().flat_map(|it| [48, 65, 90, 111].map(|n| (it, n))) {
        let right = normal(1, (depth, columns))?.sign()?;
        let expected = left.matmul(&right)?;
        for left in [&left, &by_columns(&left)?] {
            for right in [&right, &by_columns(&right)?] {
                for rounding in [Rounding::Coarse, Rounding::CoarseWith(&RoundedWeights::default())]
                {
                    let miss = difference(&product_at(level, left, right, rounding)?, &expected)?;
                    assert!(miss < 1e-6, "{level:?}, {columns} columns: {miss}");
                }
            }
        }
    }
    Ok(())
}

#[test]
fn bytes_are_right_to_two_percent_whatever_the_size_of_a_row_and_a_column() -> Result<()> {
    let sizes = |seed, shape| Ok::<_, crate::Error>((normal(seed, shape)? * 3.0)?.exp()?);
    let left = normal(0, (70, 1101))?.broadcast_mul(&sizes(1, (70, 1))?)?;
    let (weights, scaled) = (normal(2, (1101, 83))?, sizes(3, (1, 83))?);
    let (right, turned) = (weights.broadcast_mul(&scaled)?, by_columns(&weights)?);
    for level in levels() {
        let copies = [RoundedWeights::default(), RoundedWeights::default()];
        let [copy, other] = copies.each_ref().map(Rounding::CoarseWith);
        for (right, rounding) in [(&right, Rounding::Coarse), (&weights, copy), (&turned, other)] {
            let error = relative_error(&product_at(level, &left, right, rounding)?, &left, right)?;
            assert!((0.005..0.025).contains(&error), "{level:?}: {error}");
        }
    }
    Ok(())
}

/// As in the gradient of a rare feature: one row has it, and the model gives all the others a little.
#[test]
fn many_values_far_below_one_level_still_add_up() -> Result<()> {
    let column = (0..1000).map(|row| if row == 0 { 1f32 } else { -0.001 });
    let rare = Tensor::from_iter(column, &Device::Cpu)?.unsqueeze(1)?.repeat((1, 64))?;
    let ones = rare.ones_like()?;
    for (left, right) in [(&rare, &ones), (&ones, &rare)] {
        let sums = product_at(Level::new(), &left.t()?, right, Rounding::Coarse)?;
        assert!(sums.abs()?.max_all()?.to_scalar::<f32>()? < 0.05);
    }
    Ok(())
}

#[test]
fn a_fused_update_has_the_bits_of_its_two_halves_and_leaves_the_copy_that_a_resume_would_make()
-> Result<()> {
    let (inputs, deltas) = (&normal(0, (1030, 70))?, &normal(1, (1030, 133))?);
    let rows = &normal(2, (50, 70))?;
    for (level, rounding) in
        levels().into_iter().flat_map(|it| [(it, Rounding::Fine), (it, Rounding::Coarse)])
    {
        let after = |is_fused: bool| -> Result<_> {
            let (values, first, second) =
                (normal(3, (70, 133))?, normal(4, (70, 133))?, normal(5, (70, 133))?.exp()?);
            let (out, left, copy) =
                (&values.zeros_like()?, &inputs.t()?, &RoundedWeights::default());
            let gradient = Product {
                scale: 0.1,
                rounding,
                ..Product::new(out, left, deltas, Precision::Auto)
            };
            let (moments, memories) = ([&first, &second], [0.9, 0.99]);
            let update = AdamwUpdate {
                values: &values,
                gradient: out,
                moments,
                memories,
                shrink: 0.9,
                rate: 0.5,
                epsilon: 0.01,
            };
            if is_fused {
                product_at(level, rows, &values, Rounding::CoarseWith(copy))?;
                FusedUpdate { gradient, update, rounded: Some(copy) }.cpu_at(level)?;
            } else {
                gradient.cpu_at(level)?;
                update.run()?;
            }
            let next = product_at(level, rows, &values, Rounding::CoarseWith(copy))?;
            Ok([values, first, second, next].map(|it| it.to_vec2::<f32>().unwrap()))
        };
        assert!(after(true)? == after(false)?, "{level:?}");
    }
    Ok(())
}
