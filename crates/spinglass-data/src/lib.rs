//! From files and memory to a typed [`Table`], and back. It knows nothing of models: `spinglass-runner`
//! decides which columns to learn from, and most programs want that crate.
#![warn(missing_docs)]

mod bytes;
mod left_out;
pub mod memory;
pub mod read;
mod table;
pub mod wording;
pub mod write;

pub use bytes::Bytes;
pub use read::alignment::Alignment;
pub use read::text::{
    Cell, DateFormat, Expect, FEW_WORDS, Known, Mark, Missing, Style, Vocabulary, truth,
};
pub use read::{Hints, read, unzip};
pub use table::*;
pub use write::csv::digits;
