//! Chooses a variable for each input, from the options and then from the values.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::{Alphabet, Variable, categories};
use crate::dataset::layout::Form;
use crate::dataset::options::Asked;
use crate::dataset::range::Range;
use crate::dataset::{Dataset, SchemaOptions};
use crate::wording::quoted;

/// Whole numbers that span no more than this may well be codes.
pub const WIDEST_FEW_INTEGERS: f64 = 9.0;
/// A table with this many columns may be a picture, whose edges are hardly used.
const WIDE: usize = 16;

pub fn variables(dataset: &Dataset, options: &SchemaOptions) -> Result<Vec<Variable>> {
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
    for (input, kind) in asked.into_iter().enumerate() {
        match words.remove(&input) {
            Some(variable) => variables[input] = variable,
            None => groups.entry(kind).or_default().push(input),
        }
    }
    for (kind, inputs) in groups {
        let ranges = inputs.iter().map(|&input| dataset.ranges()[input]).collect();
        let chosen = Group { dataset, inputs: &inputs, ranges }.variables(kind)?;
        inputs.into_iter().zip(chosen).for_each(|(input, variable)| variables[input] = variable);
    }
    if options.binarize {
        binarize(&mut variables)?;
    }
    Ok(variables)
}

/// An option that names columns wins over one that does not, and then the later wins.
fn asked_kinds(dataset: &Dataset, options: &SchemaOptions) -> Result<Vec<Option<Asked>>> {
    let (headings, inputs) = (dataset.layout.headings(), dataset.layout.inputs());
    let (mut general, mut named) = (None, vec![None; inputs.len()]);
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
        if let Variable::Grey { white } = *variable {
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
}

impl Group<'_> {
    fn variables(&self, asked: Option<Asked>) -> Result<Vec<Variable>> {
        let all = Range::union(self.ranges.iter().copied());
        let each = |variable| vec![variable; self.inputs.len()];
        let level = |range: Range| match range.white() {
            Some(white) if !range.is_bits() => Variable::Grey { white },
            _ => Variable::Bit,
        };
        let (is_array, is_sparse) =
            (self.dataset.layout.form != Form::Table, self.dataset.layout.form == Form::Sparse);
        let is_grey = all.is_within(0.0, 1.0) || (all.is_whole && all.is_within(0.0, 255.0));
        Ok(match asked {
            Some(Asked::Bernoulli) => {
                self.ensure_all(|range| range.white().is_some(), "bernoulli", "0 to 255")?;
                each(level(all))
            }
            Some(Asked::Spin) => {
                self.ensure_all(Range::is_spins, "spin", "only -1 and +1")?;
                each(Variable::Spin)
            }
            Some(Asked::Gaussian) => each(Variable::Real),
            Some(Asked::Categorical) => categories::of_codes(self.dataset, self.inputs, is_array)?,
            Some(Asked::Counts) => self.counts()?,
            None if is_sparse && all.is_whole && all.low >= 0.0 => self.counts()?,
            None if all.is_bits() => each(Variable::Bit),
            None if all.is_spins() => each(Variable::Spin),
            None if is_grey && (is_array || self.shares_range(all.high.max(1.0))) => {
                each(level(all))
            }
            None if is_array && is_few_integers(all) => each(Variable::FewIntegers),
            None if is_array => each(Variable::Real),
            None => self.ranges.iter().map(|&range| judged_alone(range)).collect(),
        })
    }

    /// Whether the columns are levels on one scale from 0 to `top`, as pixels are.
    fn shares_range(&self, top: f64) -> bool {
        if self.ranges.len() < WIDE {
            return self.ranges.iter().all(|it| it.low <= 0.1 * top && it.high >= 0.9 * top);
        }
        let varying: Vec<_> = self.ranges.iter().filter(|range| range.span() > 0.0).collect();
        let broad = varying.iter().filter(|range| range.span() > top / 2.0).count();
        let has_own_scale = |range: &&Range| !range.has_zero && range.span() < top / 16.0;
        3 * broad >= 2 * varying.len() && !varying.iter().any(has_own_scale)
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

fn judged_alone(range: Range) -> Variable {
    match range.span() > 0.0 {
        true if range.is_bits() => Variable::Bit,
        true if range.is_spins() => Variable::Spin,
        true if is_few_integers(range) => Variable::FewIntegers,
        _ => Variable::Real,
    }
}

fn is_few_integers(range: Range) -> bool {
    range.is_whole && (1.0..=WIDEST_FEW_INTEGERS).contains(&range.span())
}
