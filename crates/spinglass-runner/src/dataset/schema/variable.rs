//! The kinds of input.

use serde::{Deserialize, Serialize};
use spinglass::units::Kind;
use spinglass_data::digits;

use super::number::{Number, Ordinal};
use super::{Alphabet, POOL};
use crate::wording::{listed, quoted};

/// What one input holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Variable {
    Bit,
    Spin,
    /// A level from `black` to `white`.
    Grey {
        #[serde(default, skip_serializing_if = "is_zero")]
        black: f64,
        white: f64,
    },
    /// Such a level, which becomes 1 if it is above half of `white`.
    Binarized {
        white: f64,
    },
    /// A real value that is only standardised: a pixel, or in format version 1 any number.
    #[serde(rename = "measurement", alias = "grade")]
    Real,
    Number(Box<Number>),
    Ordinal(Ordinal),
    /// A column that too few rows have a value in. The model has no unit for it.
    Withheld {
        is_words: bool,
    },
    /// One of some numeric codes, in rising order.
    Code {
        codes: Vec<f32>,
        /// The places of the rarest, unless there are only a few in all.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        rarest: Vec<usize>,
        /// Whether one more state stands for all other codes.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pooled: bool,
    },
    /// One of some words.
    Category {
        words: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        rarest: Vec<usize>,
        /// Whether the last stands for all other words.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pooled: bool,
    },
    /// A bit that is off where its cell is blank. It is ticked by one word, or else by 1.
    Tick {
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        words: Vec<String>,
    },
    /// A bit, with the words for 0 and for 1.
    YesNo {
        words: [String; 2],
    },
    /// How often a word occurs. All the inputs are then counts, and are scaled to add up to `length`.
    Count {
        length: usize,
    },
    Site {
        alphabet: Alphabet,
    },
}

fn is_zero(level: &f64) -> bool {
    *level == 0.0
}

impl Variable {
    /// Of its unit, if it has one.
    pub fn kind(&self) -> Option<Kind> {
        Some(match self {
            Self::Bit
            | Self::YesNo { .. }
            | Self::Tick { .. }
            | Self::Grey { .. }
            | Self::Binarized { .. } => Kind::Bernoulli,
            Self::Category { words, .. } => Kind::Categorical(words.len()),
            Self::Count { length } => Kind::Counts { words: 1, length: *length },
            Self::Spin => Kind::Spin,
            Self::Real | Self::Number(_) => Kind::Gaussian,
            Self::Ordinal(ordinal) => Kind::Categorical(ordinal.values.len()),
            Self::Withheld { .. } => return None,
            Self::Code { codes, pooled, .. } => {
                Kind::Categorical(codes.len() + usize::from(*pooled))
            }
            Self::Site { alphabet } => Kind::Categorical(alphabet.letters().len()),
        })
    }

    /// The number of model columns.
    pub fn width(&self) -> usize {
        self.kind().map_or(0, Kind::columns)
    }

    pub fn is_one_hot(&self) -> bool {
        self.kind().is_some_and(Kind::is_categorical)
    }

    /// The words that it is written in, if it is.
    pub fn words(&self) -> Option<&[String]> {
        match self {
            Self::Category { words, .. } => Some(words),
            Self::YesNo { words } => Some(words),
            Self::Tick { words } if !words.is_empty() => Some(words),
            Self::Withheld { is_words: true } => Some(&[]),
            _ => None,
        }
    }

    /// The state that stands for all its rare values, if one does.
    pub fn pool(&self) -> Option<usize> {
        matches!(self, Self::Code { pooled: true, .. } | Self::Category { pooled: true, .. })
            .then(|| self.width().checked_sub(1))?
    }

    /// The states that an unseen one must score worse than.
    pub fn rarest(&self) -> Vec<usize> {
        match self {
            Self::Tick { .. } => vec![0, 1],
            Self::Code { rarest, .. } | Self::Category { rarest, .. } if !rarest.is_empty() => {
                rarest.iter().copied().filter(|&place| place < self.width()).collect()
            }
            _ => (0..self.state_names().map_or(0, |names| names.len())).collect(),
        }
    }

    pub fn state_names(&self) -> Option<Vec<String>> {
        match self {
            Self::Code { codes, .. } => Some(
                codes.iter().map(f32::to_string).chain(self.pool().map(|_| POOL.into())).collect(),
            ),
            Self::Ordinal(ordinal) => Some(ordinal.values.iter().copied().map(digits).collect()),
            Self::Site { alphabet } => Some(alphabet.letters().chars().map(String::from).collect()),
            _ => self.words().map(<[_]>::to_vec),
        }
    }

    /// The column that `value` switches on, among those of a one-hot variable.
    pub fn state(&self, value: f64) -> Option<usize> {
        match self {
            Self::Code { codes, .. } => {
                codes.iter().position(|&code| code == value as f32).or(self.pool())
            }
            Self::Tick { .. } => [0.0, 1.0].iter().position(|&state| state == value),
            Self::Ordinal(ordinal) => Some(ordinal.state(value)),
            Self::Site { alphabet } => alphabet.state(value as u8),
            _ => None,
        }
    }

    pub fn is_missing(&self, value: f64) -> bool {
        match self {
            Self::Site { alphabet } => alphabet.is_missing(value as u8),
            Self::Tick { .. } => false,
            _ => value.is_nan(),
        }
    }

    /// Whether a known value can be meant for this input. Means pass, as reconstructions are
    /// means, and so do levels somewhat brighter than any in training.
    pub fn admits(&self, value: f64) -> bool {
        match self {
            Self::Bit => (0.0..=1.0).contains(&value),
            Self::Spin => (-1.0..=1.0).contains(&value),
            // Any other black is known only to the precision of the training rows.
            Self::Grey { black, white } if *black != 0.0 => {
                (value - (black + white) / 2.0).abs() <= white - black
            }
            Self::Grey { white, .. } | Self::Binarized { white } => {
                (0.0..2.0 * white).contains(&value)
            }
            // Larger ones, such as the no-data marks of some programs, overflow when scaled.
            Self::Real | Self::Number(_) | Self::Ordinal(_) => value.abs() <= 1e30,
            Self::Count { .. } => (0.0..1e30).contains(&value),
            Self::Site { .. } => self.state(value).is_some(),
            Self::Code { .. } | Self::Category { .. } | Self::YesNo { .. } => true,
            Self::Tick { .. } | Self::Withheld { .. } => true,
        }
    }

    /// The values that it takes, in words.
    pub fn expected(&self) -> String {
        match self {
            Self::Bit => "bits (0 and 1)".into(),
            Self::Spin => "spins (-1 and +1)".into(),
            Self::Grey { black, white } => {
                format!("grey levels ({} to {})", digits(*black), digits(*white))
            }
            Self::Binarized { white } => format!("grey levels (0 to {white})"),
            Self::Real | Self::Number(_) | Self::Ordinal(_) => "numbers within ±1e30".into(),
            Self::Withheld { .. } => "anything".into(),
            Self::Code { codes, .. } => {
                format!("codes ({})", listed(codes.iter().map(f32::to_string)))
            }
            Self::Category { words, .. } => {
                format!("words ({})", listed(words.iter().map(|it| quoted(it))))
            }
            Self::YesNo { .. } => "yes or no".into(),
            Self::Tick { words } => {
                format!("ticks ({} or blank)", words.first().map_or("1".into(), |it| quoted(it)))
            }
            Self::Count { .. } => "counts".into(),
            Self::Site { alphabet } => format!("{} ({})", alphabet.name(), alphabet.letters()),
        }
    }
}
