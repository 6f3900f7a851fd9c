//! What the DATA of a command line names.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::builtin::BuiltIn;
use crate::format::{self, Contents, Hints};

enum Source<'a> {
    File { path: &'a Path, array: Option<&'a str> },
    BuiltIn(BuiltIn),
}

impl<'a> Source<'a> {
    /// An existing file wins over any other reading of its name. A built-in wins over a folder,
    /// which `./` before its name picks instead.
    fn parse(source: &'a str) -> Self {
        let whole = Self::File { path: Path::new(source), array: None };
        if Path::new(source).is_file() {
            return whole;
        }
        if let Some(built_in) = BuiltIn::named(source) {
            return Self::BuiltIn(built_in);
        }
        match source.rsplit_once(':') {
            Some((path, array)) if Path::new(path).is_file() => {
                Self::File { path: Path::new(path), array: Some(array) }
            }
            _ => whole,
        }
    }
}

/// The file behind a source; a built-in has none.
pub fn source_path(source: &str) -> Option<PathBuf> {
    match Source::parse(source) {
        Source::File { path, .. } => Some(path.to_owned()),
        Source::BuiltIn(_) => None,
    }
}

pub(super) fn read(source: &str, hints: Hints, notes: &mut Vec<String>) -> Result<Contents> {
    match Source::parse(source) {
        Source::BuiltIn(built_in) => built_in.read(notes).map(Contents::Array),
        Source::File { path, array } => {
            ensure!(
                path.try_exists()?,
                "no such file; name a data file, a folder of images, or curves, digits, mnist or shifter, with :test for a test split"
            );
            format::read(path, Hints { array, ..hints }, notes)
        }
    }
}
