//! From a table's inputs to a model's columns.

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use spinglass::model::Scaling;
use spinglass::rows::TensorRows;
use spinglass::units::Units;
use spinglass_data::{Values, digits, truth};

use super::admit::{ensure_admitted, range_of};
use super::alphabet::{Alphabet, fragment_charge};
use super::rule::{Reading, Rule};
use super::{Number, Schema, Variable, one_hot, tick};
use crate::dataset::Dataset;
use crate::dataset::layout::Form;
use crate::dataset::range::Range;
use crate::memory;
use crate::wording::{counted, quoted};

/// What to do about missing values.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blanks {
    /// Fail, naming the first.
    Refuse,
    /// Make each of their columns NaN.
    Keep,
}

impl Schema {
    /// As [`stream`](Self::stream), but held in one tensor.
    pub fn rows(&self, dataset: &Dataset, scaling: &Scaling, blanks: Blanks) -> Result<TensorRows> {
        let rows =
            TensorRows::scaled(self.encode(dataset, blanks)?, self.units(), scaling.clone())?;
        Ok(match dataset.weights() {
            Some(weights) => rows.weighted(weights.to_vec())?,
            None => rows,
        })
    }

    /// A CPU tensor with the model's columns, before scaling: U8 if the values allow,
    /// and otherwise F32. Values that cannot be meant for this model are refused.
    pub fn encode(&self, dataset: &Dataset, blanks: Blanks) -> Result<Tensor> {
        Coder::new(self, dataset, blanks)?.encode_all(dataset)
    }
}

/// What rows are encoded for, which matters only to columns of numbers.
#[derive(Clone, Copy, PartialEq)]
pub enum Use {
    /// Each value as it is.
    Answers,
    /// Each value spread over its step of the grid, as a density takes it.
    Likelihood,
    /// The same, once it has been moved to the nearest possible value.
    Training,
}

/// A schema, fitted to the words and the levels of one table.
#[derive(Clone)]
pub(in crate::dataset) struct Coder {
    pub units: Units,
    pub units_of_inputs: Units,
    pub has_missing: bool,
    pub has_unseen: bool,
    pub gives_bytes: bool,
    pub notes: Vec<String>,
    pub purpose: Use,
    rules: Arc<[Rule]>,
    /// Whether any input is more than copied.
    pub converts: bool,
    fragments: Option<(Alphabet, usize)>,
    /// The inputs and the model's columns of each group of bits that is one unit.
    groups: Arc<[[std::ops::Range<usize>; 2]]>,
}

/// A category that training never saw.
pub(crate) struct Unseen {
    pub first_column: usize,
    /// The columns of the rarest categories that it did.
    pub rarest: Vec<Vec<f32>>,
}

impl Coder {
    pub fn new(schema: &Schema, dataset: &Dataset, blanks: Blanks) -> Result<Self> {
        let variables: Vec<_> = schema.variables().collect();
        let has_its_words = |(input, it): (usize, &&Variable)| {
            it.words().is_some() == dataset.vocabularies.contains_key(&input)
        };
        ensure!(
            dataset.columns() == variables.len()
                && (dataset.layout.form == Form::Alignment) == schema.alphabet().is_some()
                && variables.iter().enumerate().all(has_its_words),
            "the data set does not have this model's inputs; load it with Schema::read"
        );
        ensure_admitted(dataset, &variables, blanks)?;
        // A binarized model's own samples and reconstructions run from 0 to 1, whatever white was.
        let levels = range_of(dataset, &variables, |it| matches!(it, Variable::Binarized { .. }));
        let rules = variables.iter().enumerate().map(|(input, &variable)| match variable {
            Variable::Binarized { white } => {
                Rule::Binarize(if levels.high <= 1.0 { 1.0 } else { *white })
            }
            Variable::Number(number) => Rule::Map(number.clone()),
            Variable::Withheld { .. } => Rule::Skip,
            Variable::YesNo { .. } => {
                let states = dataset.vocabularies[&input]
                    .words()
                    .iter()
                    .map(|it| truth(it).map(usize::from));
                Rule::Choose { variable: variable.clone(), states: Some(states.collect()) }
            }
            Variable::Tick { words } => {
                let states = words.first().map(|mark| {
                    let words = dataset.vocabularies[&input].words();
                    words.iter().map(|word| tick::state(mark, word)).collect()
                });
                Rule::Choose { variable: variable.clone(), states }
            }
            _ if variable.is_one_hot() => {
                let states = variable.words().map(|words| {
                    let places = dataset.vocabularies[&input].among(words);
                    places.into_iter().map(|place| place.or(variable.pool())).collect()
                });
                Rule::Choose { variable: variable.clone(), states }
            }
            Variable::Spin => Rule::Spin,
            _ => Rule::Copy,
        });
        let (rules, all) =
            (rules.collect::<Arc<[_]>>(), Range::union(dataset.ranges().iter().copied()));
        let mut coder = Self {
            units: schema.units(),
            units_of_inputs: schema.units_of_inputs(),
            groups: schema.one_hot_places().into(),
            has_missing: rules
                .iter()
                .zip(dataset.ranges())
                .any(|(rule, range)| range.has_missing && rule.width() > 0 && !rule.is_tick()),
            has_unseen: false,
            gives_bytes: false,
            notes: Vec::new(),
            purpose: Use::Answers,
            fragments: schema.alphabet().zip(schema.most_gaps),
            converts: !schema.one_hot_groups.is_empty()
                || !rules.iter().all(|rule| matches!(rule, Rule::Copy | Rule::Spin)),
            rules,
        };
        coder.survey(dataset);
        coder.survey_groups(dataset);
        let is_mapped = coder.rules.iter().any(|rule| matches!(rule, Rule::Map(_)));
        coder.gives_bytes = all.is_bytes()
            && !is_mapped
            && !coder.has_missing
            && schema.document_length().is_none();
        Ok(coder)
    }

