//! Keeps two runs from writing one model.

use std::fs::{File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use same_file::Handle;

/// Some network file systems never give two handles of one file the same identity.
const ATTEMPTS: usize = 3;

/// The system lets go of it however the process ends, so a file that is left behind is harmless.
pub struct Lock {
    path: PathBuf,
    /// Why it keeps no other run out, on a file system with no locks.
    pub failure: Option<io::Error>,
    /// Whether its file was there already. With no locks, that is the only sign of another run.
    was_there: bool,
    _file: File,
}

impl Lock {
    /// `None` if another run has it.
    pub fn take(model: &Path) -> Result<Option<Self>> {
        let name = model.file_name().unwrap_or_default().to_string_lossy();
        let path = model.with_file_name(format!(".{name}.lock"));
        let (was_there, mut attempts) = (path.exists(), 1..ATTEMPTS);
        loop {
            // Windows cannot lock a file that is open only to append.
            let file =
                File::options().read(true).write(true).create(true).truncate(false).open(&path);
            let file = file.with_context(|| format!("cannot write {}", path.display()))?;
            let failure = match file.try_lock() {
                Ok(()) => None,
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(cause)) => Some(cause),
            };
            // The last holder may have removed the file since we opened it.
            if failure.is_some()
                || is_at(&file, &path).unwrap_or(false)
                || attempts.next().is_none()
            {
                return Ok(Some(Self { path, failure, was_there, _file: file }));
            }
        }
    }

    /// Whether another run may have the name, though nothing says so for sure.
    pub fn is_doubtful(&self) -> bool {
        self.failure.is_some() && self.was_there
    }
}

fn is_at(file: &File, path: &Path) -> io::Result<bool> {
    Ok(Handle::from_file(file.try_clone()?)? == Handle::from_path(path)?)
}

impl Drop for Lock {
    fn drop(&mut self) {
        if !self.is_doubtful() {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
