//! One RBM learns the 8×8 digits by CD-1, and then tells them from noise by their free energy.
//!
//!     cargo run --release --example rbm

use candle_core::Device;
use spinglass::Key;
use spinglass::learn::{Contrastive, Divergence, Learner, fit};
use spinglass::measure::squared_error;
use spinglass::model::Rbm;
use spinglass::rows::{Rows, map};
use spinglass::units::{Kind, Units};
use spinglass_runner::dataset::train_and_test;

fn main() -> anyhow::Result<()> {
    let (key, device) = (Key::new(0), &Device::Cpu);
    let (rows, test) = train_and_test("digits", "digits:test", device)?;

    let hidden = Units::new(Kind::Bernoulli, 50);
    let untrained = Rbm::random(rows.units().clone(), hidden, 0.1, key.fold(0), device)?;
    let mut learner = Contrastive::new(&untrained, Divergence::default())?;
    fit(&mut learner, &rows, key.fold(1), &mut ())?;

    let digits = map(&test, device, |batch| Ok(batch.clone()))?;
    let pixel_order = candle_core::Tensor::new(key.fold(2).permutation(64), device)?;
    let scrambled = digits.index_select(&pixel_order, 1)?;
    println!("           error  free energy of digits  of scrambled digits");
    for (name, rbm) in [("untrained", untrained), ("trained", learner.model()?)] {
        let error = squared_error(&test, |batch| rbm.reconstruct(batch))?;
        let real: f32 = rbm.free_energy(&digits)?.mean_all()?.to_scalar()?;
        let fake: f32 = rbm.free_energy(&scrambled)?.mean_all()?.to_scalar()?;
        println!("{name:<10}{error:>6.2}{real:>23.1}{fake:>21.1}");
    }
    Ok(())
}
