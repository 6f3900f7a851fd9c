//! From a table's inputs to a model's columns.

use std::collections::BTreeMap;
use std::iter::repeat_n;
use std::sync::Arc;

use anyhow::{Result, ensure};
use candle_core::{Device, Tensor};
use spinglass::model::Scaling;
use spinglass::rows::TensorRows;
use spinglass::units::Units;

use super::admit::{ensure_admitted, range_of};
use super::{Schema, Variable};
use crate::dataset::Dataset;
use crate::dataset::layout::Form;
use crate::dataset::range::Range;
use crate::dataset::vocabulary::truth;
use crate::format::delimited::digits;
use crate::format::values::Values;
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

    /// A CPU tensor with the model's columns, in the input's own units: U8 if the values allow,
    /// and otherwise F32. Values that cannot be meant for this model are refused.
    pub fn encode(&self, dataset: &Dataset, blanks: Blanks) -> Result<Tensor> {
        Coder::new(self, dataset, blanks)?.encode_all(dataset)
    }
}

/// A schema, fitted to the words and the levels of one table.
#[derive(Clone)]
pub(in crate::dataset) struct Coder {
    pub units: Units,
    pub has_missing: bool,
    pub has_unseen: bool,
    pub gives_bytes: bool,
    pub notes: Vec<String>,
    rules: Arc<[Rule]>,
    /// Whether any input is more than copied.
    converts: bool,
}

enum Rule {
    Copy,
    /// A level, which is 1 above half of this.
    Binarize(f64),
    Choose {
        variable: Variable,
        /// The state for each of the table's words, if the input is words.
        states: Option<Vec<Option<usize>>>,
    },
}

/// What one input of a row says.
enum Reading {
    Number(f64),
    State(usize),
    Missing,
    Unseen,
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
            Variable::YesNo { .. } => {
                let states = dataset.vocabularies[&input]
                    .words()
                    .iter()
                    .map(|it| truth(it).map(usize::from));
                Rule::Choose { variable: variable.clone(), states: Some(states.collect()) }
            }
            _ if variable.is_one_hot() => {
                let states =
                    variable.words().map(|words| dataset.vocabularies[&input].among(words));
                Rule::Choose { variable: variable.clone(), states }
            }
            _ => Rule::Copy,
        });
        let (rules, all) =
            (rules.collect::<Arc<[_]>>(), Range::union(dataset.ranges().iter().copied()));
        let mut coder = Self {
            units: schema.units(),
            has_missing: all.has_missing,
            has_unseen: false,
            gives_bytes: false,
            notes: Vec::new(),
            converts: !rules.iter().all(|rule| matches!(rule, Rule::Copy)),
            rules,
        };
        coder.survey(dataset);
        coder.gives_bytes =
            all.is_bytes() && !coder.has_missing && schema.document_length().is_none();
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
                "{place}: {shown} was not seen in training ({cells} of this column)"
            ));
            (self.has_missing, self.has_unseen) = (true, true);
        }
    }

    /// Adds one row's columns.
    pub fn encode(&self, inputs: &[f64], columns: &mut Vec<f32>) {
        let singles = inputs.iter().map(|&value| value as f32);
        if let Some(length) = self.units.document_length() {
            // A document with no words is NaN throughout.
            let stretch = length as f32 / singles.clone().sum::<f32>();
            return columns.extend(singles.map(|count| count * stretch));
        } else if !self.converts {
            return columns.extend(singles);
        }
        for (rule, &value) in self.rules.iter().zip(inputs) {
            match rule.read(value) {
                Reading::Number(number) => columns.push(number as f32),
                Reading::State(state) => columns.extend(rule.columns_of(state)),
                Reading::Missing | Reading::Unseen => {
                    columns.extend(repeat_n(f32::NAN, rule.width()))
                }
            }
        }
    }

    pub fn encode_all(&self, dataset: &Dataset) -> Result<Tensor> {
        let shape = (dataset.rows(), self.units.columns());
        memory::ensure_fits(shape.0, shape.1, if self.gives_bytes { 1 } else { size_of::<f32>() })?;
        let (mut values, mut columns) = (Values::default(), Vec::new());
        dataset.scan(|_, inputs| {
            columns.clear();
            self.encode(inputs, &mut columns);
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
                (Rule::Choose { variable: Variable::Code { .. }, .. }, _)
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

    pub fn unseen(&self, inputs: &[f64]) -> Vec<Unseen> {
        let (mut found, mut first_column) = (Vec::new(), 0);
        for (rule, &value) in self.rules.iter().zip(inputs) {
            if let (Rule::Choose { variable, .. }, Reading::Unseen) = (rule, rule.read(value)) {
                let rarest = variable.rarest().into_iter().map(|it| rule.columns_of(it).collect());
                found.push(Unseen { first_column, rarest: rarest.collect() });
            }
            first_column += rule.width();
        }
        found
    }
}

impl Rule {
    fn read(&self, value: f64) -> Reading {
        match self {
            _ if value.is_nan() => Reading::Missing,
            Self::Copy => Reading::Number(value),
            Self::Binarize(white) => Reading::Number((value > white / 2.0).into()),
            Self::Choose { variable, .. } if variable.is_missing(value) => Reading::Missing,
            Self::Choose { variable, states } => {
                let state =
                    states.as_ref().map_or_else(|| variable.state(value), |it| it[value as usize]);
                state.map_or(Reading::Unseen, Reading::State)
            }
        }
    }

    fn width(&self) -> usize {
        if let Self::Choose { variable, .. } = self { variable.width() } else { 1 }
    }

    /// A yes or a no has one column, for the yes.
    fn columns_of(&self, state: usize) -> impl Iterator<Item = f32> + use<> {
        let first =
            usize::from(matches!(self, Self::Choose { variable: Variable::YesNo { .. }, .. }));
        (first..first + self.width()).map(move |column| (column == state).into())
    }
}
