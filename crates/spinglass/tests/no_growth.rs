//! Alone in its process, so that the peak memory is its own.
#![cfg(target_os = "linux")]

use candle_core::Device;
use spinglass::learn::{Finetuning, Pretraining, finetune, pretrain};
use spinglass::rows::{Rows, TensorRows};
use spinglass::units::{Kind, Units};
use spinglass::{Key, Result};

fn peak_kilobytes_after(epochs: usize) -> Result<usize> {
    let (key, units) = (Key::new(0), Units::new(Kind::Bernoulli, 300));
    let rows = TensorRows::new(key.uniform((100, 300), &Device::Cpu)?, units)?;
    let mut pretraining = Pretraining::paper(rows.units());
    pretraining.divergence.epochs = epochs;
    let net = pretrain(&rows, &[200, 10], &pretraining, key.fold(0), &mut ())?.unroll()?;
    let finetuning = Finetuning { epochs, ..Finetuning::suited_to(60_000, rows.units()) };
    finetune(&net, &rows, &finetuning, key.fold(1), &mut ())?;
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let mut words = status.split_whitespace().skip_while(|&word| word != "VmHWM:");
    Ok(words.nth(1).unwrap().parse().unwrap())
}

/// Keeping one batch or one copy of the weights for each epoch would add 24 MB or more.
#[test]
fn two_hundred_epochs_take_the_memory_of_two() -> Result<()> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    let [short, long] = [2, 200].map(|epochs| pool.install(|| peak_kilobytes_after(epochs)));
    let (short, long) = (short?, long?);
    assert!(long < short + 4000, "{long} kB against {short} kB");
    Ok(())
}
