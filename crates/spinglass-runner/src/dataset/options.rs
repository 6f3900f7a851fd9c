//! The options that say how to read data.

use anyhow::{Result, bail};
use serde::Deserialize;
use spinglass_data::{Hints, Missing};

use crate::wording::quoted;

/// How to read a table. Columns are given by name, by number from 1, or as a range such as `3-5`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// Lists of columns to leave out, such as `id,3-5`.
    pub ignore: Vec<String>,
    /// The column or file of labels. By default it is a column headed `label`, or the format's own.
    pub labels: Option<String>,
    /// The column or file that says how many times each row counts.
    pub weights: Option<String>,
    /// The column by which several rows are one person's or one case's. By default it is a repeated
    /// identifier, if there is one.
    pub group: Option<String>,
    /// The words and numbers that mean a missing value, in place of markers such as `NA`. An empty
    /// cell always does. A model keeps the list, and uses it for new rows that come without one.
    pub missing: Option<Vec<String>>,
    /// Whether the first row of a text table names the columns. By default it is inferred.
    pub header: Option<bool>,
    /// Whether rows and columns change places before anything else is decided.
    pub transpose: bool,
    /// The label of the encoding of text files that have no byte-order mark, such as `windows-1252`.
    /// By default it is UTF-8.
    pub encoding: Option<String>,
}

impl ReadOptions {
    /// The cells that are missing values: those listed, or else by the `usual` rule.
    pub(super) fn missing_or(&self, usual: &Missing) -> Missing {
        let trimmed = |words: &Vec<String>| words.iter().map(|word| word.trim().into()).collect();
        self.missing.as_ref().map_or_else(|| usual.clone(), |words| Missing::Listed(trimmed(words)))
    }

    pub(super) fn hints<'a>(&'a self, missing: &'a Missing) -> Hints<'a> {
        Hints {
            header: self.header,
            transpose: self.transpose,
            ..self.hints_for_side_files(missing)
        }
    }

    /// For a file of labels or weights, which has its own layout.
    pub(super) fn hints_for_side_files<'a>(&'a self, missing: &'a Missing) -> Hints<'a> {
        Hints { missing, encoding: self.encoding.as_deref(), ..Hints::default() }
    }
}

/// Overrides of what is inferred from the values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SchemaOptions {
    /// Kinds of unit, each as `KIND` or `COLUMNS=KIND`.
    pub visible: Vec<String>,
    /// Whether grey levels become bits.
    pub binarize: bool,
    /// The width and height that image files are scaled and cropped to.
    pub size: Option<[usize; 2]>,
}

/// A kind of unit that `visible` asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Asked {
    Bernoulli,
    Spin,
    Gaussian,
    Categorical,
    Counts,
}

impl SchemaOptions {
    /// Each `visible` in turn: its list of columns, if it has one, and its kind.
    pub(crate) fn asked(&self) -> Result<Vec<(Option<&str>, Asked)>> {
        self.visible.iter().map(|option| columns_and_kind(option)).collect()
    }
}

fn columns_and_kind(option: &str) -> Result<(Option<&str>, Asked)> {
    match option.rsplit_once('=') {
        Some((list, name)) => Ok((Some(list), kind(name)?)),
        None => Ok((None, kind(option)?)),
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
