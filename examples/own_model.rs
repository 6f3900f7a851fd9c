//! Pretrains a stack of RBMs with the fast loop, and fine-tunes it inside a candle model of your own.
//!
//!     cargo run --release --example own_model

use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{AdamW, Optimizer, VarBuilder, VarMap, linear, loss, seq};
use spinglass::Key;
use spinglass::learn::{Pretraining, pretrain};
use spinglass::rows::{Rows, TensorRows};
use spinglass::units::{Kind, Units};

fn main() -> anyhow::Result<()> {
    let (key, device) = (Key::new(0), &Device::Cpu);
    // Each of 2,000 rows is one of ten patterns, with a fifth of its 64 bits flipped.
    let labels = Tensor::from_iter((0..2000).map(|row: u32| row % 10), device)?;
    let patterns = key.fold(0).uniform((10, 64), device)?.lt(0.5)?.index_select(&labels, 0)?;
    let flips = key.fold(1).uniform((2000, 64), device)?.lt(0.2)?;
    let values = patterns.ne(&flips)?.to_dtype(DType::F32)?;

    let rows = TensorRows::new(values.clone(), Units::new(Kind::Bernoulli, 64))?;
    let settings = Pretraining::suited_to(rows.len(), rows.units());
    let settings = Pretraining { linear_code: false, ..settings };
    let stack = pretrain(&rows, &[100], &settings, key.fold(2), &mut ())?;

    let variables = VarMap::new();
    let builder = VarBuilder::from_varmap(&variables, DType::F32, device);
    let model =
        seq().add(stack.copy_into(&variables, "stack")?).add(linear(100, 10, builder.pp("head"))?);

    // Only twenty rows have labels to learn from.
    let (few, their_labels) = (values.narrow(0, 0, 20)?, labels.narrow(0, 0, 20)?);
    let mut adamw = AdamW::new_lr(variables.all_vars(), 0.003)?;
    for _ in 0..300 {
        adamw.backward_step(&loss::cross_entropy(&model.forward(&few)?, &their_labels)?)?;
    }
    let right = model.forward(&values)?.argmax(1)?.eq(&labels)?.to_dtype(DType::F32)?;
    println!("Accuracy on all the rows: {:.3}", right.mean_all()?.to_scalar::<f32>()?);
    Ok(())
}
