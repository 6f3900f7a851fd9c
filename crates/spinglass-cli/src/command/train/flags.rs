//! The flags of `spinglass train`.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::ValueEnum;
use spinglass::Precision;
use spinglass::learn::Confabulation;

use crate::checkpoint::ModelKind;
use crate::dataset::{ReadOptions, SchemaOptions};

/// The most that `--epochs`, `--steps` and their like may be.
const MOST: u64 = 100_000_000;

#[derive(clap::Args)]
pub struct Flags {
    /// The kind of model
    pub kind: ModelKind,
    /// Files, which are stacked, or a built-in name: digits or mnist
    #[arg(required = true)]
    pub data: Vec<String>,
    /// Layer sizes from the data upward, such as 1000,500,250,30 [default: from the columns]
    #[arg(long, value_name = "SIZES", value_delimiter = ',', value_parser = count(0))]
    pub hidden: Option<Vec<usize>>,
    /// The model file to write [default: a new name in this folder]
    #[arg(long, value_name = "MODEL")]
    pub out: Option<PathBuf>,
    /// Continue the unfinished run in MODEL.partial
    #[arg(long, requires = "out")]
    pub resume: bool,
    /// Replace files that exist
    #[arg(long)]
    pub force: bool,
    /// Write a line of JSON for each epoch
    #[arg(long, value_name = "FILE")]
    pub log: Option<PathBuf>,

    #[command(flatten, next_help_heading = "Data")]
    pub columns: ReadOptions,
    #[command(flatten)]
    pub units: SchemaOptions,
    /// The share of rows kept out to watch progress [default: 0.1, up to 1,000 rows; 0 below 200]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub holdout: Option<f64>,

    #[command(flatten, next_help_heading = "Learning (defaults follow the data's size and kind)")]
    pub learning: Learning,
}

#[derive(clap::Args)]
pub struct Learning {
    /// A whole set of settings, of which other flags override single ones
    #[arg(long)]
    pub recipe: Option<Recipe>,
    /// Of the main stage; 0 skips it
    #[arg(long, value_name = "N", value_parser = count(0))]
    pub epochs: Option<usize>,
    /// Of each layer's pretraining; 0 skips it
    #[arg(long, value_name = "N", value_parser = count(0))]
    pub pretrain_epochs: Option<usize>,
    /// Of the main stage
    #[arg(long, value_name = "ROWS")]
    pub batch_size: Option<NonZeroUsize>,
    /// Of the main stage
    #[arg(long, value_name = "RATE", value_parser = positive)]
    pub learning_rate: Option<f32>,
    /// Of the main stage
    #[arg(long, value_name = "DECAY", value_parser = not_negative)]
    pub weight_decay: Option<f32>,
    /// Of the main stage
    #[arg(long)]
    pub optimizer: Option<OptimizerChoice>,
    /// Gibbs sweeps for each update: the k of CD-k
    #[arg(long, value_name = "K", value_parser = count(1))]
    pub steps: Option<usize>,
    /// Whether CD's reconstruction and second hidden pass are means or drawn states
    #[arg(long, value_name = "mean|sample", value_parser = word::<Confabulation>)]
    pub confabulate: Option<Confabulation>,
    /// Of a GPU's matrix products, where auto is TF32. The CPU always uses f32
    #[arg(long, value_name = "auto|f32|bf16", value_parser = word::<Precision>)]
    pub precision: Option<Precision>,
    /// The same seed gives the same model
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Recipe {
    /// Hinton and Salakhutdinov's of 2006
    Paper,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OptimizerChoice {
    Adamw,
    /// Conjugate gradients
    Cg,
}

pub fn count(least: u64) -> clap::builder::RangedU64ValueParser<usize> {
    (least..=MOST).into()
}

/// One of the library's enums, by the name that it has in a model file.
fn word<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|x| (0.0..1.0).contains(x))
        .ok_or("expected at least 0 and less than 1")
}

pub fn positive(text: &str) -> Result<f32, &'static str> {
    not_negative(text).ok().filter(|&x| x > 0.0).ok_or("expected a number above 0")
}

fn not_negative(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|x| (0.0..f32::INFINITY).contains(x))
        .ok_or("expected a number from 0 up")
}
