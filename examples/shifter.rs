//! Why pairs are not enough. A row of bits is followed by the same row, shifted by −1, 0 or +1.
//!
//!     cargo run --release --example shifter

use anyhow::Result;
use candle_core::{Device, Tensor};
use spinglass::Key;
use spinglass::learn::{Likelihood, maximise_likelihood};
use spinglass::model::{Boltzmann, Machine};
use spinglass::rows::{Rows, TensorRows, smoothed_means};
use spinglass::sample::Gibbs;
use spinglass_runner::dataset::train_and_test;

const CPU: &Device = &Device::Cpu;

fn main() -> Result<()> {
    show_pair_correlations()?;
    let (rows, test) = train_and_test("shifter", "shifter:test", CPU)?;
    println!("\nNaming the shift, where chance is 33% and no model can pass 96%:");
    for (name, hidden, third_order) in
        [("pairs", 0, false), ("triples", 0, true), ("24 hidden units", 24, false)]
    {
        let net =
            Boltzmann::random(rows.units().clone(), hidden, third_order, 0.01, Key::new(1), CPU)?;
        let start =
            Gibbs::new(Machine::General(net), &smoothed_means(&rows, 1.0)?)?.biased_to_base()?;
        let settings = Likelihood::suited_to(rows.len(), &start.machine);
        let learned = maximise_likelihood(&start, &rows, &settings, Key::new(2), &mut ())?;
        println!("  {name:<16}{:>5.1}%", 100.0 * share_named(&learned, &test)?);
    }
    Ok(())
}

/// With fair ±1 bits, all that pairs can see is that each bit has three equally likely copies.
fn show_pair_correlations() -> Result<()> {
    let first = Key::new(0).normal((30_000, 8), CPU)?.sign()?;
    let thirds = first.chunk(3, 0)?.into_iter().zip(-1..);
    let second = thirds.map(|(rows, shift)| rows.roll(shift, 1)).collect::<Result<Vec<_>, _>>()?;
    let correlations = (first.t()?.matmul(&Tensor::cat(&second, 0)?)? / 30_000.0)?;
    println!("Each bit of the first row against each of the second:");
    for row in correlations.to_vec2::<f32>()? {
        println!(
            "{}",
            row.iter().map(|correlation| format!("{correlation:>7.2}")).collect::<String>()
        );
    }
    Ok(())
}

/// Imputes the three units that name the shift, and takes the likeliest.
fn share_named(model: &Gibbs, test: &TensorRows) -> Result<f32> {
    let rows = test.stored().narrow(0, 0, 1000)?.to_dtype(candle_core::DType::F32)?;
    let (bits, shifts) = (rows.narrow(1, 0, 16)?, rows.narrow(1, 16, 3)?);
    let masked = Tensor::cat(&[bits, (&shifts * f64::NAN)?], 1)?;
    let named = model.fill(&masked, Key::new(3))?.narrow(1, 16, 3)?.argmax(1)?;
    Ok(named.eq(&shifts.argmax(1)?)?.to_dtype(rows.dtype())?.mean_all()?.to_scalar()?)
}
