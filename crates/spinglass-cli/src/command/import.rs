//! `spinglass import`.

use std::path::PathBuf;

use anyhow::Result;
use spinglass::units::Kind;
use spinglass_runner::{Fitted, Table};

use super::io::destination;

#[derive(clap::Args)]
pub struct Flags {
    /// A table with the columns i, j, value and units (spin or bit), where a row with i = j is a field, or a square matrix with the fields on its diagonal
    couplings: PathBuf,
    /// The units' states, if the file does not say
    #[arg(long, value_enum, ignore_case = true)]
    units: Option<States>,
    /// The model file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Replace the file if it exists
    #[arg(long)]
    force: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum States {
    /// -1 or +1
    Spin,
    /// 0 or 1
    Bit,
}

pub fn run(Flags { couplings, units, out, force }: &Flags) -> Result<()> {
    let table = Table::read(couplings)?;
    let destination = destination(out, *force, couplings, [&table])?;
    let kind = units.map(|states| match states {
        States::Spin => Kind::Spin,
        States::Bit => Kind::Bernoulli,
    });
    Fitted::import_as(&table, kind)?.checkpoint().save(&destination)
}
