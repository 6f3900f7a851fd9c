//! `spinglass score`.

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};

use super::apply::{Flags, lacks};
use crate::checkpoint::ModelKind;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    out.check_suits(None)?;
    ensure!(
        checkpoint.metadata.kind != ModelKind::Classifier,
        lacks(&checkpoint, "score", "an autoencoder or an rbm")
    );
    let rows = flags.inputs.read(&checkpoint)?;
    let scores = checkpoint.model.score_table(&rows, flags.inputs.key())?;
    // Scores are written as f32, and the wildest row must still get a number.
    let scores = scores.into_iter().map(|score| score.clamp(f32::MIN.into(), f32::MAX.into()));
    out.numbers(
        &["score".into()],
        rows.table().row_names(),
        &Tensor::from_iter(scores, &Device::Cpu)?,
    )
}
