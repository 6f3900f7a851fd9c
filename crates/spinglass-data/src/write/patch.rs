//! Writes a table back as it was saved, with some cells changed and every other byte the same.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use anyhow::{Context, Result, ensure};
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::Filling;
use crate::read::text::cell::guarded;
use crate::wording::quoted;
use crate::{Original, unzip};

/// Copies a file out, up to each cell that is changed. Those must come in the file's order.
pub struct Patcher<'a> {
    original: &'a Original,
    /// The file's bytes, or if it has another encoding than UTF-8, its text.
    text: Vec<u8>,
    /// In which it is written back, unless that is UTF-8.
    encoding: Option<&'static Encoding>,
    reader: Reader,
    copied: usize,
    /// A line, and where it starts.
    line: (u32, usize),
    /// The new cells of a transposed table, by line and by place in the line.
    waiting: BTreeMap<u32, Vec<(usize, String)>>,
    out: &'a mut dyn Write,
}

impl<'a> Patcher<'a> {
    /// At the start of the text, with nothing written yet.
    pub fn new(original: &'a Original, out: &'a mut dyn Write) -> Result<Self> {
        let mut text = Vec::new();
        unzip(&original.as_saved().0[..])?.read_to_end(&mut text)?;
        let mut encoding = original.encoding;
        if let Some((utf16, _)) =
            Encoding::for_bom(&text).filter(|it| [UTF_16LE, UTF_16BE].contains(&it.0))
        {
            text = utf16.decode_without_bom_handling(&text).0.into_owned().into_bytes();
            encoding = Some(utf16);
        }
        let start = Encoding::for_bom(&text).map_or(0, |(_, len)| len);
        Ok(Self {
            original,
            text,
            encoding,
            reader: ReaderBuilder::new().delimiter(original.as_saved().1.separator).build(),
            copied: 0,
            line: (1, start),
            waiting: BTreeMap::new(),
            out,
        })
    }

    /// Changes cells of a row. Their columns must rise.
    pub fn change(&mut self, row: usize, cells: &[(usize, Filling)]) -> Result<()> {
        let line = self.original.lines[row];
        let spelled = |(column, filling): &(usize, Filling)| (*column, self.spelled(filling));
        let cells = Vec::from_iter(cells.iter().map(spelled));
        let Some(transposed) = &self.original.transposed else { return self.replace(line, &cells) };
        for (column, text) in cells {
            let Some((line, place)) = transposed.locate(line, column) else { continue };
            self.waiting.entry(line).or_default().push((place, text));
        }
        Ok(())
    }

    /// Copies the rest of the text.
    pub fn finish(mut self) -> Result<()> {
        for (line, cells) in std::mem::take(&mut self.waiting) {
            self.replace(line, &cells)?;
        }
        self.copy_to(self.text.len())
    }

    fn replace(&mut self, line: u32, cells: &[(usize, String)]) -> Result<()> {
        let places = self.cells_of(line);
        for (column, text) in cells {
            let place = places.get(*column).with_context(|| format!("line {line} has changed"))?;
            self.copy_to(place.start)?;
            self.put(text.as_bytes())?;
            self.copied = place.end;
        }
        Ok(())
    }

    /// Where each cell of a row lies, without the spaces around it.
    fn cells_of(&mut self, line: u32) -> Vec<std::ops::Range<usize>> {
        let is_break = |byte: &u8| matches!(byte, b'\r' | b'\n');
        while let Some(len) =
            self.text[self.line.1..].iter().position(is_break).filter(|_| self.line.0 < line)
        {
            let ending = if self.text[self.line.1 + len..].starts_with(b"\r\n") { 2 } else { 1 };
            self.line = (self.line.0 + 1, self.line.1 + len + ending);
        }
        let separator = self.original.as_saved().1.separator;
        let (reader, mut spare) = (&mut self.reader, [0; 1024]);
        reader.reset();
        let (mut cells, mut start, mut end) = (Vec::new(), self.line.1, self.line.1);
        loop {
            let (result, read, _) = reader.read_field(&self.text[end..], &mut spare);
            end += read;
            let is_last = match result {
                ReadFieldResult::Field { record_end } => record_end,
                ReadFieldResult::End => return cells,
                _ => continue,
            };
            // What was read ends in the separator or the line break, unless the file has ended.
            let raw = &self.text[start..end - read.min(1)];
            let first = start + raw.len() - raw.trim_ascii_start().len();
            if separator != b' ' || !raw.trim_ascii().is_empty() {
                cells.push(first..first + raw.trim_ascii().len());
            }
            if is_last {
                return cells;
            }
            start = end;
        }
    }

    fn spelled(&self, filling: &Filling) -> String {
        let text = match filling {
            Filling::Text(text) => guarded(text),
            Filling::Date(seconds, format) => format.spell(*seconds),
            Filling::Number(number, style) => style.spell(*number),
        };
        match text.contains(['"', self.original.as_saved().1.separator.into()]) {
            true => format!("\"{}\"", text.replace('"', "\"\"")),
            false => text,
        }
    }

    fn copy_to(&mut self, end: usize) -> Result<()> {
        let part = self.text[self.copied..end].to_vec();
        self.copied = end;
        self.put(&part)
    }

    fn put(&mut self, text: &[u8]) -> Result<()> {
        let Some(encoding) = self.encoding else { return Ok(self.out.write_all(text)?) };
        let text = str::from_utf8(text)?;
        // encoding_rs writes every encoding but UTF-16.
        if [UTF_16LE, UTF_16BE].contains(&encoding) {
            let bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(self.out.write_all(&Vec::from_iter(text.encode_utf16().flat_map(bytes)))?);
        }
        let (bytes, _, has_lost_letters) = encoding.encode(text);
        let name = encoding.name();
        ensure!(!has_lost_letters, "{name} cannot hold {}; save the table as UTF-8", quoted(text));
        Ok(self.out.write_all(&bytes)?)
    }
}
