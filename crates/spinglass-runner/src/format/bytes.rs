//! A file's bytes, without a copy of them where the system can map it.

use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use memmap2::Mmap;

#[derive(Clone)]
pub struct Bytes(Arc<dyn AsRef<[u8]> + Send + Sync>);

impl Bytes {
    pub fn of(path: &Path) -> Result<Self> {
        let mut file = File::open(path).context("cannot open it")?;
        if !file.metadata()?.is_file() {
            let mut piped = Vec::new();
            file.read_to_end(&mut piped)?;
            return Ok(Self(Arc::new(piped)));
        }
        #[allow(unsafe_code)]
        // SAFETY: we only read the map, and never write to an input. The manual asks users not to.
        let map = unsafe { Mmap::map(&file) };
        Ok(Self(Arc::new(map.context("cannot map it into memory")?)))
    }
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        (*self.0).as_ref()
    }
}
