//! Where each unit of a row lies among the inputs and outputs of a NADE.

use std::ops::Range;
use std::sync::Arc;

use super::{Bins, Kind, Units};
use crate::Result;
use crate::error::require;

/// A row's units, with [`Bins`] for each that is real-valued.
#[derive(Clone, Debug)]
pub struct Coding {
    units: Units,
    pub(crate) runs: Vec<Run>,
    /// The first column of each unit.
    pub(crate) firsts: Vec<u32>,
    /// The unit of each column.
    pub(crate) owners: Vec<u32>,
}

/// Neighbouring units that are treated together.
#[derive(Clone, Debug)]
pub(crate) struct Run {
    pub form: Form,
    pub columns: Range<usize>,
    pub features: Range<usize>,
    pub outputs: Range<usize>,
    /// Among a row's conditional distributions.
    pub states: Range<usize>,
}

impl Run {
    /// The two values of a run that is one bit or spin.
    pub fn binary_states(&self) -> Option<[f32; 2]> {
        let Form::Discrete(units) = &self.form else { return None };
        units.spans().next()?.kind.binary_states()
    }

    /// The probability of each state or bin of a run that is one unit, from its conditionals.
    pub fn probabilities(&self, means: &[f32]) -> Vec<f32> {
        match self.binary_states() {
            Some([off, on]) => vec![(on - means[0]) / (on - off), (means[0] - off) / (on - off)],
            None => means.into(),
        }
    }
}

#[derive(Clone, Debug)]
pub(crate) enum Form {
    /// Each column is a feature, and has an output and a mean.
    Discrete(Units),
    /// One column, with a probability for each bin.
    Binned(Arc<Bins>),
}

impl Coding {
    /// `bins` are those of the real-valued units, in order.
    pub fn new(units: &Units, bins: Vec<Bins>) -> Result<Self> {
        require!(units.columns() > 0, "a NADE needs at least one column");
        require!(units.document_length().is_none(), "a NADE cannot model word counts");
        let kinds = Vec::from_iter(units.each().map(|unit| unit.kind));
        let reals = kinds.iter().filter(|kind| kind.is_real_valued()).count();
        require!(
            bins.len() == reals,
            "{reals} real-valued columns have {} sets of bins",
            bins.len()
        );
        let mut bins = bins.into_iter().map(Arc::new);
        let runs = kinds.chunk_by(|a, b| a.is_discrete() && b.is_discrete());
        Ok(Self::of(runs.filter_map(|run| match run[0].is_discrete() {
            true => Some(Form::Discrete(run.iter().copied().collect())),
            false => bins.next().map(Form::Binned),
        })))
    }

    pub(crate) fn of(forms: impl IntoIterator<Item = Form>) -> Self {
        let (mut ends, mut kinds) = ([0; 4], Vec::new());
        let runs = Vec::from_iter(forms.into_iter().map(|form| {
            let widths = match &form {
                Form::Discrete(units) => {
                    kinds.extend(units.each().map(|unit| unit.kind));
                    [units.columns(); 4]
                }
                Form::Binned(bins) => {
                    kinds.push(Kind::Gaussian);
                    [1, bins.features.len(), bins.outputs(), bins.count()]
                }
            };
            let [columns, features, outputs, states] = std::array::from_fn(|n| {
                ends[n] += widths[n];
                ends[n] - widths[n]..ends[n]
            });
            Run { form, columns, features, outputs, states }
        }));
        let units = Units::from_iter(kinds);
        let firsts = units.each().map(|unit| unit.columns.start as u32).collect();
        let owners = units.unit_of_each_column().into_iter().map(|unit| unit as u32).collect();
        Self { units, runs, firsts, owners }
    }

    /// What a row's values are states of.
    pub fn units(&self) -> &Units {
        &self.units
    }

    /// How many units there are. A category is one.
    pub fn count(&self) -> usize {
        self.firsts.len()
    }

    /// How many numbers describe a row's values to the network.
    pub fn features(&self) -> usize {
        self.last().features.end
    }

    /// How many numbers describe a row's conditional distributions.
    pub fn outputs(&self) -> usize {
        self.last().outputs.end
    }

    /// Each real-valued column, with its bins.
    pub fn bins(&self) -> impl Iterator<Item = (usize, &Bins)> {
        self.runs.iter().filter_map(|run| match &run.form {
            Form::Binned(bins) => Some((run.columns.start, &**bins)),
            Form::Discrete(_) => None,
        })
    }

    /// Whether it has the same units, and the very same bins.
    pub(crate) fn is_clone_of(&self, other: &Self) -> bool {
        self.units == other.units
            && self.bins().zip(other.bins()).all(|((_, own), (_, its))| std::ptr::eq(own, its))
    }

    pub(crate) fn states(&self) -> usize {
        self.last().states.end
    }

    /// A run for each unit.
    pub(crate) fn each(&self) -> Vec<Run> {
        let apart = |run: &Run| match &run.form {
            Form::Discrete(units) => {
                units.each().map(|unit| Form::Discrete(Units::new(unit.kind, 1))).collect()
            }
            binned => vec![binned.clone()],
        };
        Self::of(self.runs.iter().flat_map(apart)).runs
    }

    fn last(&self) -> &Run {
        &self.runs[self.runs.len() - 1]
    }
}
