//! `spinglass fill`.

use anyhow::{Result, ensure};
use candle_core::{DType, Device, Tensor};
use spinglass::Key;

use super::apply::{self, lacks};

#[derive(clap::Args)]
pub struct Flags {
    #[command(flatten)]
    common: apply::Flags,
    /// Write the chance of 1, of +1 or of each category, in place of the likeliest value
    #[arg(long)]
    probabilities: bool,
}

pub fn run(Flags { common, probabilities }: &Flags, device: &Device) -> Result<()> {
    let (out, checkpoint) = common.open(device)?;
    ensure!(checkpoint.model.is_generative(), lacks(&checkpoint, "fill", "an rbm"));
    let schema = &checkpoint.metadata.columns;
    out.check_suits((!probabilities).then_some(schema))?;
    let (data, key) = (common.inputs.read(&checkpoint)?, Key::new(common.inputs.seed));
    let means = data.map(|known| {
        Ok(checkpoint.scaling.undo(&checkpoint.model.expect_blanks(known, key)?)?)
    })?;
    let (given, names) = (data.rows.stored(), data.names.as_deref());
    if *probabilities {
        out.numbers(
            &schema.column_names(),
            names,
            &schema.probabilities(&keep_known(given, &means)?)?,
        )
    } else {
        out.rows(schema, names, &keep_known(given, &schema.likeliest(&means)?)?)
    }
}

/// The given values to the last bit, which scaling there and back would not keep, and else the guesses.
pub fn keep_known(given: &Tensor, guesses: &Tensor) -> Result<Tensor> {
    let given = given.to_dtype(DType::F32)?;
    Ok(given.eq(&given)?.where_cond(&given, &guesses.to_device(given.device())?)?)
}
