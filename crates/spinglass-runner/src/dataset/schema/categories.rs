//! The states of inputs that are one of several things.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail, ensure};
use spinglass_data::{FEW_WORDS, Vocabulary, truth};

use super::{POOL, Variable};
use crate::dataset::Dataset;

/// Only the commonest values have states of their own.
const MOST_CATEGORIES: usize = 1000;
/// An unseen category is scored as worse than each of this many of the rarest.
const RAREST: usize = 8;

/// A tick box, a yes or a no, or a category, for each input of words.
pub fn of_words(dataset: &Dataset) -> Result<BTreeMap<usize, Variable>> {
    let inputs: Vec<usize> = dataset.vocabularies.keys().copied().collect();
    let fewest = dataset.fewest_sharing();
    let variable = |input: usize, all: &Vocabulary, tally: Tally| {
        let word = |own: f32| &all.words()[own as usize];
        // Among many words, one that a single person has may be a name.
        let fewest = if tally.0.len() > FEW_WORDS { fewest.max(2) } else { fewest };
        let (mut shared, pooled) = tally.shared(fewest);
        shared.retain(|&own| !(pooled && word(own).eq_ignore_ascii_case(POOL)));
        let mut words =
            Vocabulary::of(&Vec::from_iter(shared.iter().map(|&own| word(own).clone()))).sorted();
        if words.is_empty() {
            return Variable::Withheld { is_words: true };
        } else if tally.0.len() == 1 && dataset.ranges()[input].has_missing {
            // A mark of more than a letter that is no yes or no may be a name.
            let is_plain = words[0].chars().count() == 1 || truth(&words[0]).is_some();
            let is_shared = tally.of(shared[0]) > 2;
            return if is_plain || is_shared {
                Variable::Tick { words }
            } else {
                Variable::Withheld { is_words: true }
            };
        }
        yes_or_no(all.words()).unwrap_or_else(|| {
            let places = all.among(&words);
            let counts =
                shared.iter().filter_map(|&own| Some((tally.of(own), places[own as usize]?)));
            words.extend(pooled.then(|| POOL.into()));
            Variable::Category { rarest: rarest(counts.collect()), words, pooled }
        })
    };
    let each = dataset.vocabularies.iter().zip(tally(dataset, &inputs)?);
    Ok(each.map(|((&input, all), tally)| (input, variable(input, all, tally))).collect())
}

/// Numbers as codes. Like sites of an alignment, the columns of an array or a wide table share them.
pub fn of_codes(dataset: &Dataset, inputs: &[usize], is_array: bool) -> Result<Vec<Variable>> {
    const WIDE: usize = 16;
    let is_rounded = |input, code: f64| {
        inputs.binary_search(&input).is_ok()
            && code.fract() == 0.0
            && f64::from(code as f32) != code
    };
    if let Some((row, input, _)) = if inputs.is_empty() { None } else { dataset.find(is_rounded) } {
        bail!(
            "{}: a category's code may have only seven digits; put a letter before each code",
            dataset.place(row, input)
        );
    }
    let (tallies, fewest) = (tally(dataset, inputs)?, dataset.fewest_sharing());
    let mut own = Vec::from_iter(tallies.iter().map(|tally| tally.shared(fewest)));
    let mut shared = Vec::from_iter(own.iter().flat_map(|(codes, _)| codes).copied());
    shared.sort_by(f32::total_cmp);
    shared.dedup();
    let is_alike = is_array || (own.len() >= WIDE && own.iter().any(|(codes, _)| *codes == shared));
    if is_alike && shared.len() <= MOST_CATEGORIES {
        own.fill((shared, false));
    }
    let variables = own.into_iter().zip(&tallies).map(|((codes, pooled), tally)| {
        if codes.is_empty() {
            return Variable::Withheld { is_words: false };
        }
        let counts = codes.iter().map(|&code| tally.of(code)).zip(0..).collect();
        Variable::Code { rarest: rarest(counts), codes, pooled }
    });
    Ok(variables.collect())
}

/// How many people have each value, by its bits.
#[derive(Clone, Default)]
struct Tally(HashMap<u32, usize>);

impl Tally {
    fn of(&self, value: f32) -> usize {
        self.0.get(&value.to_bits()).copied().unwrap_or(0)
    }

    /// The values that get states, in rising order, and whether the rest are enough for one more.
    fn shared(&self, fewest: usize) -> (Vec<f32>, bool) {
        let mut all = Vec::from_iter(self.0.iter().map(|(&bits, &people)| (people, bits)));
        all.sort_unstable_by_key(|&(people, bits)| (Reverse(people), bits));
        let count = all.partition_point(|&(people, _)| people >= fewest).min(MOST_CATEGORIES);
        let mut values = Vec::from_iter(all[..count].iter().map(|it| f32::from_bits(it.1)));
        values.sort_by(f32::total_cmp);
        (values, all[count..].iter().map(|(people, _)| people).sum::<usize>() >= fewest)
    }
}

fn tally(dataset: &Dataset, inputs: &[usize]) -> Result<Vec<Tally>> {
    let mut tallies = vec![Tally::default(); inputs.len()];
    let mut counted = dataset.people().map(|_| HashSet::new());
    dataset.read(0..if inputs.is_empty() { 0 } else { dataset.rows() }, |number, row| {
        let counts = dataset.weights().is_none_or(|weights| weights[number] > 0.0);
        for (tally, &input) in tallies.iter_mut().zip(inputs) {
            let bits = (row[input] as f32 + 0.0).to_bits();
            let is_new = |all: &mut HashSet<_>| all.insert((input, bits, dataset.person(number)));
            if counts && !row[input].is_nan() && counted.as_mut().is_none_or(is_new) {
                *tally.0.entry(bits).or_default() += 1;
            }
        }
    });
    for (tally, &input) in tallies.iter().zip(inputs) {
        ensure!(
            !tally.0.is_empty(),
            "a category needs a value, and column {} has none; leave it out with ‹ignore›",
            dataset.parts[0].label(input),
        );
    }
    Ok(tallies)
}

/// From each state's count and place. None are listed where there are few enough to try all.
fn rarest(mut counts: Vec<(usize, usize)>) -> Vec<usize> {
    counts.sort_unstable();
    let listed = if counts.len() > RAREST { RAREST } else { 0 };
    counts[..listed].iter().map(|&(_, place)| place).collect()
}

fn yes_or_no(words: &[String]) -> Option<Variable> {
    const PAIRS: [[&str; 2]; 4] = [["no", "yes"], ["false", "true"], ["n", "y"], ["f", "t"]];
    let has = |pair: &[&str], word: &String| pair.contains(&word.to_lowercase().as_str());
    // `T` beside `N` is more likely a pair of bases.
    let pair = PAIRS.iter().find(|pair| words.iter().any(|word| has(*pair, word)))?;
    let suits = |word: &String| {
        truth(word).is_some() && (word.len() > 1 || pair[0].len() > 1 || has(pair, word))
    };
    let spelled = |answer: bool| {
        let own = words.iter().find(|word| truth(word) == Some(answer));
        own.cloned().unwrap_or_else(|| pair[usize::from(answer)].into())
    };
    words.iter().all(suits).then(|| Variable::YesNo { words: [false, true].map(spelled) })
}
