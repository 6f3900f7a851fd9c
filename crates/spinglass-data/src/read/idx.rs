//! IDX, the format of MNIST: two zeros, a type, a rank, the sizes and the values, big-endian.

use std::io::{self, Read};

use anyhow::{Context, Result};

use super::DAMAGED;
use super::element::{Class, Element};
use crate::table::array::Header;

pub fn recognises(start: &[u8]) -> bool {
    matches!(start, [0, 0, 0x08..=0x0e, ..])
}

pub fn header(stream: &mut dyn Read) -> Result<Header> {
    let [_, _, code, rank] = next(stream).context(DAMAGED)?;
    let sizes = (0..rank).map(|_| next(stream).map(|size| u32::from_be_bytes(size).into()));
    let shape = sizes.collect::<io::Result<_>>().context(DAMAGED)?;
    let element = match code {
        0x08 => Element::new(Class::Unsigned, 1, true),
        0x09 => Element::new(Class::Signed, 1, true),
        0x0b => Element::new(Class::Signed, 2, true),
        0x0c => Element::new(Class::Signed, 4, true),
        0x0d => Element::new(Class::Float, 4, true),
        0x0e => Element::new(Class::Float, 8, true),
        _ => None,
    };
    let element = element.with_context(|| format!("{code:#04x} is not an IDX type: {DAMAGED}"))?;
    Ok(Header { shape, element, by_columns: false })
}

fn next(stream: &mut dyn Read) -> io::Result<[u8; 4]> {
    let mut bytes = [0; 4];
    stream.read_exact(&mut bytes).map(|()| bytes)
}
