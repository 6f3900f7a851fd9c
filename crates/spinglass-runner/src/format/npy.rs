//! NumPy's `.npy`.

use std::io::{Read, Write};

use anyhow::{Context, Result};
use npyz::{
    AutoSerialize, DType, Endianness, NpyHeader, NpyWriter, Order, TypeChar, WriteOptions,
    WriterBuilder,
};

use super::array::{DAMAGED, Header};
use super::element::{Class, Element};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn header(stream: &mut dyn Read) -> Result<Header> {
    let header = NpyHeader::from_reader(stream).ok().context(DAMAGED)?;
    let element = element(&header.dtype()).with_context(|| {
        let dtype = header.dtype().descr();
        format!("its dtype {dtype} is not a plain number; save numbers with astype(\"float32\"), and words as text")
    })?;
    let by_columns = header.order() == Order::Fortran;
    Ok(Header { shape: header.shape().to_vec(), element, by_columns })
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
