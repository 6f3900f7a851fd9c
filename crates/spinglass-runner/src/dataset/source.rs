//! One place that rows come from.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use spinglass_data::read::images;
use spinglass_data::{Array, Bytes, Frame, Hints, Sparse, Table as Contents};

use super::builtin::BuiltIn;
use crate::Monitor;

/// On Unix, this leads to any file from which it is redirected.
const STANDARD_INPUT: &str = "/dev/stdin";

#[derive(Clone)]
pub(super) struct Source {
    /// What messages call it.
    pub name: String,
    place: Place,
}

#[derive(Clone)]
enum Place {
    File { path: PathBuf, array: Option<String>, bytes: Bytes },
    Folder(PathBuf),
    Piped(Bytes),
    BuiltIn(BuiltIn),
    Columns(Frame),
    Array(Array),
    Sparse(Sparse),
}

/// What a source's name stands for.
enum Named<'a> {
    Path { path: &'a Path, array: Option<&'a str> },
    BuiltIn(BuiltIn),
    StandardInput,
}

impl<'a> Named<'a> {
    /// An existing file wins over any other reading of its name. A built-in wins over a folder,
    /// which `./` before its name picks instead.
    fn parse(source: &'a Path) -> Self {
        if source.as_os_str() == "-" {
            return Self::StandardInput;
        }
        let whole = Self::Path { path: source, array: None };
        let Some(text) = source.to_str().filter(|_| !source.is_file()) else { return whole };
        if let Some(built_in) = BuiltIn::named(text) {
            return Self::BuiltIn(built_in);
        }
        match text.rsplit_once(':') {
            Some((path, array)) if Path::new(path).is_file() => {
                Self::Path { path: Path::new(path), array: Some(array) }
            }
            _ => whole,
        }
    }
}

/// The file behind a source's name; a built-in has none.
pub(super) fn source_path(source: &str) -> Option<PathBuf> {
    match Named::parse(Path::new(source)) {
        Named::Path { path, .. } => Some(path.to_owned()),
        Named::StandardInput => Some(STANDARD_INPUT.into()),
        Named::BuiltIn(_) => None,
    }
}

impl Source {
    /// A file's bytes are taken now, so that even a pipe can be read again and again.
    pub fn open(source: &Path) -> Result<Self> {
        let named = Named::parse(source);
        let name = match named {
            Named::StandardInput => "standard input".into(),
            _ => source.display().to_string(),
        };
        let place = Place::of(named).with_context(|| name.clone())?;
        Ok(Self { name, place })
    }

    pub fn of_columns(frame: Frame) -> Self {
        Self { name: "the table".into(), place: Place::Columns(frame) }
    }

    pub fn of_array(array: Array) -> Self {
        Self { name: "the array".into(), place: Place::Array(array) }
    }

    pub fn of_sparse(sparse: Sparse) -> Self {
        Self { name: "the sparse matrix".into(), place: Place::Sparse(sparse) }
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.place {
            Place::File { path, .. } | Place::Folder(path) => Some(path),
            Place::Piped(_) => Some(Path::new(STANDARD_INPUT)),
            _ => None,
        }
    }

    pub fn is_folder(&self) -> bool {
        matches!(self.place, Place::Folder(_))
    }

    pub fn read(
        &self,
        hints: Hints,
        notes: &mut Vec<String>,
        monitor: &dyn Monitor,
    ) -> Result<Contents> {
        match &self.place {
            Place::File { path, array, bytes } => {
                spinglass_data::read(path, bytes, Hints { array: array.as_deref(), ..hints }, notes)
            }
            Place::Piped(bytes) => spinglass_data::read(Path::new("-"), bytes, hints, notes),
            Place::Folder(path) => images::read(path, hints.fit, notes).map(Contents::Array),
            Place::BuiltIn(built_in) => built_in.read(notes, monitor).map(Contents::Array),
            Place::Columns(frame) => frame.columns(hints).map(Contents::Columns),
            Place::Array(array) => Ok(Contents::Array(array.clone())),
            Place::Sparse(sparse) => Ok(Contents::Sparse(sparse.clone())),
        }
    }
}

impl Place {
    fn of(named: Named) -> Result<Self> {
        let (path, array) = match named {
            Named::BuiltIn(built_in) => return Ok(Self::BuiltIn(built_in)),
            Named::StandardInput => return Ok(Self::Piped(Bytes::read(std::io::stdin())?)),
            Named::Path { path, .. } if path.is_dir() => return Ok(Self::Folder(path.into())),
            Named::Path { path, array } => (path, array.map(str::to_owned)),
        };
        ensure!(
            path.try_exists()?,
            "no such file; name a data file, a folder of images, or curves, digits, mnist or shifter, with :test for a test split"
        );
        Ok(Self::File { path: path.into(), array, bytes: Bytes::of(path)? })
    }
}
