//! Train on a GPU, and use the model on the CPU. Work runs on the device that its tensors are on.
//!
//!     scripts/build-cuda run --example cuda

use candle_core::{DType, Device};
use candle_nn::VarBuilder;
use spinglass::learn::{Finetuning, Pretraining, finetune, pretrain};
use spinglass::measure::squared_error;
use spinglass::model::Autoencoder;
use spinglass::rows::Rows;
use spinglass::{Key, open_gpu};
use spinglass_runner::dataset::train_and_test;

fn main() -> anyhow::Result<()> {
    let device = open_gpu().unwrap_or_else(|cause| {
        println!("Training on the CPU, since {cause}.");
        Device::Cpu
    });
    let (rows, test) = train_and_test("digits", "digits:test", &device)?;

    let (sizes, key) = ([100, 50, 8], Key::new(0));
    let pretraining = Pretraining::suited_to(rows.len(), rows.units());
    let finetuning = Finetuning::suited_to(rows.len(), rows.units());
    let stack = pretrain(&rows, &sizes, &pretraining, key.fold(0), &mut ())?;
    let net = finetune(&stack.unroll()?, &rows, &finetuning, key.fold(1), &mut ())?;
    println!("Test error where it trained: {:.4}", squared_error(&test, |x| net.reconstruct(x))?);

    let tensors = net.tensors().into_iter().collect();
    let tensors = VarBuilder::from_tensors(tensors, DType::F32, &Device::Cpu);
    let net = Autoencoder::load(rows.units(), &sizes, tensors)?;
    let (_, test) = train_and_test("digits", "digits:test", &Device::Cpu)?;
    println!("Test error on the CPU:       {:.4}", squared_error(&test, |x| net.reconstruct(x))?);
    Ok(())
}
