//! `spinglass import`.

use std::path::PathBuf;

use anyhow::Result;
use spinglass_runner::{Fitted, Table};

use super::io::destination;

#[derive(clap::Args)]
pub struct Flags {
    /// A table with the columns i, j, value and units (spin or bit). A row with i = j is a field
    couplings: PathBuf,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

pub fn run(Flags { couplings, out, force }: &Flags) -> Result<()> {
    let table = Table::read(couplings)?;
    let destination = destination(out, *force, couplings, [&table])?;
    Fitted::import(&table)?.checkpoint().save(&destination)
}
