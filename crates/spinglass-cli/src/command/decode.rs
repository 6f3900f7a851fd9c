//! `spinglass decode`.

use anyhow::{Result, ensure};
use candle_core::Device;
use spinglass::model::Scaling;
use spinglass::rows::{Rows, TensorRows};
use spinglass::units::{Kind, Units};

use super::Usage;
use super::apply::{Flags, cells, each_batch, lacks};
use crate::dataset::{ReadOptions, load_codes};
use crate::output::Grid;

pub fn run(flags: &Flags, device: &Device) -> Result<()> {
    let ([source], true) = (&flags.inputs.data[..], flags.inputs.columns == ReadOptions::default())
    else {
        return Err(Usage(
            "decode takes one file that holds only codes, as encode writes it".into(),
        )
        .into());
    };
    let (out, checkpoint) = flags.open(device)?;
    let decoder =
        checkpoint.model.decoder()?.ok_or_else(|| lacks(&checkpoint, "decode", "an rbm"))?;
    let schema = &checkpoint.metadata.columns;
    out.check_suits(Some(schema))?;
    let (codes, names) = load_codes(source)?;
    let (found, wanted) = (codes.dim(1)?, checkpoint.metadata.code_width());
    ensure!(
        found == wanted,
        "{source} has {found} columns, and this model's codes have {wanted}; give it codes as encode writes them"
    );
    let rows = TensorRows::scaled(
        codes,
        Units::new(Kind::Gaussian, wanted),
        Scaling::identity(wanted, device)?,
    )?;
    out.stream(&Grid::of_inputs(schema, rows.len(), names.as_deref()), |emit| {
        each_batch(&rows, |batch| {
            emit(&schema.decode(cells(&checkpoint.scaling.undo(&decoder.means(&batch.values)?)?)?))
        })
    })
}
