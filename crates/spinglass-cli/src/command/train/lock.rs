//! Keeps two runs from writing one model.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use same_file::Handle;

/// The system lets go of it however the process ends, so a file that is left behind is harmless.
pub struct Lock {
    path: PathBuf,
    _held: Handle,
}

impl Lock {
    /// `None` if another run has it.
    pub fn take(model: &Path) -> Result<Option<Self>> {
        let name = model.file_name().unwrap_or_default().to_string_lossy();
        let path = model.with_file_name(format!(".{name}.lock"));
        loop {
            let file = File::options().create(true).append(true).open(&path);
            let file = file.with_context(|| format!("cannot write {}", path.display()))?;
            match file.try_lock() {
                Ok(()) => {}
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(cause)) => {
                    bail!("cannot lock {} ({cause})", path.display())
                }
            }
            // The last holder may have removed the file since we opened it.
            let held = Handle::from_file(file)?;
            if Handle::from_path(&path).is_ok_and(|named| named == held) {
                return Ok(Some(Self { path, _held: held }));
            }
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.path);
    }
}
