//! Encodes text against the dictionary that it had. pandas and R take a factor's levels, in their
//! order, from that dictionary, and the crate's writer would list them as they first occur.

use std::collections::HashMap;

use anyhow::{Context, Result};
use bytes::Bytes;
use parquet::basic::Encoding;
use parquet::column::page::{CompressedPage, Page, PageReader, PageWriter};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::file::writer::{SerializedPageWriter, TrackedWrite};
use prost::encoding::encode_varint;

use crate::Field;
use crate::read::DAMAGED;

const PAGE_ROWS: usize = 1 << 16;

/// A chunk of these cells in place of an `old` one of the file, if that is text with a dictionary.
pub fn encode(
    file: &Bytes,
    old: &ColumnChunkMetaData,
    cells: &Field,
) -> Result<Option<(Bytes, ColumnChunkMetaData)>> {
    let (column, rows) = (old.column_descr_ptr(), cells.values.len());
    if !cells.values.data_type().is_string() {
        return Ok(None);
    }
    let first_page =
        SerializedPageReader::new(file.clone().into(), old, rows, None)?.get_next_page()?;
    let Some(Page::DictionaryPage { buf: old, num_values, .. }) = first_page else {
        return Ok(None);
    };
    let words = Vec::from_iter((0..rows).map(|row| cells.text(row)));
    let mut dictionary = Dictionary::parse(&old, num_values).context(DAMAGED)?;
    let indices =
        Vec::from_iter(words.iter().map(|it| Some(dictionary.index(it.as_ref()?.as_bytes()))));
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
        .set_num_values(rows as i64)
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
