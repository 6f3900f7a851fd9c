//! Which pairs of a fully visible machine's units are coupled.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::ser::Error as _;
use serde::{Deserialize, Serializer};
use sha2::{Digest, Sha256};
use spinglass::learn::Graph;
use spinglass::rows::{Rows, effective_rows, smoothed_means};
use spinglass::units::Span;

use super::TrainingData;
use crate::wording::{counted, listed, quoted};
use crate::{Monitor, Table};

/// A site with more gaps than this is an insertion in a few sequences, and is coupled to nothing.
const MOST_GAPS: f32 = 0.9;
/// A column hardly varies if its rarer value has fewer rows than this, and under this share of them.
const FEWEST_EXCEPTIONS: f64 = 5.0;
const RARE: f64 = 0.05;

/// Pairs of inputs, each named by its heading or numbered from 1 as in the couplings file.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Edges {
    /// A table with the columns `i` and `j`, or else with the pairs in its first two.
    File(PathBuf),
    /// Pairs of inputs, each as its number from 1 or its heading.
    Listed(Vec<[String; 2]>),
}

impl Edges {
    pub(super) fn graph(&self, data: &TrainingData) -> Result<Graph> {
        let names = data.schema.coupled_names();
        let places = HashMap::<_, _>::from_iter(names.iter().map(String::as_str).zip(0..));
        let unit = |cell: &str| {
            let number = cell.parse::<usize>().ok().filter(|it| (1..=names.len()).contains(it));
            number.map(|number| number - 1).or(places.get(cell).copied()).with_context(|| {
                let (cell, count) = (quoted(cell), names.len());
                format!("{cell} is no input; give its heading, or its number from 1 to {count}")
            })
        };
        let cells = match self {
            Self::File(path) => Table::read(path)?.pairs(|cell| unit(cell).is_ok())?,
            Self::Listed(pairs) => pairs.clone(),
        };
        let mut pairs = BTreeSet::new();
        for [first, second] in &cells {
            let (i, j) = (unit(first)?, unit(second)?);
            // A couplings file lists its fields like this.
            pairs.extend((i != j).then_some([i.min(j), i.max(j)]));
        }
        ensure!(!pairs.is_empty(), "it lists no pair; give two inputs on each line");
        Ok(Graph::Pairs(pairs))
    }
}

/// The graph of an alignment that has sites with nearly all gaps, by these `means`.
pub(super) fn without_empty_sites(
    data: &TrainingData,
    means: &[f32],
    monitor: &dyn Monitor,
) -> Option<Graph> {
    let gaps =
        means.chunks(data.schema.alphabet()?.letters().len()).map(|site| site[site.len() - 1]);
    let filled = BTreeSet::from_iter((0..).zip(gaps).filter(|it| it.1 <= MOST_GAPS).map(|it| it.0));
    let empty = counted(data.inputs() - filled.len(), "site");
    (2..data.inputs()).contains(&filled.len()).then(|| {
        monitor.note(format!("No couplings are fitted for {empty} with nearly all gaps."));
        Graph::Among(filled)
    })
}

/// Names the inputs of two values whose couplings the rows say next to nothing about.
pub(super) fn warn_of_steady_columns(data: &TrainingData, monitor: &dyn Monitor) -> Result<()> {
    let (means, rows) =
        (smoothed_means(&data.rows, 0.0)?.to_vec1::<f32>()?, effective_rows(&data.rows));
    let is_steady = |unit: &Span| {
        let mean = f64::from(means[unit.columns.start]);
        let share = if unit.kind.is_signed() { (1.0 + mean) / 2.0 } else { mean };
        let rarer = share.min(1.0 - share);
        unit.columns.len() <= 2 && (rarer * rows).round() < FEWEST_EXCEPTIONS && rarer < RARE
    };
    let units = data.schema.coupled_names().into_iter().zip(data.rows.units().each());
    let steady = Vec::from_iter(units.filter(|it| is_steady(&it.1)).map(|it| quoted(&it.0)));
    if !steady.is_empty() && data.schema.picture().is_none() {
        monitor.warn(format!(
            "the rows say next to nothing about the couplings of columns that never or hardly vary: {}",
            listed(steady.into_iter())
        ));
    }
    Ok(())
}

pub(super) fn hashed<S: Serializer>(graph: &Option<Graph>, out: S) -> Result<S::Ok, S::Error> {
    let bytes = serde_json::to_vec(graph).map_err(S::Error::custom)?;
    out.collect_str(&format_args!("{:x}", Sha256::digest(bytes)))
}
