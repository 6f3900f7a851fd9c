//! IDX, the format of MNIST: two zeros, a type, a rank, the sizes and the values, big-endian.

use std::io::{self, Read};
use std::iter::repeat_with;

use anyhow::{Context, Result, bail};

use super::array::{Array, DAMAGED, ensure_ended};

pub fn recognises(start: &[u8]) -> bool {
    matches!(start, [0, 0, 0x08..=0x0e, ..])
}

pub fn read(mut stream: impl Read) -> Result<Array> {
    let [_, _, element, rank] = next(&mut stream).context(DAMAGED)?;
    let sizes = (0..rank).map(|_| next(&mut stream).map(|size| u32::from_be_bytes(size).into()));
    let shape: Vec<u64> = sizes.collect::<io::Result<_>>().context(DAMAGED)?;
    let array = match element {
        0x08 => Array::read_bytes(&shape, &mut stream),
        0x09 => collect(&shape, &mut stream, |bytes| i8::from_be_bytes(bytes).into()),
        0x0b => collect(&shape, &mut stream, |bytes| i16::from_be_bytes(bytes).into()),
        0x0c => collect(&shape, &mut stream, |bytes| i32::from_be_bytes(bytes) as f32),
        0x0d => collect(&shape, &mut stream, f32::from_be_bytes),
        0x0e => collect(&shape, &mut stream, |bytes| f64::from_be_bytes(bytes) as f32),
        _ => bail!("{element:#04x} is not an IDX type: {DAMAGED}"),
    }?;
    ensure_ended(stream)?;
    Ok(array)
}

fn collect<const N: usize>(
    shape: &[u64],
    stream: &mut impl Read,
    decode: impl Fn([u8; N]) -> f32,
) -> Result<Array> {
    Array::collect(shape, repeat_with(|| next(stream).map(&decode)))
}

fn next<const N: usize>(stream: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    stream.read_exact(&mut bytes).map(|()| bytes)
}
