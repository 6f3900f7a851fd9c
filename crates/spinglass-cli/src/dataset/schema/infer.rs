//! Chooses a variable for each input, from the flags and then from the values.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::range::Range;
use super::{Alphabet, Variable};
use crate::dataset::layout::Form;
use crate::dataset::{SchemaOptions, Table};
use crate::format::quoted;

const MOST_CODES: usize = 256;
/// Whole numbers that span no more than this may well be codes.
pub const WIDEST_GRADE: f32 = 9.0;
/// A table with this many columns may be a picture, whose edges are hardly used.
const WIDE: usize = 16;

/// A kind of unit that `--visible` asks for.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Asked {
    Bernoulli,
    Spin,
    Gaussian,
    Categorical,
}

pub fn variables(table: &Table, options: &SchemaOptions) -> Result<Vec<Variable>> {
    let asked = asked_kinds(table, &options.visible).context("--visible")?;
    if table.layout.form == Form::Alignment {
        ensure!(
            !options.binarize && asked.iter().flatten().all(|&kind| kind == Asked::Categorical),
            "the sites of an alignment are categories; leave out --visible and --binarize"
        );
        let alphabet = Alphabet::of(table.values.iter().map(|letter| letter as u8));
        return Ok(vec![Variable::Site { alphabet }; table.columns()]);
    }
    let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
    for (input, kind) in asked.into_iter().enumerate() {
        groups.entry(kind).or_default().push(input);
    }
    let all_ranges = Range::of_columns(table);
    let mut variables = vec![Variable::Measurement; table.columns()];
    for (kind, inputs) in groups {
        let ranges = inputs.iter().map(|&input| all_ranges[input]).collect();
        let chosen = Group { table, inputs: &inputs, ranges }.variables(kind)?;
        inputs.into_iter().zip(chosen).for_each(|(input, variable)| variables[input] = variable);
    }
    if options.binarize {
        binarize(&mut variables)?;
    }
    Ok(variables)
}

/// A flag that names columns wins over one that does not, and then the later wins.
fn asked_kinds(table: &Table, flags: &[String]) -> Result<Vec<Option<Asked>>> {
    let (headings, inputs) = (table.layout.headings(), table.layout.inputs());
    let (mut general, mut named) = (None, vec![None; inputs.len()]);
    for flag in flags {
        let Some((list, kind)) = flag.rsplit_once('=') else {
            general = Some(parse_kind(flag)?);
            continue;
        };
        let kind = parse_kind(kind)?;
        let columns = headings.select(list)?;
        let chosen: Vec<_> =
            columns.iter().filter_map(|it| inputs.binary_search(it).ok()).collect();
        ensure!(!chosen.is_empty(), "{} is not an input; name columns that are", quoted(list));
        chosen.into_iter().for_each(|input| named[input] = Some(kind));
    }
    Ok(named.into_iter().map(|kind| kind.or(general)).collect())
}

fn parse_kind(name: &str) -> Result<Asked> {
    Ok(match name.trim().to_lowercase().as_str() {
        "bernoulli" => Asked::Bernoulli,
        "spin" => Asked::Spin,
        "gaussian" => Asked::Gaussian,
        "categorical" => Asked::Categorical,
        _ => {
            bail!("there is no kind {}; use bernoulli, spin, gaussian or categorical", quoted(name))
        }
    })
}

fn binarize(variables: &mut [Variable]) -> Result<()> {
    ensure!(
        variables.iter().any(|it| matches!(it, Variable::Grey { .. } | Variable::Bit)),
        "--binarize found no grey levels; leave it out, or mark some with --visible bernoulli"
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
    table: &'a Table,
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
        let is_array = self.table.layout.form == Form::Array;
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
            Some(Asked::Gaussian) => each(Variable::Measurement),
            Some(Asked::Categorical) => self.categories(is_array)?,
            None if all.is_bits() => each(Variable::Bit),
            None if all.is_spins() => each(Variable::Spin),
            None if is_grey && (is_array || self.shares_range(all.high.max(1.0))) => {
                each(level(all))
            }
            None if is_array && is_grade(all) => each(Variable::Grade),
            None if is_array => each(Variable::Measurement),
            None => self.ranges.iter().map(|&range| judged_alone(range)).collect(),
        })
    }

    /// Whether the columns are levels on one scale from 0 to `top`, as pixels are.
    fn shares_range(&self, top: f32) -> bool {
        if self.ranges.len() < WIDE {
            return self.ranges.iter().all(|it| it.low <= 0.1 * top && it.high >= 0.9 * top);
        }
        let varying: Vec<_> = self.ranges.iter().filter(|range| range.span() > 0.0).collect();
        let broad = varying.iter().filter(|range| range.span() > top / 2.0).count();
        let has_own_scale = |range: &&Range| !range.has_zero && range.span() < top / 16.0;
        3 * broad >= 2 * varying.len() && !varying.iter().any(has_own_scale)
    }

    /// Like sites of an alignment, the columns of an array or a wide table share their codes.
    fn categories(&self, is_array: bool) -> Result<Vec<Variable>> {
        let own = self.inputs.iter().map(|&input| self.codes(input));
        let mut own: Vec<Vec<f32>> = own.collect::<Result<_>>()?;
        let mut shared = own.concat();
        shared.sort_by(f32::total_cmp);
        shared.dedup();
        let is_alike = is_array || (own.len() >= WIDE && own.contains(&shared));
        if is_alike && shared.len() <= MOST_CODES {
            own.fill(shared);
        }
        Ok(own.into_iter().map(|codes| Variable::Code { codes }).collect())
    }

    fn codes(&self, input: usize) -> Result<Vec<f32>> {
        let mut codes = Vec::new();
        for value in self.table.known(input) {
            let place = codes.partition_point(|&code| code < value);
            if codes.get(place) != Some(&value) {
                codes.insert(place, value);
            }
            if codes.len() > MOST_CODES {
                break;
            }
        }
        ensure!(
            (1..=MOST_CODES).contains(&codes.len()),
            "--visible categorical takes 1 to {MOST_CODES} different values, \
             which column {} does not have; make it gaussian",
            self.label(input)
        );
        Ok(codes)
    }

    fn ensure_all(&self, suits: fn(Range) -> bool, kind: &str, values: &str) -> Result<()> {
        match self.inputs.iter().zip(&self.ranges).find(|(_, range)| !suits(**range)) {
            None => Ok(()),
            Some((&input, Range { low, high, .. })) => bail!(
                "--visible {kind} takes {values}, but column {} has values from {low} to {high}; \
                 convert them, or choose another kind",
                self.label(input)
            ),
        }
    }

    fn label(&self, input: usize) -> String {
        self.table.layout.headings().label(self.table.layout.inputs()[input])
    }
}

fn judged_alone(range: Range) -> Variable {
    match range.span() > 0.0 {
        true if range.is_bits() => Variable::Bit,
        true if range.is_spins() => Variable::Spin,
        true if is_grade(range) => Variable::Grade,
        _ => Variable::Measurement,
    }
}

fn is_grade(range: Range) -> bool {
    range.is_whole && (1.0..=WIDEST_GRADE).contains(&range.span())
}
