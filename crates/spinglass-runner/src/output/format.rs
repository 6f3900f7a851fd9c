//! The formats that results are written in.

use std::path::Path;

use anyhow::{Result, bail};

use crate::Usage;
use crate::dataset::Schema;

/// How results are written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// With a header and any row names. A filled table of text keeps its own form.
    Csv,
    /// A two-dimensional array of f32, in which a word or a letter is its place, from 0.
    Npy,
    /// Named and typed columns. A filled Parquet file keeps its own columns and types.
    Parquet,
    /// Sequences, each under a line with its name.
    Fasta,
    /// A sheet of pictures.
    Png,
    /// Only for a filled table of text, which is written back as it was saved.
    OtherText,
}

impl Format {
    /// The one that a file's extension asks for.
    pub fn of(path: &Path) -> Result<Self> {
        Ok(match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("csv") => Self::Csv,
            Some("npy") => Self::Npy,
            Some("parquet") => Self::Parquet,
            Some("fasta" | "fa") => Self::Fasta,
            Some("png") => Self::Png,
            Some("tsv" | "txt" | "dat" | "data") => Self::OtherText,
            _ => bail!(Usage(format!(
                "{} names no format; end it in .csv, .npy, .parquet, .png or .fasta",
                path.display()
            ))),
        })
    }

    /// Refuses a format that cannot hold rows with these columns or, given none, plain numbers.
    /// Writing checks this too, but only after the work is done.
    pub fn ensure_holds(self, columns: Option<&Schema>) -> Result<()> {
        let reason = match self {
            Self::Fasta if columns.and_then(Schema::alphabet).is_none() => {
                "FASTA holds sequences, and these results are numbers"
            }
            Self::Png if columns.and_then(Schema::picture).is_none() => {
                "PNG holds images, and these results are not images"
            }
            Self::OtherText => "only a filled table of text is written in its own form",
            _ => return Ok(()),
        };
        bail!(Usage(format!("{reason}; end the file's name in .csv or .npy")))
    }

    pub(super) fn is_delimited(self) -> bool {
        matches!(self, Self::Csv | Self::OtherText)
    }
}
