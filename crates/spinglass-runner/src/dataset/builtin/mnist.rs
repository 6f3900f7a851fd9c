//! MNIST, which is downloaded.

use anyhow::{Result, bail};
use spinglass_data::{Array, Bytes, Hints, Table as Contents};

use super::download::{Mirror, Remote};
use crate::Monitor;

const ADDRESS: &str = "https://ossci-datasets.s3.amazonaws.com/mnist";
const TRAINING: Remote = Remote {
    name: "train-images-idx3-ubyte",
    bytes: 47_040_016,
    sha256: "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
};
const TEST: Remote = Remote {
    name: "t10k-images-idx3-ubyte",
    bytes: 7_840_016,
    sha256: "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
};
const TRAINING_LABELS: Remote = Remote {
    name: "train-labels-idx1-ubyte",
    bytes: 60_008,
    sha256: "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
};
const TEST_LABELS: Remote = Remote {
    name: "t10k-labels-idx1-ubyte",
    bytes: 10_008,
    sha256: "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
};

pub fn read(test: bool, notes: &mut Vec<String>, monitor: &dyn Monitor) -> Result<Array> {
    let mirror = Mirror::from_environment(ADDRESS)?;
    let read = |remote: &Remote| {
        let path = mirror.fetch(remote, monitor)?;
        match spinglass_data::read(&path, &Bytes::of(&path)?, Hints::default(), &mut vec![])? {
            Contents::Array(array) => Ok(array),
            _ => bail!("{} is not IDX", remote.name),
        }
    };
    let mut images = read(if test { &TEST } else { &TRAINING })?;
    // Most jobs can do without them.
    match read(if test { &TEST_LABELS } else { &TRAINING_LABELS }) {
        Ok(labels) => images.labels = Some(labels.as_labels()?),
        Err(cause) => notes.push(format!("it has no labels: {cause}")),
    }
    Ok(images)
}
