//! What the binary formats share: a shape, and then that many values.

use std::io::{self, Read};

use anyhow::{Context, Result, bail, ensure};

use super::values::Values;
use crate::memory;

pub const DAMAGED: &str = "the file is damaged or cut short; copy or save it again";

/// Row-major values. The first axis counts rows, and the others are flattened.
pub struct Array {
    pub rows: usize,
    pub columns: usize,
    pub values: Values,
}

impl Array {
    pub fn read_bytes(shape: &[u64], stream: impl Read) -> Result<Self> {
        let (rows, columns) = flatten(shape, 1)?;
        let mut bytes = Vec::new();
        stream.take((rows * columns) as u64).read_to_end(&mut bytes).context(DAMAGED)?;
        Self { rows, columns, values: Values::Bytes(bytes) }.complete()
    }

    /// Storage grows as values arrive, so a false promise in a header costs nothing.
    pub fn collect(shape: &[u64], numbers: impl Iterator<Item = io::Result<f32>>) -> Result<Self> {
        let (rows, columns) = flatten(shape, size_of::<f32>())?;
        let mut values = Values::default();
        for number in numbers.take(rows * columns) {
            match number {
                Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => break,
                number => values.push(number.context(DAMAGED)?),
            }
        }
        Self { rows, columns, values }.complete()
    }

    fn complete(self) -> Result<Self> {
        let (promised, found) = (self.rows * self.columns, self.values.len());
        ensure!(found == promised, "found {found} of {promised} values: {DAMAGED}");
        Ok(self)
    }
}

fn flatten(shape: &[u64], bytes_each: usize) -> Result<(usize, usize)> {
    let Some((&rows, rest)) = shape.split_first() else {
        bail!("it holds a single number; save an array with a row for each case");
    };
    let columns = rest.iter().fold(1, |product: u64, &size| product.saturating_mul(size));
    ensure!(rows > 0 && columns > 0, "the array is empty: its shape is {shape:?}");
    let (rows, columns) = (usize::try_from(rows)?, usize::try_from(columns)?);
    memory::ensure_fits(rows, columns, bytes_each)?;
    Ok((rows, columns))
}

/// Reading on to the end also makes gzip and zip compare their checksums.
pub fn ensure_ended(mut stream: impl Read) -> Result<()> {
    let more = stream.read(&mut [0]).context(DAMAGED)?;
    ensure!(more == 0, "it holds more than its header promises; save one array to a file");
    Ok(())
}
