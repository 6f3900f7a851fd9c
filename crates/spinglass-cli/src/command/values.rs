//! Flags' values as the runner's types. The runner checks their ranges.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;

/// Words, each with its help.
pub type Choices = &'static [(&'static str, &'static str)];

/// One of the runner's enums, by the name that it has in a model file.
pub fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    values: impl IntoIterator<Item = PossibleValue>,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(values).try_map(|word| serde_json::from_value(word.into()))
}

pub fn described(choices: Choices) -> impl Iterator<Item = PossibleValue> {
    choices.iter().map(|&(word, help)| PossibleValue::new(word).help(help))
}

pub fn size(text: &str) -> Result<[usize; 2], &'static str> {
    let (width, height) = text.split_once(['x', 'X', '×']).unwrap_or((text, text));
    let side = |text: &str| text.trim().parse().ok();
    side(width).zip(side(height)).map(<[_; 2]>::from).ok_or("expected two sides, as in 32x24")
}
