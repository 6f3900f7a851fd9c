//! Writes a safetensors file a piece at a time, so that saving takes no second copy of a model.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::io::Write;

use anyhow::{Result, ensure};
use candle_core::Tensor;
use safetensors::View;
use safetensors::tensor::{Metadata, TensorInfo};
use spinglass::model::NamedTensors;

/// Values that are turned into bytes at a time.
const PIECE: usize = 1 << 18;
/// The most bytes that readers of the format accept.
const LONGEST_HEADER: usize = 100_000_000;

/// The bytes are those of `safetensors::serialize`, which builds them all in memory.
pub fn write_safetensors(
    mut tensors: NamedTensors,
    notes: HashMap<String, String>,
    out: &mut dyn Write,
) -> Result<()> {
    // The widest types come first, which keeps every tensor aligned.
    tensors.sort_by_cached_key(|(name, it)| (Reverse(View::dtype(it)), name.clone()));
    let mut end = 0;
    let entries = tensors.iter().map(|(name, tensor)| {
        let start = end;
        end += tensor.data_len();
        let (dtype, shape) = (View::dtype(tensor), tensor.dims().to_vec());
        (name.clone(), TensorInfo { dtype, shape, data_offsets: (start, end) })
    });
    let mut header = serde_json::to_vec(&Metadata::new(Some(notes), entries.collect())?)?;
    header.resize(header.len().next_multiple_of(size_of::<u64>()), b' ');
    ensure!(header.len() <= LONGEST_HEADER, "the model's header is too long for safetensors");
    out.write_all(&(header.len() as u64).to_le_bytes())?;
    out.write_all(&header)?;
    tensors.iter().try_for_each(|(_, tensor)| write_values(tensor, out))
}

/// A tensor's values in row order, as little-endian bytes.
pub fn write_values(tensor: &Tensor, out: &mut dyn Write) -> Result<()> {
    let values = tensor.flatten_all()?;
    for start in (0..values.elem_count()).step_by(PIECE) {
        let piece = values.narrow(0, start, PIECE.min(values.elem_count() - start))?;
        // A view would be read from a GPU together with all of its storage.
        out.write_all(&piece.force_contiguous()?.data())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use candle_core::{DType, Device};

    use super::*;

    #[test]
    fn the_bytes_are_those_of_the_safetensors_crate() -> Result<()> {
        let long = Tensor::arange(0f32, (3 * PIECE / 2) as f32, &Device::Cpu)?.reshape((3, ()))?;
        let tensors = vec![
            ("turned".to_owned(), long.t()?),
            ("bytes".to_owned(), Tensor::new(&[1u8, 2, 3], &Device::Cpu)?),
            ("wide".to_owned(), long.get(1)?.to_dtype(DType::F64)?),
            ("long".to_owned(), long),
        ];
        let (notes, mut ours) = (HashMap::from([("a".to_owned(), "b".to_owned())]), Vec::new());
        write_safetensors(tensors.clone(), notes.clone(), &mut ours)?;
        assert!(ours == safetensors::serialize(tensors, Some(notes))?);
        Ok(())
    }
}
