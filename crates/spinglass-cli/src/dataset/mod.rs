//! From files to tensors: [`load`] gives a [`Table`], whose [`Schema`] encodes it for a model.
//!
//! ```
//! use spinglass_cli::dataset::{Blanks, ReadOptions, Schema, SchemaOptions, load};
//!
//! let table = load(&["digits".into()], &ReadOptions::default())?;
//! let (schema, scaling) = Schema::infer(&table, &SchemaOptions::default())?;
//! assert_eq!(schema.encode(&table, Blanks::Refuse)?.dim(1)?, scaling.scale.dim(0)?);
//! # anyhow::Ok(())
//! ```

mod builtin;
mod claims;
mod codes;
mod curves;
mod download;
mod file;
mod label_file;
mod labels;
mod layout;
mod load;
mod options;
mod pair;
mod part;
mod range;
mod reweight;
mod role;
mod rows;
mod schema;
mod shifter;
mod source;
mod table;
mod vocabulary;
mod weights;

pub use crate::format::picture::Picture;
pub use codes::load_numbers;
pub use labels::Labels;
pub use load::{load, load_for_units};
pub use options::{ReadOptions, SchemaOptions};
pub use pair::train_and_test;
pub use rows::TableRows;
pub use schema::{Blanks, Schema};
pub(crate) use schema::{Output, Variable};
pub use source::source_path;
pub use table::Table;
