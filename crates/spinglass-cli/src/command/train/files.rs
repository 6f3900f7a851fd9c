//! The files of a run: the model, and its partial file.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use spinglass_runner::checkpoint::{Checkpoint, partial_path};
use spinglass_runner::{Destination, Plan};

use super::lock::Lock;
use super::log::Log;
use crate::terminal::Terminal;

/// What is left to do.
pub enum Start {
    Afresh,
    From(Box<Checkpoint>),
    Finished,
}

pub struct RunFiles {
    pub model_path: PathBuf,
    partial_path: PathBuf,
    model: Destination,
    partial: Destination,
    resume: bool,
    force: bool,
    _lock: Lock,
}

impl RunFiles {
    /// Checks that everything can be written and that nothing will be lost, and claims the
    /// model's name. With no `out`, that is the first free one that starts with `stem`.
    pub fn new(
        out: Option<PathBuf>,
        stem: &str,
        resume: bool,
        force: bool,
        inputs: &[&Path],
    ) -> Result<Self> {
        let (out, lock) = out.map_or_else(|| unused_name(stem), |out| claim(out, inputs))?;
        let partial_path = partial_path(&out);
        let partial_name = partial_path.display();
        let (flags, replaces) =
            if out.exists() { ("--resume --force", !force) } else { ("--resume", false) };
        ensure!(
            !partial_path.exists() || ((resume || force) && !replaces),
            "{partial_name} holds an unfinished run; pass {flags} to continue it, or --force to start again"
        );
        // Resuming a finished run writes nothing, so its model need not be replaceable.
        let model = Destination::new(
            &out,
            force || (resume && !partial_path.exists() && out.exists()),
            inputs,
        )?;
        let partial = Destination::new(&partial_path, true, inputs)?;
        let (model, partial) = match &lock.failure {
            None => (model.unshared(), partial.unshared()),
            Some(cause) => {
                let out = out.display();
                note!("warning: cannot lock {out} ({cause}), so see that no other run writes it");
                (model, partial)
            }
        };
        Ok(Self { model_path: out, partial_path, model, partial, resume, force, _lock: lock })
    }

    /// Checks that a log at `path` would harm no other file.
    pub fn log(&self, path: &Path, inputs: &[&Path]) -> Result<Log> {
        let log = Log::new(path, self.resume);
        let destination =
            Destination::new(path, self.force || log.continues, inputs).context("--log")?;
        ensure!(
            !destination.is_same_as(&self.model) && !destination.is_same_as(&self.partial),
            "--log needs another file than {}",
            self.model_path.display()
        );
        Ok(log)
    }

    /// Finds what an earlier run of this plan has left.
    pub fn start(&self, plan: &Plan) -> Result<Start> {
        if !self.resume {
            return Ok(Start::Afresh);
        }
        let unfinished = self.partial_path.exists();
        let path = if unfinished { &self.partial_path } else { &self.model_path };
        if !path.exists() {
            note!(
                "There is no {} to resume, so this run starts afresh.",
                self.partial_path.display()
            );
            return Ok(Start::Afresh);
        }
        let saved = Checkpoint::open(path, plan.device(), &Terminal::default())?;
        match plan.difference(&saved.metadata) {
            None if unfinished => Ok(Start::From(Box::new(saved))),
            None => Ok(Start::Finished),
            Some(_) if self.force && !unfinished => Ok(Start::Afresh),
            Some(difference) => bail!(
                "cannot resume {}: {difference}; repeat the first command, or choose another --out",
                path.display()
            ),
        }
    }

    pub fn save_partial(&self, checkpoint: &Checkpoint) -> Result<()> {
        checkpoint.save(&self.partial)
    }

    pub fn save_finished(&self, checkpoint: &Checkpoint) -> Result<()> {
        checkpoint.save(&self.model).map_err(|cause| match self.partial_path.exists() {
            true => anyhow!("{cause:#}; --resume continues from {}", self.partial_path.display()),
            false => cause,
        })?;
        match std::fs::remove_file(&self.partial_path) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(error.into()),
            _ => Ok(()),
        }
    }
}

fn claim(out: PathBuf, inputs: &[&Path]) -> Result<(PathBuf, Lock)> {
    let lock = Lock::take(Destination::new(&out, true, inputs)?.path())?.with_context(|| {
        format!("another run is writing {}; wait for it, or choose another --out", out.display())
    })?;
    Ok((out, lock))
}

/// A name in the current folder that no model, unfinished run or running one has.
fn unused_name(stem: &str) -> Result<(PathBuf, Lock)> {
    for number in 1.. {
        let suffix = if number == 1 { String::new() } else { format!("-{number}") };
        let name = PathBuf::from(format!("{stem}{suffix}.safetensors"));
        let is_free =
            |lock: &Lock| !lock.is_doubtful() && !name.exists() && !partial_path(&name).exists();
        if let Some(lock) = Lock::take(&name)?.filter(is_free) {
            return Ok((name, lock));
        }
    }
    unreachable!("names never run out")
}
