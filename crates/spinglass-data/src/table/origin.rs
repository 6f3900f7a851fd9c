//! A table's cells as the user gave them, for whatever needs their text or writes them out again.

use std::sync::Arc;

use anyhow::Result;
use encoding_rs::Encoding;

use super::words::WordsBuilder;
use crate::read::lines;
use crate::read::text::{Dialect, Row, Transposed, unguarded};
use crate::{Bytes, Frame, Words, unzip};

/// What typed columns were read from, so that their known cells can be copied.
#[derive(Clone)]
pub enum Origin {
    /// A file of text.
    Text(Original),
    /// Columns that came with their types.
    Frame(Frame),
}

/// A table of text, and how it is written.
#[derive(Clone)]
pub struct Original {
    pub(crate) bytes: Bytes,
    /// That of the saved file, if `bytes` were converted from it.
    pub(crate) encoding: Option<&'static Encoding>,
    pub(crate) dialect: Dialect,
    /// The line of each row.
    pub(crate) lines: Arc<[u32]>,
    /// The file that `bytes` were made from, if it was transposed.
    pub(crate) transposed: Option<Arc<Transposed>>,
}

impl Original {
    pub(crate) fn as_saved(&self) -> (&Bytes, Dialect) {
        self.transposed.as_ref().map_or((&self.bytes, self.dialect), |it| (&it.bytes, it.dialect))
    }
}

impl Origin {
    /// That of a file with no byte-order mark, unless it is UTF-8.
    pub fn encoding(&self) -> Option<&'static Encoding> {
        if let Self::Text(original) = self { original.encoding } else { None }
    }

    /// Whether the file's rows are the table's columns.
    pub fn is_transposed(&self) -> bool {
        matches!(self, Self::Text(original) if original.transposed.is_some())
    }

    /// Whether a column was given as numbers that f64 holds, and so has no spelling of its own.
    pub fn is_numbers(&self, column: usize) -> bool {
        matches!(self, Self::Frame(frame) if frame.fields()[column].is_numbers())
    }

    /// The text of these columns. It takes one pass over a file.
    pub fn words(&self, wanted: &[usize]) -> Result<Vec<Words>> {
        let mut columns = Vec::from_iter(wanted.iter().map(|&at| (at, WordsBuilder::new())));
        match self {
            _ if wanted.is_empty() => {}
            Self::Text(original) => {
                let mut rows = original.dialect.rows(lines::decode(unzip(&original.bytes[..])?));
                let mut row = Row::default();
                for &line in original.lines.iter() {
                    while row.line < line && rows.read(&mut row)? {}
                    for (at, words) in &mut columns {
                        words.push(unguarded(row.cells.get(*at).unwrap_or_default()));
                    }
                }
            }
            Self::Frame(frame) => {
                for (at, words) in &mut columns {
                    let field = &frame.fields()[*at];
                    for row in 0..field.values.len() {
                        words.push(&field.text(row).unwrap_or_default());
                    }
                }
            }
        }
        Ok(columns.into_iter().map(|(_, words)| words.finish()).collect())
    }
}
