//! From a user's rows to a fitted model and back, with the defaults of the `spinglass` command.
//!
//! ```
//! use spinglass_runner::{Column, Family, Options, Table, train};
//!
//! let heights = (0..60).map(|row| if row == 7 { f64::NAN } else { 150.0 + row as f64 * 0.7 });
//! let sizes = (0..60).map(|row| Some(if row < 30 { "short" } else { "tall" }.to_owned()));
//! let table = Table::from_columns([
//!     ("height", Column::Numbers(heights.collect())),
//!     ("size", Column::Words(sizes.collect())),
//! ])?;
//!
//! let options = Options { epochs: Some(300), ..Options::new(Family::Rbm) };
//! let model = train(&table, &options, &())?;
//! assert!(model.fill(&table)?.values()?.iter().all(|value| value.is_finite()));
//! assert!(model.sample(5)?.to_csv()?.starts_with("height,size\n"));
//! # anyhow::Ok(())
//! ```
//!
//! - A [`Table`] is rows from files, columns, a dense array or CSR parts.
//! - [`Options`] are what the user said. A [`Plan`] is options with every default filled in from
//!   the data, and [`train`] makes one and carries it out.
//! - A [`Fitted`] model encodes, scores, fills, samples and evaluates in the table's own units,
//!   and goes to and from bytes and files.
//! - Nothing here prints. Notes and progress go to a [`Monitor`], which can also cancel.
//!
//! To drive the `spinglass` crate's learners directly, [`dataset`] gives their rows and
//! [`checkpoint`] opens their parameters.
#![warn(missing_docs)]

// Each module uses only those above it.
pub mod wording;

mod history;

mod error;

mod monitor;

pub mod device;

mod destination;

pub mod dataset;

mod output;

mod onnx_graph;

mod family;

pub mod checkpoint;

mod onnx;

mod report;

mod fitted;

mod train;

use spinglass_data::memory;

pub use dataset::{Column, ColumnType, Focus, Table, read_mutants};
pub use destination::Destination;
pub use error::{Cancelled, Usage};
pub use family::{
    Edges, EvalOptions, Family, Objective, OptimizerChoice, Options, Recipe, Reweight,
    SamplerChoice,
};
pub use fitted::{Evaluation, Fitted, Job, Neighbours, Sampling};
pub use history::{CurvePoint, Measures, Outcome, Percentiles, StoredCheck};
pub use monitor::{Cancel, Event, Monitor};
pub use output::{Format, Results};
pub use train::{Checkpoints, Plan, train, train_plain_rbm};
