//! Bytes as lines of text.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;

const LONGEST_LINE: usize = 16 << 20;

/// UTF-8 text in which every line, the last too, ends in a line feed.
pub fn decode(bytes: impl Read) -> impl BufRead {
    let text = DecodeReaderBytesBuilder::new()
        .encoding(Some(encoding_rs::UTF_8))
        .bom_override(true)
        .build(bytes);
    BufReader::new(LineFeeds { text, after_return: false, line_length: 0 }.chain(&b"\n"[..]))
}

/// Takes enough whole lines to tell the format and the dialect.
pub fn opening(text: &mut impl BufRead) -> Result<String> {
    let (mut opening, mut lines) = (String::new(), 0);
    while lines < 100 && (lines < 5 || opening.len() < 1 << 20) && opening.len() < LONGEST_LINE {
        let start = opening.len();
        if text.read_line(&mut opening)? == 0 {
            break;
        }
        lines += usize::from(!opening[start..].starts_with(['#', '\n']));
    }
    Ok(opening)
}

/// Turns CRLF and CR into LF, so that messages count lines as an editor does.
struct LineFeeds<R> {
    text: R,
    after_return: bool,
    line_length: usize,
}

impl<R: Read> Read for LineFeeds<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let read = self.text.read(buffer).map_err(|error| match error.kind() {
                io::ErrorKind::UnexpectedEof => io::Error::other(super::DAMAGED),
                _ => error,
            })?;
            let mut kept = 0;
            for index in 0..read {
                let byte = buffer[index];
                let ends_line = matches!(byte, b'\r' | b'\n');
                buffer[kept] = if ends_line { b'\n' } else { byte };
                kept += usize::from(!(self.after_return && byte == b'\n'));
                self.after_return = byte == b'\r';
                self.line_length = if ends_line { 0 } else { self.line_length + 1 };
            }
            if self.line_length > LONGEST_LINE {
                return Err(io::Error::other("a line is over 16 MB; save such data as .npy"));
            }
            if kept > 0 || read == 0 {
                return Ok(kept);
            }
        }
    }
}
