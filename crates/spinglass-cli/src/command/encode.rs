//! `spinglass encode`.

use anyhow::Result;
use candle_core::Device;
use spinglass::Key;

use super::apply::{Flags, lacks};

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    out.check_suits(None)?;
    if checkpoint.metadata.hidden == [0] {
        return Err(lacks(
            &checkpoint,
            "codes without hidden units",
            "one with --hidden, or an rbm",
        ));
    }
    let data = flags.inputs.read(&checkpoint)?;
    let codes = data.map(|rows| checkpoint.model.encode(rows, Key::new(flags.inputs.seed)))?;
    let header: Vec<String> = (1..=codes.dim(1)?).map(|n| format!("code_{n}")).collect();
    out.numbers(&header, data.names.as_deref(), &codes)
}
