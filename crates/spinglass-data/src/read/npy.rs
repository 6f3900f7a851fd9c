//! NumPy's `.npy`.

use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use npyz::{
    AutoSerialize, DType, Endianness, NpyHeader, NpyWriter, Order, TypeChar, WriteOptions,
    WriterBuilder,
};

use super::DAMAGED;
use super::element::{Class, Element};
use crate::table::array::Header;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";
const LONGEST_HEADER: u32 = 1 << 20;

pub(crate) fn header(stream: &mut dyn Read) -> Result<Header> {
    let header = raw_header(stream)?;
    let element = element(&header.dtype()).with_context(|| {
        let dtype = header.dtype().descr();
        format!("its dtype {dtype} is not a plain number; save numbers with astype(\"float32\"), and words as text")
    })?;
    let by_columns = header.order() == Order::Fortran;
    Ok(Header { shape: header.shape().to_vec(), element, by_columns })
}

/// Python 2 wrote a size as `60L`, which NumPy still reads and `npyz` does not.
pub fn raw_header(stream: &mut dyn Read) -> Result<NpyHeader> {
    let (mut start, mut len, mut text) = ([0; MAGIC.len() + 2], [0; 4], Vec::new());
    stream.read_exact(&mut start).ok().context(DAMAGED)?;
    let len_bytes = if start[MAGIC.len()] == 1 { 2 } else { 4 };
    stream.read_exact(&mut len[..len_bytes]).ok().context(DAMAGED)?;
    let promised = u32::from_le_bytes(len);
    stream.take(promised.min(LONGEST_HEADER).into()).read_to_end(&mut text).context(DAMAGED)?;
    ensure!(text.len() == promised as usize, DAMAGED);
    for at in 1..text.len() {
        if text[at] == b'L' && text[at - 1].is_ascii_digit() {
            text[at] = b' ';
        }
    }
    NpyHeader::from_reader(&[&start, &len[..len_bytes], &text].concat()[..]).ok().context(DAMAGED)
}

fn element(dtype: &DType) -> Option<Element> {
    let DType::Plain(plain) = dtype else { return None };
    let class = match plain.type_char() {
        TypeChar::Bool | TypeChar::Uint => Class::Unsigned,
        TypeChar::Int => Class::Signed,
        TypeChar::Float => Class::Float,
        _ => return None,
    };
    Element::new(class, plain.size_field(), plain.endianness() == Endianness::Big)
}

/// Begins a two-dimensional array.
pub fn writer<T: AutoSerialize, W: Write>(
    out: W,
    rows: usize,
    columns: usize,
) -> Result<NpyWriter<T, W>> {
    let options = WriteOptions::<T>::new().default_dtype().shape(&[rows as u64, columns as u64]);
    Ok(options.writer(out).begin_nd()?)
}
