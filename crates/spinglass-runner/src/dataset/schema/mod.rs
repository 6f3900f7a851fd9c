//! What each input is to a model. A model file keeps this, to treat new rows as it did its own.

mod admit;
mod alphabet;
mod categories;
mod check;
mod coder;
mod decode;
mod infer;
mod number;
mod numbers;
mod one_hot;
mod pictures;
mod rare;
mod rule;
mod scaling;
mod summary;
mod tick;
mod variable;

use std::iter::repeat_n;
use std::ops::Range;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use spinglass::model::Scaling;
use spinglass::units::{Bins, Kind, Units};
use spinglass_data::{Picture, Vocabulary, folded};

use super::layout::{Form, Layout};
use super::load::load_as;
use super::{Dataset, ReadOptions, SchemaOptions, Table};
use crate::wording::quoted;
use crate::{Monitor, Usage};
pub(crate) use alphabet::Alphabet;
pub use coder::Blanks;
pub(super) use coder::{Coder, Unseen, Use};
pub(crate) use decode::CellFormat;
pub(crate) use number::{ALL_BUT_SURE, Number, Ordinal};
pub(crate) use numbers::Purpose;
pub use rare::storable;
pub(crate) use rare::{POOL, POOLED_CODE};
pub(crate) use variable::Variable;

/// The columns of the training data, and the kind of unit that each input became.
///
/// Its serialised form is part of the model file: add fields and variants, and change none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Schema {
    #[serde(flatten)]
    layout: Layout,
    inputs: Vec<Span>,
    /// In an alignment, a sequence with more gaps than this is scored as a fragment.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    most_gaps: Option<usize>,
    /// Ranges of inputs that are bits, of which exactly one is on. Each is one categorical unit.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    one_hot_groups: Vec<Range<usize>>,
}

/// Neighbouring inputs that are alike.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Span {
    count: usize,
    #[serde(flatten)]
    variable: Variable,
}

impl Schema {
    /// Chooses units for the inputs of `table`, and a scaling, on the CPU, for their columns.
    pub fn infer(dataset: &Dataset, options: &SchemaOptions) -> Result<(Self, Scaling)> {
        Self::infer_for(Purpose::Network, dataset, options)
    }

    pub(crate) fn infer_for(
        purpose: Purpose,
        dataset: &Dataset,
        options: &SchemaOptions,
    ) -> Result<(Self, Scaling)> {
        let variables = infer::variables(dataset, options, purpose)?;
        let runs = variables.chunk_by(PartialEq::eq);
        let inputs = runs.map(|run| Span { count: run.len(), variable: run[0].clone() }).collect();
        let one_hot_groups = match purpose == Purpose::Rbm && options.visible.is_empty() {
            true => one_hot::groups(dataset, &variables),
            false => Vec::new(),
        };
        let most_gaps =
            (dataset.layout.form == Form::Alignment).then(|| alphabet::most_gaps(dataset));
        Ok((
            Self { layout: dataset.layout.clone(), inputs, most_gaps, one_hot_groups },
            scaling::fit(dataset, &variables)?,
        ))
    }

    /// Loads new rows with the inputs of the training rows, matched by name if both have names.
    pub fn read(&self, sources: &[String], options: &ReadOptions) -> Result<Dataset> {
        self.inputs_of(&Table::read_all(sources)?.with_options(options.clone()), &())
    }

    /// The same for any table.
    pub(crate) fn inputs_of(&self, table: &Table, monitor: &dyn Monitor) -> Result<Dataset> {
        let words = self.variables().enumerate();
        let words = words.filter_map(|(input, it)| Some((input, Vocabulary::of(it.words()?))));
        load_as(&self.layout, self.picture(), words.collect(), table, monitor)
    }

    /// The visible units of a model of these columns.
    pub fn units(&self) -> Units {
        if self.one_hot_groups.is_empty() {
            return self.units_of_inputs();
        }
        let mut kinds = Vec::from_iter(self.variables().map(Variable::kind));
        for group in &self.one_hot_groups {
            kinds[group.clone()].fill(None);
            kinds[group.start] = Some(Kind::Categorical(group.len()));
        }
        kinds.into_iter().flatten().collect()
    }

    /// For each group of bits that is one unit, its inputs and its columns in the model.
    pub(crate) fn one_hot_places(&self) -> Vec<[Range<usize>; 2]> {
        let ends = self.variables().scan(0, |end, variable| {
            *end += variable.width();
            Some(*end)
        });
        let ends =
            Vec::from_iter(ends.take(self.one_hot_groups.last().map_or(0, |group| group.end)));
        let places =
            |group: &Range<usize>| [group.clone(), ends[group.start] - 1..ends[group.end - 1]];
        self.one_hot_groups.iter().map(places).collect()
    }

    /// The same with each input apart, even if it is one bit of a group.
    pub(crate) fn units_of_inputs(&self) -> Units {
        match self.document_length() {
            Some(length) => Units::new(Kind::Counts { words: self.model_columns(), length }, 1),
            None => self.variables().filter_map(Variable::kind).collect(),
        }
    }

    /// The bins of each real-valued unit, for a model of so many rows.
    pub(crate) fn bins(&self, rows: usize) -> spinglass::Result<Vec<Bins>> {
        let each = self.variables().filter_map(|variable| match variable {
            Variable::Number(number) => Some(number.bins(rows)),
            Variable::Real => Some(Bins::even(80)),
            _ => None,
        });
        each.collect()
    }

    /// What each row's counts are scaled to add up to, if the rows are documents.
    pub(crate) fn document_length(&self) -> Option<usize> {
        match self.variables().next()? {
            Variable::Count { length } => Some(*length),
            _ => None,
        }
    }

