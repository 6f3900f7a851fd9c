//! The main job: pretrain a stack of RBMs, unroll it, fine-tune it, and compare it with PCA.
//!
//!     cargo run --release --example autoencoder [digits|mnist]

use spinglass::Key;
use spinglass::learn::{Finetuning, Pretraining, finetune, pretrain};
use spinglass::measure::{Pca, squared_error};
use spinglass::rows::Rows;
use spinglass_runner::dataset::train_and_test;

fn main() -> anyhow::Result<()> {
    let name = std::env::args().nth(1).unwrap_or("digits".into());
    let (rows, test) = train_and_test(&name, &format!("{name}:test"), &candle_core::Device::Cpu)?;
    let sizes = if rows.units().columns() > 500 { [1000, 500, 250, 30] } else { [200, 100, 50, 2] };

    let key = Key::new(0);
    let pretraining = Pretraining::suited_to(rows.len(), rows.units());
    let finetuning = Finetuning::suited_to(rows.len(), rows.units());
    let unrolled = pretrain(&rows, &sizes, &pretraining, key.fold(0), &mut ())?.unroll()?;
    let net = finetune(&unrolled, &rows, &finetuning, key.fold(1), &mut ())?;
    let pca = Pca::fit(&rows, sizes[3])?;

    println!("Test error with a code of {}:", sizes[3]);
    println!("  pretrained  {:.2}", squared_error(&test, |batch| unrolled.reconstruct(batch))?);
    println!("  fine-tuned  {:.2}", squared_error(&test, |batch| net.reconstruct(batch))?);
    println!("  PCA         {:.2}", squared_error(&test, |batch| pca.reconstruct(batch))?);
    Ok(())
}