    /// Finds the missing values that are not NaN in the table.
    fn survey(&mut self, dataset: &Dataset) {
        if self.units.document_length().is_some() {
            return dataset
                .scan(|_, counts| self.has_missing |= counts.iter().all(|&it| it == 0.0));
        }
        let mut unseen = BTreeMap::new();
        let choices =
            self.rules.iter().enumerate().filter(|(_, it)| matches!(it, Rule::Choose { .. }));
        let choices: Vec<_> = choices.collect();
        dataset.read(0..if choices.is_empty() { 0 } else { dataset.rows() }, |row, inputs| {
            for &(input, rule) in &choices {
                match rule.read(inputs[input]) {
                    Reading::Missing => self.has_missing = true,
                    Reading::Unseen => {
                        unseen.entry(input).or_insert((0, row, inputs[input])).0 += 1
                    }
                    _ => {}
                }
            }
        });
        for (input, (count, row, value)) in unseen {
            let words = dataset.vocabularies.get(&input).map(|it| it.words());
            let shown = quoted(&words.map_or(digits(value), |words| words[value as usize].clone()));
            let (place, cells) = (dataset.place(row, input), counted(count, "cell"));
            self.notes.push(format!(
                "{place}: {shown} was not seen in training ({cells} of this column), or too seldom to be kept"
            ));
            (self.has_missing, self.has_unseen) = (true, true);
        }
    }

    /// A group's inputs as 0, 1 or NaN.
    fn bits(&self, group: std::ops::Range<usize>, inputs: &[f64]) -> Vec<f64> {
        let bit = |input: usize| match self.rules[input].read(inputs[input]) {
            Reading::Number(bit) => bit,
            Reading::State(state) => state as f64,
            Reading::Missing | Reading::Unseen => f64::NAN,
        };
        group.map(bit).collect()
    }

    /// The model sees a group with several blanks as missing, so its known bits must rule out states later.
    pub fn keep_known_in_groups(&self, inputs: &[f64], columns: &mut [f64]) {
        for [group, own] in self.groups.iter().cloned() {
            one_hot::keep_known(&self.bits(group, inputs), &mut columns[own]);
        }
    }

    fn survey_groups(&mut self, dataset: &Dataset) {
        let (mut first, mut count) = (None, 0);
        dataset.read(0..if self.groups.is_empty() { 0 } else { dataset.rows() }, |row, inputs| {
            for [group, _] in self
                .groups
                .iter()
                .filter(|it| one_hot::is_broken(&self.bits(it[0].clone(), inputs)))
            {
                first.get_or_insert((row, group.clone()));
                count += 1;
            }
        });
        let Some((row, group)) = first else { return };
        self.notes.push(format!(
            "{}: in training, just one of the {} bits from here was on; {} break that rule, and count as unseen categories",
            dataset.place(row, group.start),
            group.len(),
            counted(count, "group")
        ));
        (self.has_missing, self.has_unseen) = (true, true);
    }

    /// Adds the columns of a row, which has this `number` in its sources.
    pub fn encode(&self, number: usize, inputs: &[f64], columns: &mut Vec<f32>) {
        let singles = inputs.iter().map(|&value| value as f32);
        if let Some(length) = self.units.document_length() {
            // A document with no words is NaN throughout.
            let stretch = length as f32 / singles.clone().sum::<f32>();
            return columns.extend(singles.map(|count| count * stretch));
        } else if !self.converts {
            return columns.extend(singles);
        }
        let start = columns.len();
        for (input, (rule, &value)) in self.rules.iter().zip(inputs).enumerate() {
            match (rule, rule.read(value)) {
                (Rule::Map(map), Reading::Number(value)) => columns.push(match self.purpose {
                    Use::Answers => map.map.forward(map.exact(value)),
                    Use::Likelihood => map.spread(value, noise(number, input)),
                    Use::Training => map.for_training(value, noise(number, input)),
                } as f32),
                (Rule::Skip, _) => {}
                (_, Reading::Number(value)) => columns.push(value as f32),
                (_, Reading::State(state)) => columns.extend(rule.columns_of(state)),
                (_, Reading::Missing | Reading::Unseen) => {
                    columns.extend(repeat_n(f32::NAN, rule.width()))
                }
            }
        }
        for [group, own] in self.groups.iter().cloned() {
            one_hot::encode(&self.bits(group, inputs), &mut columns[start..][own]);
        }
    }

