//! `spinglass data`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use spinglass_runner::Destination;
use spinglass_runner::dataset::{BUILT_IN, built_in_as_npy};

use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Flags {
    /// A built-in data set
    #[arg(value_parser = BUILT_IN)]
    name: String,
    /// The folder for NAME-train.npy, NAME-test.npy and any labels. It is made if need be
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

pub fn run(Flags { name, out, force }: &Flags) -> Result<()> {
    ensure!(!out.is_file(), "{} is a file; name a folder", out.display());
    if !out.is_dir() {
        std::fs::create_dir(out)
            .with_context(|| format!("cannot make the folder {}", out.display()))?;
    }
    let mut files = Vec::new();
    for split in ["train", "test"] {
        let destination = |suffix| {
            Destination::new(&out.join(format!("{name}-{split}{suffix}.npy")), *force, &[])
        };
        let (rows, labels) = (destination("")?, destination("-labels")?);
        let arrays = built_in_as_npy(&format!("{name}:{split}"), &Terminal::default())?;
        files.push((rows, arrays.0));
        files.extend(arrays.1.map(|bytes| (labels, bytes)));
    }
    for (destination, bytes) in files {
        destination.write(|file| Ok(file.write_all(&bytes)?))?;
        report!("{}", destination.path().display())?;
    }
    Ok(())
}
