//! Numbers such as −999, which often stand for a missing value.

use spinglass_data::digits;

use super::Dataset;
use super::layout::Form;
use crate::wording::listed;

impl Dataset {
    /// A note on the inputs with a run of nines at one end, far from all their other values.
    pub(super) fn note_on_placeholders(&self) -> Option<String> {
        let is_numbers = |input: &usize| !self.vocabularies.contains_key(input);
        let ends = (0..self.columns()).filter(is_numbers).flat_map(|input| {
            let range = &self.ranges()[input];
            [(input, range.low), (input, range.high)]
        });
        let suspects = Vec::from_iter(ends.filter(|&(_, end)| is_nines(end)));
        let has_other_meaning = self.layout.picture.is_some() || self.layout.form == Form::Sparse;
        if suspects.is_empty() || has_other_meaning {
            return None;
        }
        let mut others = vec![(f64::NAN, f64::NAN); suspects.len()];
        self.scan(|_, inputs| {
            for (&(input, end), (low, high)) in suspects.iter().zip(&mut others) {
                if inputs[input] != end {
                    (*low, *high) = (low.min(inputs[input]), high.max(inputs[input]));
                }
            }
        });
        let far = suspects.into_iter().zip(others).filter(|&((_, end), (low, high))| {
            // A −9 is remarkable only where nothing else is negative.
            high > low && (end != -9.0 || low >= 0.0) && (low - end).max(end - high) > high - low
        });
        let (inputs, mut ends): (Vec<_>, Vec<_>) = far.map(|(suspect, _)| suspect).unzip();
        ends.sort_by(f64::total_cmp);
        ends.dedup();
        let numbers = Vec::from_iter(ends.into_iter().map(digits)).join(",");
        let (part, noun) = (&self.parts[0], if inputs.len() == 1 { "column" } else { "columns" });
        (!inputs.is_empty()).then(|| {
            format!(
                "{}: {numbers} lies far from the other values of {noun} {}; \
                 if it means a missing value, pass ‹missing {numbers}›",
                part.source,
                listed(inputs.iter().map(|&input| part.label(input)))
            )
        })
    }
}

fn is_nines(number: f64) -> bool {
    (number >= 99.0 || number <= -9.0) && digits(number).chars().all(|it| "-9.".contains(it))
}
