//! `spinglass score`.

use anyhow::Result;
use candle_core::{Device, Tensor};
use spinglass::Key;
use spinglass::measure::{free_energies, row_errors};

use super::apply::Flags;
use crate::checkpoint::Model;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = flags.open(device)?;
    out.check_suits(None)?;
    let data = flags.inputs.read(&checkpoint)?;
    let scores = match &checkpoint.model {
        Model::Autoencoder(net) => {
            // An error is NaN only where it has overflowed.
            let errors = data.map(|rows| row_errors(rows, &net.reconstruct(rows)?))?;
            Tensor::from_iter(
                errors.to_vec1::<f64>()?.into_iter().map(|error| error.min(f64::MAX)),
                &Device::Cpu,
            )?
        }
        Model::Machine(gibbs) => free_energies(gibbs, &data.rows, Key::new(flags.inputs.seed))?,
    };
    // Scores are written as f32, and the wildest row must still get a number.
    let scores = scores
        .to_vec1::<f64>()?
        .into_iter()
        .map(|score| score.clamp(f32::MIN.into(), f32::MAX.into()));
    out.numbers(&["score".into()], data.names.as_deref(), &Tensor::from_iter(scores, &Device::Cpu)?)
}
