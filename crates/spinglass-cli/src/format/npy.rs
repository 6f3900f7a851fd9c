//! NumPy's `.npy`.

use std::io::{BufRead, Write};

use anyhow::{Context, Result, bail};
use npyz::{DType, Deserialize, NpyFile, NpyHeader, Order, TypeChar, WriteOptions, WriterBuilder};

use super::array::{Array, DAMAGED, ensure_ended};

pub const MAGIC: &[u8] = b"\x93NUMPY";

pub fn read(mut stream: impl BufRead) -> Result<Array> {
    let header = NpyHeader::from_reader(&mut stream).ok().context(DAMAGED)?;
    let element = match header.dtype() {
        DType::Plain(plain) => Some((plain.type_char(), plain.size_field())),
        _ => None,
    };
    let file = NpyFile::with_header(header.clone(), &mut stream);
    let array = match element {
        Some((TypeChar::Bool | TypeChar::Uint, 1)) => {
            Array::read_bytes(header.shape(), file.into_inner())
        }
        Some((TypeChar::Uint, 2)) => collect::<u16>(file, f32::from),
        Some((TypeChar::Uint, 4)) => collect::<u32>(file, |value| value as f32),
        Some((TypeChar::Uint, 8)) => collect::<u64>(file, |value| value as f32),
        Some((TypeChar::Int, 1)) => collect::<i8>(file, f32::from),
        Some((TypeChar::Int, 2)) => collect::<i16>(file, f32::from),
        Some((TypeChar::Int, 4)) => collect::<i32>(file, |value| value as f32),
        Some((TypeChar::Int, 8)) => collect::<i64>(file, |value| value as f32),
        Some((TypeChar::Float, 2)) => collect::<npyz::half::f16>(file, f32::from),
        Some((TypeChar::Float, 4)) => collect::<f32>(file, f32::from),
        Some((TypeChar::Float, 8)) => collect::<f64>(file, |value| value as f32),
        _ => bail!(
            "its dtype {} is not a plain number; save it with astype(\"float32\")",
            header.dtype().descr()
        ),
    }?;
    ensure_ended(stream)?;
    Ok(match header.order() {
        Order::C => array,
        Order::Fortran => into_row_major(array, &header),
    })
}

fn collect<T: Deserialize>(
    file: NpyFile<impl BufRead>,
    convert: impl Fn(T) -> f32,
) -> Result<Array> {
    let shape = file.shape().to_vec();
    Array::collect(&shape, file.data()?.map(|value| value.map(&convert)))
}

fn into_row_major(array: Array, header: &NpyHeader) -> Array {
    let mut column_starts = vec![0];
    for (&size, &stride) in header.shape().iter().zip(header.strides()).skip(1) {
        let along_axis = |start| (0..size).map(move |index| start + (index * stride) as usize);
        column_starts = column_starts.into_iter().flat_map(along_axis).collect();
    }
    let order = (0..array.rows).flat_map(|row| column_starts.iter().map(move |start| start + row));
    Array { values: order.map(|index| array.values.get(index)).collect(), ..array }
}

/// Writes a two-dimensional f32 array.
pub fn write(out: &mut dyn Write, rows: usize, columns: usize, values: &[f32]) -> Result<()> {
    let options = WriteOptions::<f32>::new().default_dtype().shape(&[rows as u64, columns as u64]);
    let mut writer = options.writer(out).begin_nd()?;
    writer.extend(values.iter().copied())?;
    Ok(writer.finish()?)
}