    /// The shape of a row, if it is an image. Enough like values to make a square are taken for one.
    pub fn picture(&self) -> Option<Picture> {
        let [Span { count, variable }] = &self.inputs[..] else { return None };
        let fewest = match variable {
            Variable::Grey { .. } | Variable::Binarized { .. } => 16,
            Variable::Bit | Variable::Spin if self.has_header() => 256,
            Variable::Bit | Variable::Spin => 36,
            Variable::Real if self.layout.form == Form::Array => 256,
            _ => return None,
        };
        let square = Picture::grey_square(count.isqrt());
        let picture = self.layout.picture.or(Some(square).filter(|_| *count >= fewest));
        picture.filter(|picture| picture.values() == *count)
    }

    /// What the training file called its labels.
    pub(crate) fn label_name(&self) -> Option<&str> {
        self.layout.label_name()
    }

    /// For rows that training goes on with, since the model keeps the name of its label.
    pub(crate) fn ensure_same_label(&self, dataset: &Dataset) -> Result<()> {
        match self.label_name().zip(dataset.labels_heading.as_deref()) {
            Some((old, new)) if folded(old) != folded(new) => bail!(Usage(format!(
                "the model in ‹from› has the labels {}, and not {}; rename the column if they are the same, or train a new model",
                quoted(old),
                quoted(new)
            ))),
            _ => Ok(()),
        }
    }

    /// The units that a sample may lack, since these rows do. A picture or a sequence is always whole.
    pub(crate) fn units_with_blanks(&self, dataset: &Dataset) -> Vec<usize> {
        let units = self.variables().zip(dataset.have_missing()).filter(|(it, _)| it.width() > 0);
        let may_be_blank = units.map(|(it, has_missing)| has_missing && it.is_missing(f64::NAN));
        let is_table = self.picture().is_none() && self.alphabet().is_none();
        (0..).zip(may_be_blank).filter_map(|(unit, it)| (it && is_table).then_some(unit)).collect()
    }

    /// Whether some Bernoulli unit was trained on more than 0 and 1.
    pub fn has_grey_levels(&self) -> bool {
        self.variables().any(|variable| matches!(variable, Variable::Grey { .. }))
    }

    /// Whether some column's values differ by less than f32 can tell, as Unix times may.
    pub(crate) fn needs_doubles(&self) -> bool {
        !self.layout.dates.is_empty()
            || self.runs().any(|(variable, _)| match variable {
                Variable::Number(number) => number.needs_doubles(),
                Variable::Ordinal(ordinal) => {
                    ordinal.values.iter().any(|it| it.abs() > f64::from(1 << f32::MANTISSA_DIGITS))
                }
                _ => false,
            })
    }

    /// For a row of the model's columns, the logarithm of the slope of each map at its known value.
    pub(crate) fn log_slope(&self, columns: &[f64]) -> f64 {
        let each = self.variables().flat_map(|it| repeat_n(it, it.width())).zip(columns);
        let slopes = each.filter_map(|(variable, &image)| match variable {
            Variable::Number(number) if !image.is_nan() => Some(number.map.log_slope_at(image)),
            _ => None,
        });
        slopes.sum()
    }

    /// For each input, its column's name or else its own number from 1.
    pub fn unit_names(&self) -> Vec<String> {
        self.names_or_numbers_after("")
    }

    /// Those of the inputs that have a unit.
    pub(crate) fn coupled_names(&self) -> Vec<String> {
        let inputs = self.unit_names().into_iter().zip(self.variables());
        inputs.filter(|(_, variable)| variable.width() > 0).map(|(name, _)| name).collect()
    }

    /// Whether any has more than two values.
    pub(crate) fn has_ordered_categories(&self) -> bool {
        self.variables().any(|it| matches!(it, Variable::Ordinal(_)) && it.width() > 2)
    }

    /// For each column of the model, a name such as `age` or `12_A`.
    pub fn column_names(&self) -> Vec<String> {
        let named = self.unit_names().into_iter().zip(self.variables());
        let columns = named.flat_map(|(name, variable)| {
            match variable.state_names().filter(|_| variable.is_one_hot()) {
                Some(states) => states.iter().map(|state| format!("{name}_{state}")).collect(),
                None => vec![name; variable.width()],
            }
        });
        columns.collect()
    }

    /// Like the unit names, but with no bare number that a reader could take for data.
    pub(crate) fn header(&self) -> Vec<String> {
        self.names_or_numbers_after(match self.variables().next() {
            Some(Variable::Site { .. }) => "site_",
            Some(Variable::Count { .. }) => "word_",
            _ => "column_",
        })
    }

    pub(crate) fn alphabet(&self) -> Option<Alphabet> {
        match self.variables().next()? {
            Variable::Site { alphabet } => Some(*alphabet),
            _ => None,
        }
    }

    pub(crate) fn model_columns(&self) -> usize {
        self.variables().map(Variable::width).sum()
    }

    fn names_or_numbers_after(&self, prefix: &str) -> Vec<String> {
        let names = self.layout.inputs().into_iter().map(|it| self.layout.headings().name(it));
        let or_number = |(number, name): (usize, Option<&str>)| {
            name.map_or_else(|| format!("{prefix}{number}"), str::to_owned)
        };
        (1..).zip(names).map(or_number).collect()
    }

    pub(crate) fn has_header(&self) -> bool {
        self.layout.headings().names.is_some()
    }

    /// Neighbouring inputs that are alike, and how many there are.
    pub(crate) fn runs(&self) -> impl Iterator<Item = (&Variable, usize)> {
        self.inputs.iter().map(|run| (&run.variable, run.count))
    }

    pub(crate) fn variables(&self) -> impl Iterator<Item = &Variable> + Clone {
        self.inputs.iter().flat_map(|run| repeat_n(&run.variable, run.count))
    }
}
