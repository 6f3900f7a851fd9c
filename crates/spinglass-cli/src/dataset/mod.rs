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
mod file;
mod fill;
mod headings;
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
mod source;
mod table;
mod vocabulary;
mod weights;

pub use crate::format::picture::Picture;
pub use codes::load_codes;
pub use labels::Labels;
pub use load::{load, load_for_units};
pub use options::{ReadOptions, SchemaOptions};
pub use pair::train_and_test;
pub use rows::TableRows;
pub use schema::{Blanks, Schema};
pub(crate) use schema::{Spelling, Variable};
pub use source::source_path;
pub use table::Table;
