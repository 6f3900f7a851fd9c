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
mod download;
mod file;
mod identifier;
mod layout;
mod load;
mod options;
mod pair;
mod reweight;
mod schema;
mod shifter;
mod source;
mod table;

pub use load::{load, load_numbers};
pub use options::{ReadOptions, SchemaOptions};
pub use pair::train_and_test;
pub(crate) use schema::Alphabet;
pub use schema::{Blanks, Schema};
pub use source::source_path;
pub use table::Table;
