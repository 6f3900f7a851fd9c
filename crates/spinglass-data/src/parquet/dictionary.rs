//! Encodes text against the dictionary that it had. pandas and R take a factor's levels, in their
//! order, from that dictionary, and the crate's writer would list them as they first occur.

use std::collections::HashMap;

use anyhow::{Context, Result};
use bytes::Bytes;
use parquet::basic::{Encoding, Type};
use parquet::column::page::{CompressedPage, Page, PageWriter};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::RowGroupReader;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use prost::encoding::encode_varint;

use super::stored::Stored;
use crate::array::DAMAGED;

const PAGE_ROWS: usize = 1 << 16;

/// A chunk of `cells` in place of the column `leaf`, if that is text with a dictionary.
pub fn encode(
    group: &dyn RowGroupReader,
    leaf: usize,
    cells: &[Stored],
) -> Result<Option<(Bytes, ColumnChunkMetaData)>> {
    let column = group.metadata().schema_descr().column(leaf);
    let first_page = group.get_column_page_reader(leaf)?.get_next_page()?;
    let (Type::BYTE_ARRAY, Some(Page::DictionaryPage { buf: old, num_values, .. })) =
        (column.physical_type(), first_page)
    else {
        return Ok(None);
    };
    let mut dictionary = Dictionary::parse(&old, num_values).context(DAMAGED)?;
    let indices = Vec::from_iter(cells.iter().map(|cell| match cell {
        Stored::Bytes(word) => Some(dictionary.index(word.data())),
        _ => None,
    }));
    let index_bytes = (dictionary.len.max(1).ilog2() / 8 + 1) as usize;

    let mut sink = TrackedWrite::new(Vec::new());
    put(
        &mut sink,
        Page::DictionaryPage {
            buf: dictionary.plain.into(),
            num_values: dictionary.len,
            encoding: Encoding::PLAIN,
            is_sorted: false,
        },
    )?;
    let data_offset = sink.bytes_written() as i64;
    for indices in indices.chunks(PAGE_ROWS) {
        put(&mut sink, data_page(indices, index_bytes, column.max_def_level() > 0))?;
    }
    let pages = sink.into_inner()?;
    let chunk = ColumnChunkMetaData::builder(column)
        .set_encodings(vec![Encoding::PLAIN, Encoding::RLE, Encoding::RLE_DICTIONARY])
        .set_num_values(cells.len() as i64)
        .set_dictionary_page_offset(Some(0))
        .set_data_page_offset(data_offset)
        .set_total_compressed_size(pages.len() as i64)
        .set_total_uncompressed_size(pages.len() as i64);
    Ok(Some((pages.into(), chunk.build()?)))
}

#[derive(Default)]
struct Dictionary<'a> {
    indices: HashMap<&'a [u8], u32>,
    /// Each word after its length.
    plain: Vec<u8>,
    len: u32,
}

impl<'a> Dictionary<'a> {
    fn parse(mut plain: &'a [u8], len: u32) -> Option<Self> {
        let mut dictionary = Self::default();
        for _ in 0..len {
            let (size, rest) = plain.split_first_chunk()?;
            let (word, rest) = rest.split_at_checked(u32::from_le_bytes(*size) as usize)?;
            dictionary.index(word);
            plain = rest;
        }
        Some(dictionary)
    }

    fn index(&mut self, word: &'a [u8]) -> u32 {
        *self.indices.entry(word).or_insert_with(|| {
            self.plain.extend((word.len() as u32).to_le_bytes().iter().chain(word));
            self.len += 1;
            self.len - 1
        })
    }
}

fn data_page(indices: &[Option<u32>], index_bytes: usize, is_optional: bool) -> Page {
    let mut buf = Vec::new();
    if is_optional {
        let levels = runs(&Vec::from_iter(indices.iter().map(|it| u32::from(it.is_some()))), 1);
        buf.extend((levels.len() as u32).to_le_bytes().iter().chain(&levels));
    }
    buf.push(8 * index_bytes as u8);
    buf.extend(runs(&Vec::from_iter(indices.iter().flatten().copied()), index_bytes));
    Page::DataPage {
        buf: buf.into(),
        num_values: indices.len() as u32,
        encoding: Encoding::RLE_DICTIONARY,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    }
}

/// Parquet's run-length encoding: twice the length of each run, and then its value.
fn runs(values: &[u32], value_bytes: usize) -> Vec<u8> {
    let mut encoded = Vec::new();
    for run in values.chunk_by(PartialEq::eq) {
        encode_varint(2 * run.len() as u64, &mut encoded);
        encoded.extend(&run[0].to_le_bytes()[..value_bytes]);
    }
    encoded
}

fn put(sink: &mut TrackedWrite<Vec<u8>>, page: Page) -> Result<()> {
    let size = page.buffer().len();
    SerializedPageWriter::new(sink).write_page(CompressedPage::new(page, size))?;
    Ok(())
}
