//! `spinglass data`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use crate::Destination;
use crate::dataset::{ReadOptions, Table, load};
use crate::format::npy;

#[derive(clap::Args)]
pub struct Flags {
    /// A built-in data set
    #[arg(value_parser = ["curves", "digits", "mnist", "shifter"])]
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
        let table = load(&[format!("{name}:{split}")], &ReadOptions::default())?;
        table.notes().iter().for_each(|line| note!("{line}"));
        let mut bytes = Vec::new();
        table.scan(|_, inputs| bytes.extend(inputs.iter().map(|&value| value as u8)));
        files.push((rows, table.columns(), bytes));
        files.extend(label_bytes(&table).map(|bytes| (labels, 1, bytes)));
    }
    for (destination, columns, bytes) in files {
        destination.write(|file| {
            let mut writer = npy::writer::<u8, _>(file, bytes.len() / columns, columns)?;
            writer.extend(bytes)?;
            Ok(writer.finish()?)
        })?;
        report!("{}", destination.path().display())?;
    }
    Ok(())
}

fn label_bytes(table: &Table) -> Option<Vec<u8>> {
    (0..table.rows()).map(|row| table.labels()?.of(row)?.parse().ok()).collect()
}
