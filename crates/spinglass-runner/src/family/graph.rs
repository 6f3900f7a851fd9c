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
use spinglass_data::folded;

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
    pub(super) fn graph(&self, data: &TrainingData, monitor: &dyn Monitor) -> Result<Graph> {
        let names = data.schema.coupled_names();
        let exact = names.iter().cloned().zip(0..);
        let places =
            HashMap::<_, _>::from_iter(names.iter().map(|it| folded(it)).zip(0..).chain(exact));
        let headed = |cell: &str| places.get(cell).or_else(|| places.get(&folded(cell))).copied();
        let numbered = |cell: &str| match cell.parse::<f64>() {
            Ok(number) => (number.fract() == 0.0 && (1.0..=names.len() as f64).contains(&number))
                .then(|| number as usize - 1),
            Err(_) => headed(cell),
        };
        let cells = match self {
            Self::File(path) => Table::read(path)?.pairs(|cell| headed(cell).is_some())?,
            Self::Listed(pairs) => pairs.clone(),
        };
        let cells = || cells.iter().flatten().map(String::as_str);
        // Headings may be numbers too, such as an annealer's qubits, so one reading must fit every cell.
        let by_heading: Option<Vec<usize>> = cells().map(headed).collect();
        let by_number: Option<Vec<usize>> = cells().map(numbered).collect();
        ensure!(
            by_heading.as_ref().zip(by_number.as_ref()).is_none_or(|(one, other)| one == other),
            "its numbers may be the inputs' headings or their places; start each heading with a letter, there and in the data"
        );
        let units = by_heading.or(by_number).with_context(|| {
            let odd = cells().find(|cell| headed(cell).or(numbered(cell)).is_none());
            let cell =
                quoted(odd.or(cells().find(|cell| numbered(cell).is_none())).unwrap_or_default());
            format!(
                "{cell} is no input; give each one's heading, or each one's number from 1 to {}",
                names.len()
            )
        })?;
        // A couplings file lists its fields as pairs of a unit with itself.
        let pairs = units.as_chunks().0.iter().filter(|[i, j]| i != j);
        let pairs = BTreeSet::from_iter(pairs.map(|&[i, j]| [i.min(j), i.max(j)]));
        ensure!(!pairs.is_empty(), "it lists no pair; give two inputs on each line");
        let (count, graph) = (counted(pairs.len(), "pair"), Graph::Pairs(pairs));
        monitor.note(format!("‹graph› couples {count} among {} inputs.", graph.members().len()));
        Ok(graph)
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
