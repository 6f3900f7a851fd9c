//! An RBM in a training loop of your own: persistent contrastive divergence, with candle's AdamW.
//!
//!     cargo run --release --example own_loop

use candle_core::{DType, Device};
use candle_nn::{AdamW, Optimizer, VarBuilder, VarMap};
use spinglass::Key;
use spinglass::model::Rbm;
use spinglass::sample::PersistentChains;
use spinglass::units::{Kind, Units};

fn main() -> anyhow::Result<()> {
    let (key, device) = (Key::new(0), &Device::Cpu);
    // Each row is eight coin flips, and then the same eight again.
    let batch = |key: Key| {
        let flips = key.uniform((100, 8), device)?.lt(0.5)?.to_dtype(DType::F32)?;
        anyhow::Ok(flips.repeat((1, 2))?)
    };

    let (variables, bits) = (VarMap::new(), |count| Units::new(Kind::Bernoulli, count));
    let rbm =
        Rbm::new(bits(16), bits(24), VarBuilder::from_varmap(&variables, DType::F32, device))?;
    let mut adamw = AdamW::new_lr(variables.all_vars(), 0.01)?;
    let mut chains = PersistentChains::new(&batch(key.fold(0))?);

    for step in 1..=2000 {
        let key = key.fold(step);
        adamw.backward_step(&rbm.pcd_loss(&batch(key.fold(0))?, &mut chains, 3, key.fold(1))?)?;
        if step == 1 || step % 500 == 0 {
            let halves = chains.states().chunk(2, 1)?;
            let agreement = halves[0].eq(&halves[1])?.to_dtype(DType::F32)?.mean_all()?;
            println!(
                "step {step:>4}: the halves of a sample agree in {:.2} of their bits",
                agreement.to_scalar::<f32>()?
            );
        }
    }
    Ok(())
}
