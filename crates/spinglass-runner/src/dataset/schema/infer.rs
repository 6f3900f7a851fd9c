//! Chooses a variable for each input, from the options and then from the values.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::{Alphabet, Purpose, Variable, categories, numbers, pictures, tick};
use crate::dataset::layout::Form;
use crate::dataset::options::Asked;
use crate::dataset::range::Range;
use crate::dataset::{Dataset, SchemaOptions};
use crate::wording::quoted;

/// With this many columns of small whole numbers, one that has only 0 and 1 is like the rest.
const WIDE: usize = 16;

pub fn variables(
    dataset: &Dataset,
    options: &SchemaOptions,
    purpose: Purpose,
) -> Result<Vec<Variable>> {
    let asked = asked_kinds(dataset, options).context("‹visible›")?;
    if dataset.layout.form == Form::Alignment {
        ensure!(
            !options.binarize && asked.iter().flatten().all(|&kind| kind == Asked::Categorical),
            "the sites of an alignment are categories; leave out ‹visible› and ‹binarize›"
        );
        let alphabet = Alphabet::of(dataset);
        return Ok(vec![Variable::Site { alphabet }; dataset.columns()]);
    }
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    let (mut variables, mut words) =
        (vec![Variable::Real; dataset.columns()], categories::of_words(dataset)?);
    for ((input, kind), column) in asked.into_iter().enumerate().zip(dataset.layout.inputs()) {
        let dates = dataset.layout.date_format(column);
        let dates = dates.map(|format| dates_at(input, format.has_date(), dataset, purpose));
        match words.remove(&input).or(dates) {
            Some(variable) => variables[input] = variable,
            None => groups.entry(kind).or_default().push(input),
        }
    }
    for (kind, inputs) in groups {
        let ranges = inputs.iter().map(|&input| dataset.ranges()[input]).collect();
        let chosen = Group { dataset, inputs: &inputs, ranges, purpose }
            .variables(kind, options.binarize)?;
        inputs.iter().zip(chosen).for_each(|(&input, variable)| variables[input] = variable);
        if kind.is_none() && dataset.layout.picture.is_none() {
            tick::find_among(&inputs, dataset, &mut variables);
        }
    }
    if options.binarize {
        binarize(&mut variables)?;
    }
    ensure!(
        variables.iter().any(|variable| variable.width() > 0),
        "no column has a value in more than two rows, so there is nothing to learn from"
    );
    Ok(variables)
}

/// A time of day has no end that time moves past.
fn dates_at(input: usize, has_date: bool, dataset: &Dataset, purpose: Purpose) -> Variable {
    match numbers::variables(dataset, &[input], purpose, false).remove(0) {
        Variable::Number(number) if has_date => Variable::Number(Box::new(number.of_dates())),
        variable => variable,
    }
}

/// An option that names columns wins over one that does not, and then the later wins.
fn asked_kinds(dataset: &Dataset, options: &SchemaOptions) -> Result<Vec<Option<Asked>>> {
    let (headings, inputs) = (dataset.layout.headings(), dataset.layout.inputs());
    let (mut general, mut named) = (None, vec![None; inputs.len()]);
    dataset.codes.iter().for_each(|&input| named[input] = Some(Asked::Categorical));
    for (list, kind) in options.asked()? {
        let Some(list) = list else {
            general = Some(kind);
            continue;
        };
        let columns = headings.select(list)?;
        let chosen: Vec<_> =
            columns.iter().filter_map(|it| inputs.binary_search(it).ok()).collect();
        ensure!(!chosen.is_empty(), "{} is not an input; name columns that are", quoted(list));
        ensure!(
            kind == Asked::Categorical
                || !chosen.iter().all(|it| dataset.vocabularies.contains_key(it)),
            "{} holds words, which are categories or yes and no; leave the option out",
            quoted(list)
        );
        chosen.into_iter().for_each(|input| named[input] = Some(kind));
    }
    Ok(named.into_iter().map(|kind| kind.or(general)).collect())
}

fn binarize(variables: &mut [Variable]) -> Result<()> {
    ensure!(
        variables.iter().any(|it| matches!(it, Variable::Grey { .. } | Variable::Bit)),
        "‹binarize› found no grey levels; leave it out, or mark some with ‹visible bernoulli›"
    );
    for variable in variables {
        if let Variable::Grey { black: 0.0, white } = *variable {
            *variable = Variable::Binarized { white };
        }
    }
    Ok(())
}

/// Inputs of which the same kind, or none, was asked.
struct Group<'a> {
    dataset: &'a Dataset,
    inputs: &'a [usize],
    ranges: Vec<Range>,
    purpose: Purpose,
}

