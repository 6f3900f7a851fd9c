//! A column's cells as text, with each different one held once.

use arrow_array::builder::LargeStringDictionaryBuilder;
use arrow_array::cast::AsArray;
use arrow_array::types::UInt32Type;
use arrow_array::{LargeStringArray, UInt32Array};

use crate::Column;

/// A cell with no value is the empty word.
pub struct Words {
    places: UInt32Array,
    distinct: LargeStringArray,
}

pub(crate) struct WordsBuilder(Box<LargeStringDictionaryBuilder<UInt32Type>>);

impl WordsBuilder {
    pub fn new() -> Self {
        Self(Box::new(LargeStringDictionaryBuilder::with_capacity(0, 0, 0)))
    }

    /// Gives the cell's place among the distinct ones.
    pub fn push(&mut self, cell: &str) -> usize {
        self.0.append(cell).expect("a table has at most 2^32 rows") as usize
    }

    pub fn finish(mut self) -> Words {
        let (places, distinct) = self.0.finish().into_parts();
        Words { places, distinct: distinct.as_string().clone() }
    }
}

impl Words {
    /// Exactly as the user gave it.
    pub fn written(&self, row: usize) -> &str {
        self.distinct.value(self.place(row))
    }

    /// Each row's, without spaces around it.
    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.places.len()).map(|row| self.written(row).trim())
    }

    /// The same without repeats, in the order in which they first occur.
    pub fn distinct(&self) -> impl Iterator<Item = &str> + Clone {
        self.distinct.iter().flatten().map(str::trim)
    }

    /// One row's place among those.
    pub fn place(&self, row: usize) -> usize {
        self.places.value(row) as usize
    }

    /// Each row's.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.places.values().iter().map(|&place| place as usize)
    }

    /// The distinct words, each with the number of rows that have it.
    pub fn counted(&self) -> impl Iterator<Item = (&str, usize)> {
        let mut counts = vec![0; self.distinct.offsets().len() - 1];
        self.places().for_each(|place| counts[place] += 1);
        self.distinct().zip(counts)
    }

    /// Text, unless its cells are numbers, of which some have fractions and none is a code.
    pub fn to_column(&self) -> Column {
        let number = |word: &str| match word {
            "" => Some(f64::NAN),
            _ => word.parse().ok().filter(|_| !is_code(word)),
        };
        match self.distinct().map(number).collect::<Option<Vec<f64>>>() {
            Some(numbers) if self.distinct().any(|word| word.contains('.')) => {
                Column::Numbers(self.places().map(|place| numbers[place]).collect())
            }
            _ => Column::Words(self.iter().map(|it| (!it.is_empty()).then(|| it.into())).collect()),
        }
    }
}

/// Whether it is a whole number with a plus sign, leading zeros or more digits than f64 keeps.
pub fn is_code(cell: &str) -> bool {
    let digits = cell.strip_prefix(['+', '-']).unwrap_or(cell);
    digits.bytes().all(|byte| byte.is_ascii_digit())
        && cell.parse::<f64>().is_ok_and(|number| format!("{number:.0}") != cell)
}
