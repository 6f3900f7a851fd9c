//! The states of inputs that are one of several things.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use spinglass_data::{Vocabulary, truth};

use super::Variable;
use super::rare::fewest_sharing;
use crate::dataset::Dataset;

const MOST_CATEGORIES: usize = 1000;
/// An unseen category is scored as worse than each of this many of the rarest.
const RAREST: usize = 8;

/// A yes or a no if every word is one, and otherwise a category, for each input of words.
pub fn of_words(dataset: &Dataset) -> Result<BTreeMap<usize, Variable>> {
    let inputs: Vec<usize> = dataset.vocabularies.keys().copied().collect();
    let fewest = fewest_sharing(dataset.rows());
    let variable = |all: &Vocabulary, tally: Tally| {
        let rows_of = |own: usize| count(&tally, own as f32);
        let shared = (0..all.words().len()).filter(|&own| rows_of(own) >= fewest);
        let words =
            Vocabulary::of(&Vec::from_iter(shared.map(|own| all.words()[own].clone()))).sorted();
        if words.is_empty() {
            return Variable::Withheld { is_words: true };
        }
        yes_or_no(all.words()).unwrap_or_else(|| {
            let places = all
                .among(&words)
                .into_iter()
                .enumerate()
                .filter(|&(own, _)| rows_of(own) >= fewest);
            let counts = places.filter_map(|(own, place)| Some((rows_of(own), place?)));
            Variable::Category { rarest: rarest(counts.collect()), words }
        })
    };
    let each = dataset.vocabularies.iter().zip(tally(dataset, &inputs)?);
    Ok(each.map(|((&input, all), tally)| (input, variable(all, tally))).collect())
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
    let tallies = tally(dataset, inputs)?;
    let sorted = |mut codes: Vec<f32>| {
        codes.sort_by(f32::total_cmp);
        codes.dedup();
        codes
    };
    let fewest = fewest_sharing(dataset.rows());
    let own = tallies.iter().map(|tally| {
        let shared = tally.iter().filter(|&(_, &rows)| rows >= fewest);
        sorted(shared.map(|(&bits, _)| f32::from_bits(bits)).collect())
    });
    let mut own: Vec<Vec<f32>> = own.collect();
    let shared = sorted(own.concat());
    let is_alike = is_array || (own.len() >= WIDE && own.contains(&shared));
    if is_alike && shared.len() <= MOST_CATEGORIES {
        own.fill(shared);
    }
    let variables = own.into_iter().zip(&tallies).map(|(codes, tally)| {
        if codes.is_empty() {
            return Variable::Withheld { is_words: false };
        }
        let counts = codes.iter().map(|&code| count(tally, code)).zip(0..).collect();
        Variable::Code { rarest: rarest(counts), codes }
    });
    Ok(variables.collect())
}

/// How often each value occurs, by its bits.
type Tally = HashMap<u32, usize>;

fn count(tally: &Tally, value: f32) -> usize {
    tally.get(&value.to_bits()).copied().unwrap_or(0)
}

fn tally(dataset: &Dataset, inputs: &[usize]) -> Result<Vec<Tally>> {
    let mut tallies = vec![Tally::new(); inputs.len()];
    dataset.read(0..if inputs.is_empty() { 0 } else { dataset.rows() }, |number, row| {
        let counts = dataset.weights().is_none_or(|weights| weights[number] > 0.0);
        for (tally, &input) in tallies.iter_mut().zip(inputs) {
            if counts && !row[input].is_nan() && tally.len() <= MOST_CATEGORIES {
                *tally.entry((row[input] as f32 + 0.0).to_bits()).or_default() += 1;
            }
        }
    });
    for (tally, &input) in tallies.iter().zip(inputs) {
        ensure!(
            (1..=MOST_CATEGORIES).contains(&tally.len()),
            "a category takes 1 to {MOST_CATEGORIES} different values, and column {} has {}; \
             leave it out with ‹ignore›, or merge its rare values",
            dataset.parts[0].label(input),
            if tally.is_empty() { "none" } else { "more" },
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
