//! `spinglass score`.

use anyhow::Result;
use candle_core::{Device, Tensor};
use spinglass::Key;

use super::apply::Flags;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    out.check_suits(None)?;
    let data = flags.inputs.read(&checkpoint)?;
    let scores = checkpoint.model.scores(&data.rows, Key::new(flags.inputs.seed))?;
    // Scores are written as f32, and the wildest row must still get a number.
    let scores = scores.into_iter().map(|score| score.clamp(f32::MIN.into(), f32::MAX.into()));
    out.numbers(&["score".into()], data.names.as_deref(), &Tensor::from_iter(scores, &Device::Cpu)?)
}
