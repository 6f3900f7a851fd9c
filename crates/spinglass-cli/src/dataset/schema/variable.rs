//! The kinds of input.

use serde::{Deserialize, Serialize};
use spinglass::units::Kind;

use super::Alphabet;
use crate::format::listed;

/// What one input holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Variable {
    Bit,
    Spin,
    /// A level from 0 to `white`.
    Grey {
        white: f32,
    },
    /// Such a level, which becomes 1 if it is above half of `white`.
    Binarized {
        white: f32,
    },
    Measurement,
    /// A measurement with only a few whole values, which may really be a category.
    Grade,
    /// One of some numeric codes, in rising order.
    Code {
        codes: Vec<f32>,
    },
    Site {
        alphabet: Alphabet,
    },
}

impl Variable {
    pub fn kind(&self) -> Kind {
        match self {
            Self::Bit | Self::Grey { .. } | Self::Binarized { .. } => Kind::Bernoulli,
            Self::Spin => Kind::Spin,
            Self::Measurement | Self::Grade => Kind::Gaussian,
            Self::Code { codes } => Kind::Categorical(codes.len()),
            Self::Site { alphabet } => Kind::Categorical(alphabet.letters().len()),
        }
    }

    /// The number of model columns.
    pub fn width(&self) -> usize {
        match self.kind() {
            Kind::Categorical(states) => states,
            _ => 1,
        }
    }

    pub fn is_one_hot(&self) -> bool {
        matches!(self.kind(), Kind::Categorical(_))
    }

    pub fn state_names(&self) -> Option<Vec<String>> {
        match self {
            Self::Code { codes } => Some(codes.iter().map(f32::to_string).collect()),
            Self::Site { alphabet } => Some(alphabet.letters().chars().map(String::from).collect()),
            _ => None,
        }
    }

    /// The column that `value` switches on, among those of a one-hot variable.
    pub fn state(&self, value: f32) -> Option<usize> {
        match self {
            Self::Code { codes } => codes.iter().position(|&code| code == value),
            Self::Site { alphabet } => alphabet.state(value as u8),
            _ => None,
        }
    }

    pub fn is_blank(&self, value: f32) -> bool {
        match self {
            Self::Site { alphabet } => alphabet.is_blank(value as u8),
            _ => value.is_nan(),
        }
    }

    /// Whether a known value can be meant for this input. Means pass, as reconstructions are
    /// means, and so do levels somewhat brighter than any in training.
    pub fn admits(&self, value: f32) -> bool {
        match self {
            Self::Bit => (0.0..=1.0).contains(&value),
            Self::Spin => (-1.0..=1.0).contains(&value),
            Self::Grey { white } | Self::Binarized { white } => (0.0..2.0 * white).contains(&value),
            // Larger ones, such as the no-data marks of some programs, overflow when scaled.
            Self::Measurement | Self::Grade => value.abs() <= 1e30,
            Self::Code { .. } | Self::Site { .. } => self.state(value).is_some(),
        }
    }

    /// The values that it takes, in words.
    pub fn expected(&self) -> String {
        match self {
            Self::Bit => "bits (0 and 1)".into(),
            Self::Spin => "spins (-1 and +1)".into(),
            Self::Grey { white } | Self::Binarized { white } => {
                format!("grey levels (0 to {white})")
            }
            Self::Measurement | Self::Grade => "measurements (within ±1e30)".into(),
            Self::Code { codes } => format!("codes ({})", listed(codes.iter().map(f32::to_string))),
            Self::Site { alphabet } => format!("{} ({})", alphabet.name(), alphabet.letters()),
        }
    }
}
