//! A line of JSON for each epoch.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use spinglass_runner::CurvePoint;

/// The file is not touched until there is a line for it.
pub struct Log {
    path: PathBuf,
    /// Whether it adds to an earlier run's log.
    pub continues: bool,
    file: Option<File>,
}

impl Log {
    pub fn new(path: &Path, resume: bool) -> Self {
        Self { path: path.into(), continues: resume && is_log(path), file: None }
    }

    pub fn write(&mut self, point: &CurvePoint) -> Result<()> {
        let cannot = || format!("cannot write {}", self.path.display());
        let file = match &mut self.file {
            Some(file) => file,
            None => {
                let mut options = File::options();
                options.create(true).write(true).append(self.continues).truncate(!self.continues);
                self.file.insert(options.open(&self.path).with_context(cannot)?)
            }
        };
        let line = format!("{}\n", serde_json::to_string(point)?);
        file.write_all(line.as_bytes()).with_context(cannot)
    }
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
