//! Data sets that need no file.

mod curves;
#[cfg(feature = "download")]
mod download;
#[cfg(feature = "download")]
mod mnist;
mod shifter;

use std::io::Read;

use anyhow::{Context, Result};
use spinglass_data::read::npy;
use spinglass_data::{Array, Picture, Values, unzip};

use crate::Monitor;

/// The names of the data sets that need no file.
pub const BUILT_IN: [&str; 4] = ["curves", "digits", "mnist", "shifter"];

/// `data/README.md` has its credit and licence.
const DIGITS: &[u8] = include_bytes!("../../../data/digits.csv.gz");
const DIGIT_SIDE: usize = 8;

#[derive(Clone, Copy)]
pub enum BuiltIn {
    Curves { test: bool },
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
            "curves" => Some(Self::Curves { test }),
            "digits" => Some(Self::Digits { test }),
            "mnist" => Some(Self::Mnist { test }),
            "shifter" => Some(Self::Shifter { test }),
            _ => None,
        }
    }

    pub fn read(self, notes: &mut Vec<String>, monitor: &dyn Monitor) -> Result<Array> {
        match self {
            Self::Curves { test } => curves::generate(test),
            Self::Digits { test } => digits(test),
            Self::Mnist { test } => mnist::read(test, notes, monitor),
            Self::Shifter { test } => shifter::generate(test),
        }
    }
}

/// A built-in data set, such as `digits:test`, as `.npy` files of bytes: its rows, and any labels.
pub fn built_in_as_npy(name: &str, monitor: &dyn Monitor) -> Result<(Vec<u8>, Option<Vec<u8>>)> {
    let (built_in, mut notes) = (BuiltIn::named(name), Vec::new());
    let array =
        built_in.with_context(|| format!("{name} is not built in"))?.read(&mut notes, monitor)?;
    notes.iter().for_each(|note| monitor.note(format!("{name}: {note}")));
    let (mut pixels, mut row) = (Vec::new(), vec![0.0; array.columns]);
    for number in 0..array.rows {
        array.read(number, &mut row);
        pixels.extend(row.iter().map(|&value| value as u8));
    }
    let as_npy = |values: Vec<u8>, columns: usize| -> Result<Vec<u8>> {
        let mut file = Vec::new();
        let mut writer = npy::writer::<u8, _>(&mut file, array.rows, columns)?;
        writer.extend(values)?;
        writer.finish()?;
        Ok(file)
    };
    let labels =
        array.labels.as_ref().and_then(|all| all.iter().map(|it| it.parse().ok()).collect());
    Ok((as_npy(pixels, array.columns)?, labels.map(|labels| as_npy(labels, 1)).transpose()?))
}

#[cfg(not(feature = "download"))]
mod mnist {
    use super::{Array, Monitor, Result};

    pub fn read(_: bool, _: &mut Vec<String>, _: &dyn Monitor) -> Result<Array> {
        anyhow::bail!("this build lacks the feature `download`; name MNIST's files instead")
    }
}

fn digits(test: bool) -> Result<Array> {
    let mut text = String::new();
    unzip(DIGITS)?.read_to_string(&mut text)?;
    let lines = text.lines().enumerate().filter(|(row, _)| (row % 6 == 5) == test);
    let (pixels, labels): (Vec<_>, Vec<_>) =
        lines.filter_map(|(_, line)| line.rsplit_once(',')).unzip();
    let pixels = pixels.into_iter().flat_map(|row| row.split(',')).map(str::parse);
    let mut array = Array::new(DIGIT_SIDE.pow(2), Values::Bytes(pixels.collect::<Result<_, _>>()?));
    array.picture = Some(Picture::grey_square(DIGIT_SIDE));
    array.labels = Some(labels.into_iter().map(String::from).collect());
    Ok(array)
}
