//! `spinglass contacts` and `spinglass mutants`.

use std::path::{Path, PathBuf};

use anyhow::Result;
use spinglass_runner::device::DeviceChoice;
use spinglass_runner::{Fitted, Focus, Job, read_mutants};

use super::io::{Output, Sink, open_for_use};

#[derive(clap::Args)]
struct Common {
    /// A model of an alignment
    model: PathBuf,
    /// The sequence whose residues and numbers are used: a file's first, or the one named. It is aligned to the model if need be [default: the model's consensus]
    #[arg(long, value_name = "FILE[:NAME]")]
    focus: Option<String>,
    #[command(flatten)]
    output: Output,
}

#[derive(clap::Args)]
pub struct ContactsFlags {
    #[command(flatten)]
    common: Common,
    /// The least difference between a pair's residue numbers
    #[arg(long, value_name = "N", default_value_t = Fitted::SEPARATION)]
    separation: usize,
    /// Write the strengths of all pairs as a square table, with a row and a column for each residue
    #[arg(long, conflicts_with = "separation")]
    matrix: bool,
}

#[derive(clap::Args)]
pub struct MutantsFlags {
    #[command(flatten)]
    common: Common,
    /// A file with a mutant such as H24A or H24A,K32E on each line [default: every single substitution]
    #[arg(long, value_name = "FILE")]
    only: Option<PathBuf>,
}

impl Common {
    fn open(
        &self,
        device: DeviceChoice,
        job: Job,
        list: Option<&Path>,
    ) -> Result<(Fitted, Option<Focus>, Sink)> {
        let model = open_for_use(&self.model, device)?;
        model.ensure_can(job)?;
        let focus = self.focus.as_deref().map(Focus::read).transpose()?;
        let inputs = [Some(&*self.model), focus.as_ref().and_then(Focus::file), list];
        let sink = self.output.beside(&Vec::from_iter(inputs.into_iter().flatten()))?;
        sink.ensure_holds(None)?;
        Ok((model, focus, sink))
    }
}

pub fn contacts(flags: &ContactsFlags, device: DeviceChoice) -> Result<()> {
    let (model, focus, sink) = flags.common.open(device, Job::Contacts, None)?;
    sink.write(match flags.matrix {
        true => model.contact_matrix(focus.as_ref())?,
        false => model.contacts(focus.as_ref(), flags.separation)?,
    })
}

pub fn mutants(flags: &MutantsFlags, device: DeviceChoice) -> Result<()> {
    let (model, focus, sink) = flags.common.open(device, Job::Mutants, flags.only.as_deref())?;
    let only = flags.only.as_deref().map(read_mutants).transpose()?;
    sink.write(model.mutants(focus.as_ref(), only.as_deref())?)
}
