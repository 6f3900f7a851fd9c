//! Data sets that need no file.

mod curves;
mod download;
mod shifter;

use std::io::Read;

use anyhow::{Result, bail};

use crate::format::picture::Picture;
use crate::format::{self, Contents, Hints, array::Array, unzip, values::Values};
use download::{Mirror, Remote};

/// `data/README.md` has its credit and licence.
const DIGITS: &[u8] = include_bytes!("../../../data/digits.csv.gz");
const DIGIT_SIDE: usize = 8;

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
const MNIST_TRAINING_LABELS: Remote = Remote {
    name: "train-labels-idx1-ubyte",
    bytes: 60_008,
    sha256: "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
};
const MNIST_TEST_LABELS: Remote = Remote {
    name: "t10k-labels-idx1-ubyte",
    bytes: 10_008,
    sha256: "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
};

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

    pub fn read(self, notes: &mut Vec<String>) -> Result<Array> {
        match self {
            Self::Curves { test } => curves::generate(test),
            Self::Digits { test } => digits(test),
            Self::Mnist { test } => mnist(test, notes),
            Self::Shifter { test } => shifter::generate(test),
        }
    }
}

fn mnist(test: bool, notes: &mut Vec<String>) -> Result<Array> {
    let mirror = Mirror::from_environment(MNIST_ADDRESS)?;
    let read = |remote: &Remote| match format::read(
        &mirror.fetch(remote)?,
        Hints::default(),
        &mut vec![],
    )? {
        Contents::Array(array) => Ok(array),
        _ => bail!("{} is not IDX", remote.name),
    };
    let mut images = read(if test { &MNIST_TEST } else { &MNIST_TRAINING })?;
    // Most jobs can do without them.
    match read(if test { &MNIST_TEST_LABELS } else { &MNIST_TRAINING_LABELS }) {
        Ok(labels) => images.labels = Some(labels.as_labels()?),
        Err(cause) => notes.push(format!("it has no labels: {cause}")),
    }
    Ok(images)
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
