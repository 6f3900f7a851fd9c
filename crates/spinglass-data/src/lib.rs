//! The file formats of spinglass. A reader reports what a file holds, and `spinglass-runner` decides
//! what that means to a model. Most programs want that crate's `Table`.

pub mod alignment;
pub mod array;
mod bit_strings;
pub mod bytes;
pub mod delimited;
mod element;
mod foreign;
pub mod frame;
mod idx;
#[cfg(feature = "images")]
pub mod images;
mod left_out;
mod matrix_market;
pub mod memory;
pub mod npy;
mod npz;
#[cfg(feature = "parquet")]
pub mod parquet;
pub mod picture;
mod read;
mod scipy;
pub mod sparse;
mod svmlight;
pub mod text;
pub mod values;
pub mod wording;
#[cfg(feature = "excel")]
mod workbook;

#[cfg(not(feature = "images"))]
pub use left_out::images;
#[cfg(not(feature = "parquet"))]
pub use left_out::parquet;
#[cfg(not(feature = "excel"))]
use left_out::workbook;
pub use read::{Contents, Hints, MOST_COLUMNS, read, unzip};
