//! Work that runs as fast as a device can multiply, against which other loops are measured.

use std::hint::black_box;

use candle_core::Device;
use fearless_simd::{Level, dispatch, i32x16, prelude::*};
use fearless_simd_macros::simd;

use super::product::{BYTES, PANEL, SHORTS, add_dot};
use super::{Kernel, Precision, Product};
use crate::{Key, Result};

/// Sums enough to hide a multiplication's latency, and few enough to stay in registers.
const SUMS: usize = 12;
const ROUNDS: usize = 50_000_000;
const SIDE: usize = 4096;
const PRODUCTS: usize = 50;

/// Makes a job of a fraction of a second, which returns how many multiply-adds it did: in registers
/// on every thread of a CPU, or in large matrix products on a GPU.
pub fn peak_work(device: &Device, precision: Precision) -> Result<Box<dyn Fn() -> Result<f64>>> {
    if device.is_cpu() {
        let on_a_thread = move || {
            dispatch!(Level::new(), simd => match precision {
                _ if !precision.rounds_on_cpu() => in_registers(simd),
                Precision::Auto => whole_in_registers::<_, BYTES>(simd),
                _ => whole_in_registers::<_, SHORTS>(simd),
            })
        };
        return Ok(Box::new(move || Ok(rayon::broadcast(|_| on_a_thread()).iter().sum())));
    }
    let factor = Key::new(0).uniform((SIDE, SIDE), device)?;
    let out = factor.zeros_like()?;
    Ok(Box::new(move || {
        (0..PRODUCTS).try_for_each(|_| Product::new(&out, &factor, &factor, precision).run())?;
        Ok(PRODUCTS as f64 * (SIDE as f64).powi(3))
    }))
}

#[simd]
fn in_registers<S: Simd>(simd: S) -> f64 {
    let half = S::f32s::splat(simd, black_box(0.5));
    let mut sums = black_box([half; SUMS]);
    for _ in 0..ROUNDS {
        for sum in &mut sums {
            *sum = sum.mul_add(half, half);
        }
    }
    black_box(sums);
    (ROUNDS * SUMS * S::f32s::LEN) as f64
}

#[simd]
fn whole_in_registers<S: Simd, const TERMS: usize>(simd: S) -> f64 {
    // A line may take several registers.
    let lines = SUMS * S::i32s::LEN / PANEL;
    let factor = i32x16::splat(simd, black_box(3));
    let mut sums = black_box([factor; SUMS]);
    for _ in 0..ROUNDS {
        for sum in &mut sums[..lines] {
            *sum = add_dot::<S, TERMS>(*sum, factor, *sum);
        }
    }
    black_box(sums);
    (ROUNDS * lines * PANEL * TERMS) as f64
}
