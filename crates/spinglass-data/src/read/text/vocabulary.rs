//! The words of a column of categories or labels, however each is spelled.

use std::collections::HashMap;

use super::cell::is_padded;
use super::dates::seconds_in;
use crate::{Cell, Missing, Words, folded};

/// Distinct words, each in the spelling and at the place in which it was first met.
#[derive(Clone, Debug, Default)]
pub struct Vocabulary {
    words: Vec<String>,
    places: HashMap<String, usize>,
}

impl Vocabulary {
    /// With these words, in this order.
    pub fn of(words: &[String]) -> Self {
        Self {
            words: words.to_vec(),
            places: words.iter().map(|word| key(word)).zip(0..).collect(),
        }
    }

    /// In the order of their numbers.
    pub fn words(&self) -> &[String] {
        &self.words
    }

    /// The place of a cell's word, which is added if it is new. An empty cell has none.
    pub fn place(&mut self, cell: &str) -> Option<usize> {
        (!cell.is_empty()).then(|| {
            *self.places.entry(key(cell)).or_insert_with(|| {
                self.words.push(cell.replace('\n', " "));
                self.words.len() - 1
            })
        })
    }

    /// Whether a cell is a missing value. A word that is here already never is by a guess.
    pub fn lacks(&self, cell: &str, missing: &Missing) -> bool {
        missing.has_word(cell) && (*missing != Missing::Usual || !self.has(cell))
    }

    /// Whether it has this word, in this spelling.
    pub fn has(&self, cell: &str) -> bool {
        self.places.get(&key(cell)).is_some_and(|&place| self.words[place] == cell)
    }

    /// Numbers by size, and then the rest by the alphabet.
    pub fn sorted(&self) -> Vec<String> {
        let rank = |word: &str| Cell::parse(word).number().unwrap_or(f64::INFINITY);
        let mut words = self.words.clone();
        words.sort_by_cached_key(|word| (folded(word), word.clone()));
        words.sort_by(|a, b| rank(a).total_cmp(&rank(b)));
        words
    }

    /// For each of these words, its place among the `known` ones, if need be in another letter case
    /// or with other leading zeros.
    pub fn among(&self, known: &[String]) -> Vec<Option<usize>> {
        let exact = Self::of(known).places;
        let loose: HashMap<_, _> = known.iter().map(|word| loose_key(word)).zip(0..).collect();
        let find =
            |word: &String| exact.get(&key(word)).or_else(|| loose.get(&loose_key(word))).copied();
        self.words.iter().map(find).collect()
    }

    /// An `NA` that may as well be a code like a column's other words, such as `EU` or `APAC`.
    /// This vocabulary has those of its earlier rows.
    pub(crate) fn doubtful_marker(&self, words: &Words, missing: &Missing) -> Option<&'static str> {
        let spelled = |word| ["NA", "na"].into_iter().find(|&marker| marker == word);
        let marker = words.distinct().find_map(spelled).filter(|_| *missing == Missing::Usual)?;
        let is_letter =
            if marker == "NA" { u8::is_ascii_uppercase } else { u8::is_ascii_lowercase };
        let is_alike = |word: &str| word.bytes().all(|letter| is_letter(&letter));
        let others = words.distinct().filter(|word| !missing.has_word(word));
        let mut others = others.chain(self.words.iter().map(String::as_str));
        let has_pair =
            others.clone().any(|it| it.len() == 2 && is_alike(it) && truth(it).is_none());
        let are_abbreviations =
            marker == "NA" && others.clone().all(|it| is_alike(it) && (2..=5).contains(&it.len()));
        let is_doubtful = has_pair || (are_abbreviations && others.any(|it| truth(it).is_none()));
        (is_doubtful && !self.has(marker)).then_some(marker)
    }
}

/// What a word says, if it is a yes or a no.
pub fn truth(word: &str) -> Option<bool> {
    match key(word).to_lowercase().as_str() {
        "yes" | "y" | "true" | "t" | "1" => Some(true),
        "no" | "n" | "false" | "f" | "0" => Some(false),
        _ => None,
    }
}

/// What spellings of one word share. Case matters in a short one, as in the genotypes `Aa` and `aa`.
pub(super) fn key(word: &str) -> String {
    match Cell::parse(word) {
        // pandas writes 1 as `1.0`. But `1.10` is not `1.1`, and long serial numbers would collide.
        Cell::Number(it)
            if it.is_bare()
                && !is_padded(word)
                && it.value.fract() == 0.0
                && it.value.abs() < 1e15 =>
        {
            (it.value + 0.0).to_string()
        }
        _ if word.chars().count() > 2 || word.eq_ignore_ascii_case("no") => folded(word),
        _ => word.to_owned(),
    }
}

/// Spreadsheets and pandas drop the zeros of `02139`, and each program spells times in its own way.
fn loose_key(word: &str) -> String {
    let padded = word.parse::<u32>().ok().filter(|_| is_padded(word)).map(f64::from);
    let number = padded.or_else(|| seconds_in(word));
    folded(&number.map_or_else(|| key(word.trim_end_matches(" 00:00:00")), |it| it.to_string()))
}
