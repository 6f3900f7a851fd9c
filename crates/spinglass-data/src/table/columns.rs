//! Named, typed columns.

use anyhow::{Result, bail};

use crate::read::text::{Sample, Tally};
use crate::wording::quoted;
use crate::{Headings, Kind, Missing, Origin, TypedColumn, Vocabulary, Words};

/// A table whose columns each have a type of their own.
pub struct Columns {
    /// Their names, if they have any.
    pub header: Option<Vec<String>>,
    /// Whether the header leaves the first column unnamed, as pandas and R do for row names.
    pub has_index: bool,
    /// From the left.
    pub all: Vec<TypedColumn>,
    /// Which words were read as missing values.
    pub missing: Missing,
    /// What the cells were read from.
    pub origin: Origin,
}

impl Columns {
    /// Gives a kind to each column whose source has not.
    pub(crate) fn with_kinds(mut self) -> Result<Self> {
        let is_untyped = |&at: &usize| self.all[at].kind == Kind::Empty && self.all[at].known > 0;
        let untyped = Vec::from_iter((0..self.all.len()).filter(is_untyped));
        let texts = untyped.iter().copied().filter(|&place| self.all[place].may_be_words());
        self.keep_words(&Vec::from_iter(texts))?;
        untyped.into_iter().for_each(|place| self.all[place].find_kind(&self.missing));
        Ok(self)
    }

    /// Without the header.
    pub fn rows(&self) -> usize {
        self.all[0].values.len()
    }

    /// For finding and naming columns.
    pub fn headings(&self) -> Headings<'_> {
        Headings { names: self.header.as_deref(), width: self.all.len() }
    }

    /// The line of each row, if it is a file whose lines are rows.
    pub fn lines(&self) -> Option<&[u32]> {
        match &self.origin {
            Origin::Text(original) if original.transposed.is_none() => Some(&original.lines),
            _ => None,
        }
    }

    /// Reads the text of those of these columns that lack it, all in one pass.
    pub fn keep_words(&mut self, places: &[usize]) -> Result<()> {
        let lacking = places.iter().copied().filter(|&place| self.all[place].words.is_none());
        let lacking = Vec::from_iter(lacking);
        for (&place, words) in lacking.iter().zip(self.origin.words(&lacking)?) {
            self.all[place].words = Some(words);
        }
        Ok(())
    }

    /// A column's cells as words, which are read on first use.
    pub fn words(&mut self, place: usize) -> Result<&Words> {
        self.keep_words(&[place])?;
        Ok(self.all[place].words.as_ref().expect("they have just been kept"))
    }

    /// A number that is the same for equal cells of a column, unless they are missing.
    pub fn identity(&self, place: usize, row: usize) -> Option<u64> {
        let column = &self.all[place];
        match &column.words {
            Some(words) if self.missing.has_word(words.written(row).trim()) => None,
            Some(words) => Some(words.place(row) as u64),
            None => Some(column.values.get(row)).filter(|it| !it.is_nan()).map(f64::to_bits),
        }
    }

    /// Makes each value of a column its word's place in the vocabulary, which gains any new words.
    pub fn number_words(&mut self, place: usize, vocabulary: &mut Vocabulary) -> Result<()> {
        self.ensure_legible(place, vocabulary)?;
        let missing = self.missing.clone();
        let words = self.words(place)?;
        let mut number = |word| {
            let word = if vocabulary.lacks(word, &missing) { "" } else { word };
            vocabulary.place(word).map_or(f64::NAN, |place| place as f64)
        };
        let numbers = Vec::from_iter(words.distinct().map(&mut number));
        self.all[place].values = words.places().map(|word| numbers[word]).collect();
        Ok(())
    }

    /// Refuses words that cannot be told from each other or from a missing value. Those that are
    /// `known` come from earlier rows.
    pub fn ensure_legible(&mut self, place: usize, known: &Vocabulary) -> Result<()> {
        self.ensure_utf8(&[place])?;
        let missing = self.missing.clone();
        let words = self.words(place)?;
        let Some(marker) = known.doubtful_marker(words, &missing) else { return Ok(()) };
        let row = words.iter().position(|word| word == marker).unwrap_or_default();
        let line = self.lines().map_or(row as u32 + 1, |lines| lines[row]);
        bail!(
            "{} may be a missing value, or a code like the others there; \
             pass ‹missing {marker}›, or ‹missing \"\"› if only empty cells are missing",
            self.describe(place, &Sample { line, text: marker.into() })
        )
    }

    /// Words that are not UTF-8 lose the letters that tell them apart.
    pub fn ensure_utf8(&self, places: &[usize]) -> Result<()> {
        let Some(cell) = self.find(places, |tally| &tally.first_not_utf8) else { return Ok(()) };
        bail!(
            "{cell} is not UTF-8; name the file's encoding, as in ‹encoding windows-1252›, \
             or save it as CSV UTF-8"
        )
    }

    /// The first cell among these columns that `pick` finds, and where it is.
    pub(crate) fn find(
        &self,
        places: &[usize],
        pick: fn(&Tally) -> &Option<Sample>,
    ) -> Option<String> {
        let sample = |&place: &usize| Some((place, pick(&self.all[place].tally).as_ref()?));
        let (place, first) = places.iter().filter_map(sample).min_by_key(|it| it.1.line)?;
        Some(self.describe(place, first))
    }

    /// "line 7, column `mass`: `12kg`".
    pub(crate) fn describe(&self, place: usize, Sample { line, text }: &Sample) -> String {
        let noun = if self.lines().is_some() { "line" } else { "row" };
        format!("{noun} {line}, column {}: {}", self.headings().label(place), quoted(text))
    }
}
