//! The files of a run: the model, its partial file and the log.

use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use candle_core::Device;

use super::difference::difference;
use super::lock::Lock;
use crate::Destination;
use crate::checkpoint::{Checkpoint, CurvePoint, Metadata, partial_path};

/// What is left to do.
pub enum Start {
    Afresh,
    From(Box<Checkpoint>),
    Finished,
}

pub struct RunFiles {
    pub model_path: PathBuf,
    pub partial_path: PathBuf,
    model: Destination,
    partial: Destination,
    log_path: Option<PathBuf>,
    log: Option<File>,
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
        log: Option<PathBuf>,
        resume: bool,
        force: bool,
        inputs: &[&Path],
    ) -> Result<Self> {
        let (out, lock) = out.map_or_else(|| unused_name(stem), |out| claim(out, inputs))?;
        let partial_path = partial_path(&out);
        let (partial_name, out_name) = (partial_path.display(), out.display());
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
        if let Some(log) = &log {
            let log =
                Destination::new(log, force || (resume && is_log(log)), inputs).context("--log")?;
            ensure!(
                !log.is_same_as(&model) && !log.is_same_as(&partial),
                "--log needs another file than {out_name}"
            );
        }
        Ok(Self {
            model_path: out,
            partial_path,
            model: model.unshared(),
            partial: partial.unshared(),
            log_path: log,
            log: None,
            resume,
            force,
            _lock: lock,
        })
    }

    /// Finds what an earlier run of the job that `wanted` describes has left.
    pub fn start(&self, wanted: &Metadata, device: &Device) -> Result<Start> {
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
        let saved = Checkpoint::load(path, device)?;
        match difference(&saved.metadata, wanted) {
            None if unfinished => Ok(Start::From(Box::new(saved))),
            None => Ok(Start::Finished),
            Some(_) if self.force && !unfinished => Ok(Start::Afresh),
            Some(difference) => bail!(
                "cannot resume {}: {difference}; repeat the first command, or choose another --out",
                path.display()
            ),
        }
    }

    /// After a failure, it writes no more.
    pub(super) fn log(&mut self, point: &CurvePoint) -> Result<()> {
        let Some(path) = self.log_path.take() else { return Ok(()) };
        let cannot = || format!("cannot write {}", path.display());
        let log = match &mut self.log {
            Some(log) => log,
            None => {
                let mut options = File::options();
                let continues = self.resume && is_log(&path);
                options.create(true).write(true).append(continues).truncate(!continues);
                self.log.insert(options.open(&path).with_context(cannot)?)
            }
        };
        log.write_all(format!("{}\n", serde_json::to_string(point)?).as_bytes())
            .with_context(cannot)?;
        self.log_path = Some(path);
        Ok(())
    }

    pub(super) fn save_partial(&self, checkpoint: &Checkpoint) -> Result<()> {
        checkpoint.save(&self.partial)
    }

    pub(super) fn save_finished(&self, checkpoint: &Checkpoint) -> Result<()> {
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
        if let Some(lock) =
            Lock::take(&name)?.filter(|_| !name.exists() && !partial_path(&name).exists())
        {
            return Ok((name, lock));
        }
    }
    unreachable!("names never run out")
}

/// Whether a file is empty or starts as a log does, so that adding to it harms nothing.
fn is_log(path: &Path) -> bool {
    let first_line = File::open(path).map(|file| BufReader::new(file.take(4096)).lines().next());
    first_line.is_ok_and(|line| {
        line.is_none_or(|line| {
            line.is_ok_and(|line| serde_json::from_str::<CurvePoint>(&line).is_ok())
        })
    })
}
