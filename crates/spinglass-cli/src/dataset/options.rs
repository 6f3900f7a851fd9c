//! The flags that say how to read data.

use anyhow::{Result, bail};

use crate::terminal::quoted;

/// Columns that are not inputs, each by name, by number from 1, or as a range such as `3-5`.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct ReadOptions {
    /// Columns to leave out, by name or by number from 1, such as id,3-5
    #[arg(long, value_name = "COLUMNS")]
    pub ignore: Vec<String>,
    /// The rows' labels, which are no input [default: a column headed label, or the format's own]
    #[arg(long, value_name = "FILE|COLUMN")]
    pub labels: Option<String>,
    /// How many times each row counts
    #[arg(long, value_name = "FILE|COLUMN")]
    pub weights: Option<String>,
}

/// Overrides of what is inferred from the values.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
pub struct SchemaOptions {
    /// Units in place of those inferred: bernoulli, spin, gaussian, categorical or counts. It may repeat
    #[arg(long, value_name = "[COLUMNS=]KIND", value_parser = well_formed)]
    pub visible: Vec<String>,
    /// Turn grey levels into bits
    #[arg(long)]
    pub binarize: bool,
    /// What image files are scaled and cropped to [default: their usual size, up to 4,096 pixels]
    #[arg(long, value_name = "WIDTHxHEIGHT", value_parser = size)]
    pub size: Option<[usize; 2]>,
}

/// A kind of unit that `--visible` asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Asked {
    Bernoulli,
    Spin,
    Gaussian,
    Categorical,
    Counts,
}

impl SchemaOptions {
    /// Each `--visible` in turn: its list of columns, if it has one, and its kind.
    pub(super) fn asked(&self) -> Result<Vec<(Option<&str>, Asked)>> {
        self.visible.iter().map(|flag| columns_and_kind(flag)).collect()
    }
}

fn well_formed(flag: &str) -> Result<String> {
    columns_and_kind(flag).map(|_| flag.into())
}

fn columns_and_kind(flag: &str) -> Result<(Option<&str>, Asked)> {
    match flag.rsplit_once('=') {
        Some((list, name)) => Ok((Some(list), kind(name)?)),
        None => Ok((None, kind(flag)?)),
    }
}

fn kind(name: &str) -> Result<Asked> {
    Ok(match name.trim().to_lowercase().as_str() {
        "bernoulli" => Asked::Bernoulli,
        "spin" => Asked::Spin,
        "gaussian" => Asked::Gaussian,
        "categorical" => Asked::Categorical,
        "counts" => Asked::Counts,
        _ => bail!(
            "there is no kind {}; use bernoulli, spin, gaussian, categorical or counts",
            quoted(name)
        ),
    })
}

fn size(text: &str) -> Result<[usize; 2], &'static str> {
    let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    let side = |text: &str| text.trim().parse().ok().filter(|side| (1..=512).contains(side));
    side(width)
        .zip(side(height))
        .map(<[_; 2]>::from)
        .ok_or("expected two sides up to 512, as in 32x24")
}