impl Group<'_> {
    fn variables(&self, asked: Option<Asked>, binarize: bool) -> Result<Vec<Variable>> {
        let all = Range::union(self.ranges.iter().copied());
        let each = |variable| vec![variable; self.inputs.len()];
        let level = |range: Range| match range.white() {
            Some(white) if !range.is_bits() => Variable::Grey { black: 0.0, white },
            _ => Variable::Bit,
        };
        let (is_array, is_sparse) =
            (self.dataset.layout.form != Form::Table, self.dataset.layout.form == Form::Sparse);
        let is_grey = all.may_be_grey();
        let are_pictures = || pictures::are_pictures(self.dataset, self.inputs, &self.ranges);
        Ok(match asked {
            Some(Asked::Bernoulli) => {
                self.ensure_all(|range| range.white().is_some(), "bernoulli", "0 to 255")?;
                each(level(all))
            }
            Some(Asked::Spin) => {
                self.ensure_all(Range::is_spins, "spin", "only -1 and +1")?;
                each(Variable::Spin)
            }
            Some(Asked::Gaussian) if are_pictures() => each(Variable::Real),
            Some(Asked::Gaussian) => {
                numbers::variables(self.dataset, self.inputs, self.purpose, false)
            }
            Some(Asked::Categorical) => categories::of_codes(self.dataset, self.inputs, is_array)?,
            Some(Asked::Counts) => self.counts()?,
            None if is_sparse && all.is_whole && all.low >= 0.0 => self.counts()?,
            None if all.is_bits() => each(Variable::Bit),
            None if all.is_spins() => each(Variable::Spin),
            None if is_grey && (binarize || are_pictures()) => each(level(all)),
            None if are_pictures() => each(match self.purpose {
                Purpose::Density | Purpose::Rbm if pictures::saturate(&self.ranges) => {
                    Variable::Grey { black: all.low, white: all.high }
                }
                _ => Variable::Real,
            }),
            None => self.one_by_one(all),
        })
    }

    fn one_by_one(&self, all: Range) -> Vec<Variable> {
        let is_wide = self.inputs.len() >= WIDE && all.span() < 10.0;
        let shared = || numbers::shared_scale(self.dataset, self.inputs, self.purpose);
        if let Some(scale) = is_wide.then(shared).flatten() {
            let own = numbers::variables(self.dataset, self.inputs, self.purpose, true).into_iter();
            return own.map(|own| if own.width() == 0 { own } else { scale.clone() }).collect();
        }
        let binary = |range: &Range| match range.span() > 0.0 {
            true if range.is_bits() => Some(Variable::Bit),
            true if range.is_spins() => Some(Variable::Spin),
            _ => None,
        };
        let mut chosen = Vec::from_iter(self.ranges.iter().map(binary));
        let are_alike = is_wide && all.is_whole;
        if are_alike && 2 * chosen.iter().flatten().count() < chosen.len() {
            chosen.fill(None);
        }
        let rest = self.inputs.iter().zip(&chosen).filter(|(_, it)| it.is_none());
        let rest = Vec::from_iter(rest.map(|(&input, _)| input));
        let mut rest = numbers::variables(self.dataset, &rest, self.purpose, true).into_iter();
        chosen.into_iter().filter_map(|variable| variable.or_else(|| rest.next())).collect()
    }

    /// Documents are scaled to their median length, unless that would make each sweep slow.
    fn counts(&self) -> Result<Vec<Variable>> {
        const LONGEST: f64 = 100.0;
        ensure!(
            self.inputs.len() == self.dataset.columns(),
            "‹visible counts› is for every input or for none; leave the others out with ‹ignore›"
        );
        self.ensure_all(|range| range.low >= 0.0, "counts", "0 or more")?;
        let mut lengths: Vec<f64> = Vec::new();
        self.dataset.scan(|_, counts| lengths.push(counts.iter().sum()));
        lengths.retain(|&length| length > 0.0);
        lengths.sort_by(f64::total_cmp);
        let median = *lengths.get(lengths.len() / 2).context("every count is 0")?;
        let is_whole = self.ranges.iter().all(|range| range.is_whole);
        let length = if is_whole { median.min(LONGEST) } else { LONGEST / 2.0 } as usize;
        Ok(vec![Variable::Count { length }; self.inputs.len()])
    }

    fn ensure_all(&self, suits: fn(Range) -> bool, kind: &str, values: &str) -> Result<()> {
        match self.inputs.iter().zip(&self.ranges).find(|(_, range)| !suits(**range)) {
            None => Ok(()),
            Some((&input, Range { low, high, .. })) => bail!(
                "‹visible {kind}› takes {values}, but column {} has values from {low} to {high}; \
                 convert them, or choose another kind",
                self.label(input)
            ),
        }
    }

    fn label(&self, input: usize) -> String {
        self.dataset.layout.headings().label(self.dataset.layout.inputs()[input])
    }
}
