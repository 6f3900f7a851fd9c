//! A file's bytes, without a copy of them where the system can map it.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use memmap2::Mmap;

/// The whole of a file or a stream. Clones share it.
#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl Bytes {
    /// Maps a file, or reads a pipe to its end.
    pub fn of(path: &Path) -> Result<Self> {
        let file = File::open(path).context("cannot open it")?;
        if !file.metadata()?.is_file() {
            return Self::read(file);
        }
        #[allow(unsafe_code)]
        // SAFETY: we only read the map, and never write to an input. The manual asks users not to.
        let map = unsafe { Mmap::map(&file) };
        Ok(Self(Arc::new(map.context("cannot map it into memory")?)))
    }

    /// Reads a stream to its end.
    pub fn read(mut stream: impl Read) -> Result<Self> {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes)?;
        Ok(Self(Arc::new(bytes)))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}

impl AsRef<[u8]> for Bytes {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl From<Vec<u8>> for Bytes {
    fn from(bytes: Vec<u8>) -> Self {
        Self(Arc::new(bytes))
    }
}