    pub fn encode_all(&self, dataset: &Dataset) -> Result<Tensor> {
        let shape = (dataset.rows(), self.units.columns());
        memory::ensure_fits(shape.0, shape.1, if self.gives_bytes { 1 } else { size_of::<f32>() })?;
        let (mut values, mut columns) = (Values::default(), Vec::new());
        dataset.scan(|row, inputs| {
            columns.clear();
            self.encode(dataset.source_number(row), inputs, &mut columns);
            values.extend(&columns);
        });
        Ok(match values {
            Values::Bytes(bytes) => Tensor::from_vec(bytes, shape, &Device::Cpu),
            floats => Tensor::from_vec(floats.into_floats(), shape, &Device::Cpu),
        }?)
    }

    /// Puts a row's known inputs over decoded guesses at them.
    pub fn keep_known(&self, inputs: &[f64], guesses: &mut [f64]) {
        for ((rule, &value), guess) in self.rules.iter().zip(inputs).zip(guesses) {
            *guess = match (rule, rule.read(value)) {
                (_, Reading::Missing) => *guess,
                (Rule::Choose { variable, .. }, Reading::State(state))
                    if variable.pool() == Some(state) =>
                {
                    value
                }
                (
                    Rule::Choose {
                        variable:
                            Variable::Code { .. } | Variable::Ordinal(_) | Variable::Tick { .. },
                        ..
                    },
                    _,
                )
                | (_, Reading::Unseen) => value,
                (_, Reading::State(state)) => state as f64,
                (_, Reading::Number(number)) => number,
            };
        }
    }

    /// A decoded guess, on the scale of the table's own cells.
    pub fn as_written(&self, input: usize, guess: f64) -> f64 {
        if let Rule::Binarize(white) = self.rules[input] { white * guess } else { guess }
    }

    /// What a row's score gains from numbers that its ordered categories lack.
    pub fn surprise(&self, inputs: &[f64]) -> f64 {
        let each = self.rules.iter().zip(inputs).map(|(rule, &value)| match rule {
            Rule::Choose { variable: Variable::Ordinal(ordinal), .. } => ordinal.surprise(value),
            _ => 0.0,
        });
        each.sum::<f64>()
            + self.fragments.map_or(0.0, |(alphabet, most)| fragment_charge(inputs, alphabet, most))
    }

    /// The model's columns that are mapped numbers.
    pub fn numbers(&self) -> impl Iterator<Item = (usize, &Number)> {
        let columns = self.rules.iter().flat_map(|rule| repeat_n(rule, rule.width())).enumerate();
        columns.filter_map(
            |(at, rule)| if let Rule::Map(number) = rule { Some((at, &**number)) } else { None },
        )
    }

    /// Puts a row's known values over [probabilities](Schema::probabilities).
    pub fn keep_known_columns(&self, inputs: &[f64], mut guesses: &mut [f64]) {
        self.keep_known_in_groups(inputs, guesses);
        for (rule, &value) in self.rules.iter().zip(inputs) {
            let own = guesses.split_off_mut(..rule.width()).unwrap_or_default();
            match rule.read(value) {
                Reading::Number(spin) if matches!(rule, Rule::Spin) => own.fill((1.0 + spin) / 2.0),
                Reading::Number(number) => own.fill(number),
                Reading::State(state) => own
                    .iter_mut()
                    .zip(rule.columns_of(state))
                    .for_each(|(it, known)| *it = known.into()),
                Reading::Missing | Reading::Unseen => {}
            }
        }
    }

    pub fn unseen(&self, inputs: &[f64]) -> Vec<Unseen> {
        let (mut found, mut first_column) = (Vec::new(), 0);
        for (rule, &value) in self.rules.iter().zip(inputs) {
            if let (Rule::Choose { variable, .. }, Reading::Unseen) = (rule, rule.read(value)) {
                let rarest = variable.rarest().into_iter().map(|it| rule.columns_of(it).collect());
                found.push(Unseen { first_column, rarest: rarest.collect() });
            }
            first_column += rule.width();
        }
        for [_, own] in
            self.groups.iter().filter(|it| one_hot::is_broken(&self.bits(it[0].clone(), inputs)))
        {
            let state = |on: usize| own.clone().map(|column| (column == on).into()).collect();
            found
                .push(Unseen { first_column: own.start, rarest: own.clone().map(state).collect() });
        }
        found
    }
}

/// A number between −½ and ½ that belongs to one cell. This is the mixing step of SplitMix64, since
/// a whole Philox block for each cell of each batch would take longer than the map.
fn noise(row: usize, input: usize) -> f64 {
    let cell =
        ((row as u64) << 32 | input as u64).wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let cell = (cell ^ cell >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let cell = (cell ^ cell >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    ((cell >> 48) as f64 + 0.5) / 65536.0 - 0.5
}
