//! Refuses values that cannot be meant for a model.

use anyhow::{Result, bail, ensure};
use spinglass_data::digits;

use super::{Blanks, Variable};
use crate::dataset::Dataset;
use crate::dataset::range::Range;

/// The range of all the inputs that `is_chosen`.
pub fn range_of(
    dataset: &Dataset,
    variables: &[&Variable],
    is_chosen: fn(&Variable) -> bool,
) -> Range {
    let chosen = variables.iter().zip(dataset.ranges()).filter(|(it, _)| is_chosen(it));
    Range::union(chosen.map(|(_, range)| *range))
}

pub fn ensure_admitted(dataset: &Dataset, variables: &[&Variable], blanks: Blanks) -> Result<()> {
    let is_refused = |input: usize, value: f64| match dataset.vocabularies.get(&input) {
        _ if variables[input].is_missing(value) => {
            blanks == Blanks::Refuse || matches!(variables[input], Variable::Count { .. })
        }
        _ if value.is_nan() || matches!(variables[input], Variable::Withheld { .. }) => false,
        // In an array, a word is its place.
        Some(known) => value.fract() != 0.0 || !(0.0..known.words().len() as f64).contains(&value),
        None => !variables[input].admits(value),
    };
    // The ends of a range mostly speak for all of it, which spares large data a slow pass.
    let is_in_doubt = |(input, range): (usize, &Range)| {
        let ends = [range.low, range.high].into_iter().filter(|end| end.is_finite());
        matches!(variables[input], Variable::Site { .. })
            || (dataset.vocabularies.contains_key(&input) && !range.is_whole)
            || ends.chain(range.has_missing.then_some(f64::NAN)).any(|it| is_refused(input, it))
    };
    if dataset.ranges().iter().enumerate().any(is_in_doubt)
        && let Some((row, input, value)) = dataset.find(is_refused)
    {
        let (place, variable) = (dataset.place(row, input), variables[input]);
        let shown = match variable {
            Variable::Site { .. } => format!("`{}`", value as u8 as char),
            _ if value.is_nan() => "the value".into(),
            _ => digits(value),
        };
        ensure!(
            !variable.is_missing(value),
            "{place}: {shown} is missing, and this needs complete rows; fill it in, or remove the row"
        );
        let expected = variable.expected();
        bail!(
            "{place}: found {shown} where the model expects {expected}; give values like the training data's"
        );
    }
    ensure_same_scale(dataset, variables)
}

/// Catches data in another convention, whose every value would pass alone.
fn ensure_same_scale(dataset: &Dataset, variables: &[&Variable]) -> Result<()> {
    let source = &dataset.parts[0].source;
    let spins = range_of(dataset, variables, |it| *it == Variable::Spin);
    ensure!(
        !(spins.is_bits() && spins.has_zero),
        "{source}: found 0 and 1 where the model expects spins (-1 and +1); write -1 for 0"
    );
    let levels = range_of(dataset, variables, |it| matches!(it, Variable::Grey { .. }));
    let is_unit_range = levels.high > 0.0 && levels.high <= 1.0;
    // On a short scale, such as that of genotypes, real rows may well stay this low.
    let least_white = if levels.is_whole { 128.0 } else { 10.0 };
    for variable in variables {
        if let Variable::Grey { black: 0.0, white } = variable {
            ensure!(
                !(is_unit_range && *white >= least_white),
                "{source}: found values from 0 to 1 where the model expects {}; \
                 multiply them by {white}",
                variable.expected()
            );
        }
    }
    Ok(())
}
