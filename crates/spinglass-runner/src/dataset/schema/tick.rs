//! Tick boxes: columns with one value, in which a blank means no.

use spinglass_data::truth;

use super::Variable;
use crate::dataset::Dataset;

/// Makes a tick box of each of these columns of numbers that has only 1 and blanks. But where a
/// column of 0 and 1 has about as many blanks, the table writes its zeros, and a blank is unknown.
pub fn find_among(inputs: &[usize], dataset: &Dataset, variables: &mut [Variable]) {
    let with_blanks = inputs.iter().copied().filter(|&input| {
        let range = dataset.ranges()[input];
        range.has_missing && range.is_bits() && range.high == 1.0 && variables[input].width() > 0
    });
    let (bits, boxes): (Vec<_>, Vec<_>) =
        with_blanks.partition(|&it| dataset.ranges()[it].has_zero);
    if boxes.is_empty() {
        return;
    }
    let mut blanks = vec![0; dataset.columns()];
    dataset.scan(|_, row| {
        blanks.iter_mut().zip(row).for_each(|(count, value)| *count += usize::from(value.is_nan()));
    });
    let unknown = bits.iter().map(|&input| blanks[input]).max().unwrap_or(0);
    for input in boxes.into_iter().filter(|&input| blanks[input] > 2 * unknown) {
        variables[input] = Variable::Tick { words: Vec::new() };
    }
}

/// What a word of a new row says of a box that was ticked with `mark`.
pub fn state(mark: &str, word: &str) -> Option<usize> {
    match truth(word) {
        _ if word.to_lowercase() == mark.to_lowercase() => Some(1),
        answer => Some(usize::from(answer? == truth(mark).unwrap_or(true))),
    }
}
