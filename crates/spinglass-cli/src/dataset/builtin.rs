//! Data sets that need no file.

use std::io::Read;

use anyhow::Result;

use super::download::{Mirror, Remote};
use super::shifter;
use crate::format::{array::Array, idx, unzip, values::Values};

/// `data/README.md` has its credit and licence.
const DIGITS: &[u8] = include_bytes!("../../data/digits.csv.gz");
const DIGIT_PIXELS: usize = 64;

const MNIST_ADDRESS: &str = "https://ossci-datasets.s3.amazonaws.com/mnist";
const MNIST_TRAINING: Remote = Remote {
    name: "train-images-idx3-ubyte",
    bytes: 47_040_016,
    sha256: "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
};
const MNIST_TEST: Remote = Remote {
    name: "t10k-images-idx3-ubyte",
    bytes: 7_840_016,
    sha256: "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
};

pub enum BuiltIn {
    Digits { test: bool },
    Mnist { test: bool },
    Shifter { test: bool },
}

impl BuiltIn {
    pub fn named(source: &str) -> Option<Self> {
        let source = source.to_lowercase();
        let (name, test) = match source.split_once(':') {
            None => (source.as_str(), false),
            Some((name, split @ ("train" | "test"))) => (name, split == "test"),
            Some(_) => return None,
        };
        match name {
            "digits" => Some(Self::Digits { test }),
            "mnist" => Some(Self::Mnist { test }),
            "shifter" => Some(Self::Shifter { test }),
            _ => None,
        }
    }

    pub fn read(self) -> Result<Array> {
        match self {
            Self::Digits { test } => digits(test),
            Self::Shifter { test } => shifter::generate(test),
            Self::Mnist { test } => {
                let remote = if test { MNIST_TEST } else { MNIST_TRAINING };
                idx::read(Mirror::from_environment(MNIST_ADDRESS)?.fetch(&remote)?)
            }
        }
    }
}

fn digits(test: bool) -> Result<Array> {
    let mut text = String::new();
    unzip(DIGITS)?.read_to_string(&mut text)?;
    let lines = text.lines().enumerate().filter(|(row, _)| (row % 6 == 5) == test);
    let cells = lines.flat_map(|(_, line)| line.split(',').take(DIGIT_PIXELS));
    let pixels: Vec<u8> = cells.map(str::parse).collect::<Result<_, _>>()?;
    let rows = pixels.len() / DIGIT_PIXELS;
    Ok(Array { rows, columns: DIGIT_PIXELS, values: Values::Bytes(pixels) })
}
