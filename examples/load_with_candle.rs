//! Runs an exported autoencoder with stock candle-nn, and checks it against spinglass.
//!
//!     spinglass train autoencoder digits --out digits.safetensors
//!     spinglass export digits.safetensors --out weights.safetensors
//!     cargo run --release --example load_with_candle weights.safetensors [DATA]

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use candle_core::{DType, Device, Module, Tensor};
use candle_nn::{Activation, Linear, Sequential};
use spinglass_runner::checkpoint::{Checkpoint, Model};
use spinglass_runner::dataset::{Blanks, ReadOptions};

/// `half.0`, `half.1`, … with a sigmoid between each two.
fn load_half(tensors: &HashMap<String, Tensor>, half: &str) -> Sequential {
    let tensor = |n: usize, name: &str| tensors.get(&format!("{half}.{n}.{name}")).cloned();
    let layers = (0..).map_while(|n| Some(Linear::new(tensor(n, "weight")?, tensor(n, "bias"))));
    layers.fold(candle_nn::seq(), |net, layer| {
        if net.is_empty() { net.add(layer) } else { net.add(Activation::Sigmoid).add(layer) }
    })
}

fn main() -> Result<()> {
    let path = std::env::args().nth(1).context("name a file from `spinglass export`")?;
    let data = std::env::args().nth(2).unwrap_or("digits:test".into());
    let ours = Checkpoint::load(&path, &Device::Cpu)?;
    let schema = &ours.metadata.columns;
    let rows = schema.encode(&schema.read(&[data], &ReadOptions::default())?, Blanks::Refuse)?;

    // From here to `codes`, nothing is from spinglass.
    let tensors = candle_core::safetensors::load(&path, &Device::Cpu)?;
    let (offset, scale) = (&tensors["scaling.offset"], &tensors["scaling.scale"]);
    let scaled = rows.to_dtype(DType::F32)?.broadcast_sub(offset)?.broadcast_div(scale)?;
    let codes = load_half(&tensors, "encoder").forward(&scaled)?;

    let Model::Autoencoder(net) = &ours.model else { bail!("{path} is not an autoencoder") };
    let gap: f32 = (net.encode(&scaled)? - &codes)?.abs()?.max_all()?.to_scalar()?;
    println!("The first row's code is {:.3?}.", codes.get(0)?.to_vec1::<f32>()?);
    println!("Over {} rows, candle-nn and spinglass differ by at most {gap:.1e}.", codes.dim(0)?);
    ensure!(gap < 1e-3, "that is more than rounding");
    Ok(())
}
