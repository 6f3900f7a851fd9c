//! Whether a first row of numbers names the columns, as years and wavelengths do.

use super::cell::Cell;
use super::dialect::Row;

/// So many numbers are hardly ever in order by chance, and so many rows show a column's range.
const MANY: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Verdict {
    Data,
    /// Either reading is likely.
    Unclear,
    Names,
    /// `0,1,2,…`, as pandas writes for columns with no names.
    Numbering,
}

/// `has_text_over_numbers` says that some other cell of the row cannot be data.
pub fn judge(first: &Row, below: &[Row], has_text_over_numbers: bool) -> Verdict {
    let columns = Vec::from_iter((0..first.cells.len()).filter(|&it| number(first, it).is_some()));
    let numbers_of = |row: &Row| Vec::from_iter(columns.iter().filter_map(|&it| number(row, it)));
    let (names, count) = (numbers_of(first), columns.len());
    if count < 2 || below.is_empty() || !is_ordered(&names) {
        return Verdict::Data;
    }
    let is_even = is_evenly_spaced(&names);
    let are_years = names.iter().all(|it| it.fract() == 0.0 && (1800.0..2200.0).contains(it));
    let counts_up = is_even && names[1] - names[0] == 1.0;
    let is_numbering = counts_up && (names[0] == 0.0 || (names[0] == 1.0 && count >= MANY));
    let has_index = first.cells[0].is_empty();
    let is_unnamed = first.filled() == count;
    let header = if is_numbering && is_unnamed { Verdict::Numbering } else { Verdict::Names };

    let has_pattern = if is_even && count > 2 { is_evenly_spaced } else { is_ordered };
    let alike = below.iter().map(numbers_of).filter(|it| it.len() == count && has_pattern(it));
    let is_rare = 4 * alike.count() < below.len();
    let unlike = columns.iter().zip(&names).filter(|&(&it, &name)| is_unlike(name, it, below));
    let (unlike, is_telling) = (unlike.count(), is_numbering || are_years);
    let stands_apart = match is_telling {
        true => 2 * unlike >= count,
        false => below.len() >= MANY && unlike >= count.div_ceil(2).max(3),
    };
    let is_striking = is_telling || (is_even && count > 2) || (count >= MANY && is_rare);
    let is_long_scale = is_even && count >= MANY && is_rare && !is_ranking(&names, &columns, below);
    if (is_striking && (stands_apart || has_text_over_numbers))
        || (is_numbering && has_index)
        || is_long_scale
    {
        header
    } else if stands_apart || (is_striking && is_rare && count > 2) {
        Verdict::Unclear
    } else {
        Verdict::Data
    }
}

fn number(row: &Row, column: usize) -> Option<f64> {
    let Cell::Number(number) = Cell::parse(row.cells.get(column)?) else { return None };
    Some(number.value)
}

fn is_ordered(numbers: &[f64]) -> bool {
    numbers.is_sorted_by(|a, b| a < b) || numbers.is_sorted_by(|a, b| a > b)
}

/// To within rounding.
fn is_evenly_spaced(numbers: &[f64]) -> bool {
    let step = numbers[1] - numbers[0];
    numbers.windows(2).all(|pair| (pair[1] - pair[0] - step).abs() < 0.02 * step.abs())
}

/// Whether it lies far from the numbers below it, or is whole where none of those are.
fn is_unlike(name: f64, column: usize, below: &[Row]) -> bool {
    let data = Vec::from_iter(below.iter().filter_map(|row| number(row, column)));
    let [low, high] = [f64::min, f64::max].map(|pick| data.iter().copied().fold(f64::NAN, pick));
    let are_fractions = !data.is_empty() && data.iter().all(|it| it.fract() != 0.0);
    name < low - (high - low)
        || name > high + (high - low)
        || (name.fract() == 0.0 && are_fractions)
}

/// Whether the rows below run over the same numbers, as ranks and answers on a scale do.
fn is_ranking(names: &[f64], columns: &[usize], below: &[Row]) -> bool {
    let data = below.iter().flat_map(|row| columns.iter().filter_map(|&it| number(row, it)));
    let (first, last) = (names[0], names[names.len() - 1]);
    [f64::min, f64::max].map(|pick| data.clone().fold(f64::NAN, pick))
        == [first.min(last), first.max(last)]
}
