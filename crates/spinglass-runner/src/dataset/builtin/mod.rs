//! Data sets that need no file.

mod curves;
mod download;
mod shifter;

use std::io::Read;

use anyhow::{Context, Result, bail};

use crate::Monitor;
use crate::format::bytes::Bytes;
use crate::format::picture::Picture;
use crate::format::{self, Contents, Hints, array::Array, npy, unzip, values::Values};
use download::{Mirror, Remote};

/// The names of the data sets that need no file.
pub const BUILT_IN: [&str; 4] = ["curves", "digits", "mnist", "shifter"];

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
            Self::Mnist { test } => mnist(test, notes, monitor),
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

fn mnist(test: bool, notes: &mut Vec<String>, monitor: &dyn Monitor) -> Result<Array> {
    let mirror = Mirror::from_environment(MNIST_ADDRESS)?;
    let read = |remote: &Remote| {
        let path = mirror.fetch(remote, monitor)?;
        match format::read(&path, &Bytes::of(&path)?, Hints::default(), &mut vec![])? {
            Contents::Array(array) => Ok(array),
            _ => bail!("{} is not IDX", remote.name),
        }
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
