//! On a GPU, the draw of a document's words, which needs far more registers than any other.

use candle_core::Tensor;

use super::cuda::Argument::{InU32, Null, Out, Random, Size};
use super::cuda::{BLOCK, Gpu};
use crate::units::Units;
use crate::{Key, Result};

/// If the rows are documents, replaces the means that another kernel has left with drawn counts.
pub fn draw_words(
    gpu: &Gpu,
    values: &Tensor,
    units: &Units,
    streams: Option<&Tensor>,
    key: Key,
) -> Result<()> {
    let Some(length) = units.document_length() else { return Ok(()) };
    let (rows, words) = values.dims2()?;
    let streams = streams.map_or(Null, |streams| InU32(streams, rows));
    let arguments = [Out(values, rows * words), Size(words), Size(length), streams, Random(key)];
    gpu.launch("draw_words", rows * BLOCK, &arguments)
}
