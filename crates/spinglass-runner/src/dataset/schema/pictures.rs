//! Whether flat rows are pictures. Other columns of numbers each keep their own values, which is
//! right for pixels too, only slower. So this errs toward no.

use std::collections::HashSet;

use crate::dataset::Dataset;
use crate::dataset::layout::Form;
use crate::dataset::range::Range;

const FEWEST_GREY_LEVELS: usize = 8 * 8;
const FEWEST_REAL_PIXELS: usize = 16 * 16;
const SHORTEST_SIDE: usize = 4;
const MOST_CELLS: usize = 200_000;
/// Neighbouring pixels differ by less than this share of what others do, in the mean square.
const ALIKE: f64 = 0.8;

/// A shape is evidence enough. Without one, the values of these inputs must show it.
pub fn are_pictures(dataset: &Dataset, inputs: &[usize], ranges: &[Range]) -> bool {
    if inputs.len() == dataset.columns() && dataset.layout.picture.is_some() {
        return true;
    }
    let (all, len) = (Range::union(ranges.iter().copied()), inputs.len());
    let could_be = match all.may_be_grey() {
        true => len >= FEWEST_GREY_LEVELS && share_a_scale(ranges, all.high.max(1.0)),
        false => len >= FEWEST_REAL_PIXELS,
    };
    if !could_be || dataset.layout.form == Form::Sparse {
        return false;
    }
    let (count, mut cells) = (dataset.rows().min(MOST_CELLS.div_ceil(len).max(20)), Vec::new());
    dataset.read((0..count).map(|place| place * dataset.rows() / count), |_, values| {
        cells.extend(inputs.iter().map(|&input| values[input]));
    });
    fill_a_byte(&cells, all) || have_lines(&cells, len)
}

/// Whether most pixels reach the very same darkest or brightest level, as grey levels do that have been
/// shifted and scaled. Gaussian units would model those badly.
pub fn saturate(ranges: &[Range]) -> bool {
    let all = Range::union(ranges.iter().copied());
    let reach_an_end = ranges.iter().filter(|it| it.low == all.low || it.high == all.high);
    all.span() > 0.0 && 2 * reach_an_end.count() > ranges.len()
}

/// Whether most columns use much of the scale from 0 to `top`, as all but a picture's edges do.
fn share_a_scale(ranges: &[Range], top: f64) -> bool {
    let varying = Vec::from_iter(ranges.iter().filter(|range| range.span() > 0.0));
    let broad = varying.iter().filter(|range| range.span() > top / 2.0).count();
    let has_own_scale = |range: &&Range| !range.has_zero && range.span() < top / 16.0;
    3 * broad >= 2 * varying.len() && !varying.iter().any(has_own_scale)
}

/// Whether they run from 0 to just 255, or are such levels divided by 255, as no counts or answers do.
fn fill_a_byte(cells: &[f64], all: Range) -> bool {
    let levels = cells.iter().map(|cell| cell * 255.0 / all.high).filter(|level| !level.is_nan());
    all.low == 0.0
        && [1.0, 255.0].contains(&all.high)
        && levels.clone().all(|level| (level - level.round()).abs() < 1e-3)
        && HashSet::<u8>::from_iter(levels.map(|level| level.round() as u8)).len() > 128
}

/// Whether, for some width of line, values are like the one beside them and the one below, and less
/// like those half a line away. Blocks of like questions, linked genes and spectra fail that.
fn have_lines(cells: &[f64], len: usize) -> bool {
    let difference = |lag: usize| {
        let pairs = cells.chunks(len).flat_map(|row| row.iter().zip(&row[lag..]));
        let squares = pairs.map(|(a, b)| (a - b).powi(2)).filter(|square| !square.is_nan());
        let (count, sum) = squares.fold((0.0, 0.0), |(count, sum), it| (count + 1.0, sum + it));
        sum / count
    };
    let mut widths =
        (SHORTEST_SIDE..=len / SHORTEST_SIDE).filter(|width| len.is_multiple_of(*width));
    let beside = difference(1);
    widths.any(|width| beside.max(difference(width)) < ALIKE * difference(width / 2))
}
