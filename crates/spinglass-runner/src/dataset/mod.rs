//! From a user's rows to tensors. A [`Table`] is rows as they were given, a [`Dataset`] is the
//! columns of one that a model takes, and its [`Schema`] encodes those as units.
//!
//! ```
//! use spinglass_runner::dataset::{Blanks, ReadOptions, Schema, SchemaOptions, load};
//!
//! let digits = load(&["digits".into()], &ReadOptions::default())?;
//! let (schema, scaling) = Schema::infer(&digits, &SchemaOptions::default())?;
//! assert_eq!(schema.encode(&digits, Blanks::Refuse)?.dim(1)?, scaling.scale.dim(0)?);
//! # anyhow::Ok(())
//! ```

mod builtin;
mod claims;
mod codes;
mod file;
mod fill;
mod focus;
mod inputs;
mod known;
mod label_file;
mod label_numbers;
mod labels;
mod layout;
mod load;
mod matrices;
mod mutant_list;
mod mutation;
mod options;
mod pair;
mod part;
mod people;
mod placeholders;
mod profile;
mod range;
mod reweight;
mod role;
mod rows;
mod schema;
mod source;
mod table;
mod verbatim;
mod weights;
mod whole;

pub use builtin::{BUILT_IN, built_in_as_npy};
pub(crate) use codes::read_codes;
pub use focus::Focus;
pub use inputs::Dataset;
pub(crate) use known::KnownCells;
pub use labels::Labels;
pub use load::load;
pub(crate) use matrices::Square;
pub use mutant_list::read_mutants;
pub(crate) use mutation::Substitution;
pub use options::{ReadOptions, SchemaOptions};
pub use pair::train_and_test;
pub(crate) use profile::Profile;
pub use rows::TableRows;
pub(crate) use schema::{ALL_BUT_SURE, Alphabet, CellFormat, Number, Ordinal, Purpose, Variable};
pub use schema::{Blanks, Schema, storable};
pub use spinglass_data::{Column, ColumnType, Picture};
pub use table::Table;
pub(crate) use verbatim::Verbatim;
