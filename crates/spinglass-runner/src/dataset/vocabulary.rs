//! The words of a column of categories or labels, however each is spelled.

use std::collections::HashMap;

use super::headings::folded;
use crate::format::delimited::Cell;

/// Distinct words, each in the spelling and at the place in which it was first met.
#[derive(Clone, Debug, Default)]
pub(crate) struct Vocabulary {
    words: Vec<String>,
    places: HashMap<String, usize>,
}

impl Vocabulary {
    pub fn of(words: &[String]) -> Self {
        Self {
            words: words.to_vec(),
            places: words.iter().map(|word| key(word)).zip(0..).collect(),
        }
    }

    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The place of a cell's word, which is added if it is new. A missing value has none.
    pub fn place(&mut self, cell: &str) -> Option<usize> {
        (Cell::parse(cell) != Cell::Missing).then(|| {
            *self.places.entry(key(cell)).or_insert_with(|| {
                self.words.push(cell.to_owned());
                self.words.len() - 1
            })
        })
    }

    /// Numbers by size, and then the rest by the alphabet.
    pub fn sorted(&self) -> Vec<String> {
        let rank = |word: &str| Cell::parse(word).number().unwrap_or(f64::INFINITY);
        let mut words = self.words.clone();
        words.sort_by_cached_key(|word| (folded(word), word.clone()));
        words.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        words
    }

    /// For each of these words, its place among the `known` ones, in another letter case if need be.
    pub fn among(&self, known: &[String]) -> Vec<Option<usize>> {
        let exact = Self::of(known).places;
        let loose: HashMap<_, _> = known.iter().map(|word| folded(word)).zip(0..).collect();
        let find =
            |word: &String| exact.get(&key(word)).or_else(|| loose.get(&folded(word))).copied();
        self.words.iter().map(find).collect()
    }
}

/// What a word says, if it is a yes or a no.
pub(super) fn truth(word: &str) -> Option<bool> {
    match key(word).to_lowercase().as_str() {
        "yes" | "y" | "true" | "t" | "1" => Some(true),
        "no" | "n" | "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

/// What spellings of one word share. Case matters in a short one, as in the genotypes `Aa` and `aa`.
fn key(word: &str) -> String {
    match Cell::parse(word) {
        // pandas writes 1 as `1.0`. But `1.10` is not `1.1`, and long serial numbers would collide.
        Cell::Number(number, _) if number.fract() == 0.0 && number.abs() < 1e15 => {
            (number + 0.0).to_string()
        }
        _ if word.chars().count() > 2 || word.eq_ignore_ascii_case("no") => folded(word),
        _ => word.to_owned(),
    }
}
