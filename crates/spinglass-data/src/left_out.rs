//! What stands in for each format whose Cargo feature is off.

#[cfg(not(feature = "excel"))]
pub mod workbook {
    use anyhow::{Result, bail};

    use crate::read::text::Text;

    pub fn read(_: &[u8], _: Option<&str>, _: &mut Vec<String>) -> Result<Text> {
        bail!("this build lacks the feature `excel`; save the sheet as CSV")
    }
}

#[cfg(not(feature = "images"))]
pub mod images {
    use std::path::Path;

    use anyhow::{Result, bail};

    use crate::{Array, Fit};

    pub fn read(_: &Path, _: Fit, _: &mut Vec<String>) -> Result<Array> {
        bail!("this build lacks the feature `images`; save the pixels as .npy")
    }
}

#[cfg(not(feature = "parquet"))]
pub mod parquet {
    use anyhow::{Result, bail};

    use crate::write::Changes;
    use crate::{Bytes, Column, Frame};

    const LACKING: &str = "this build lacks the feature `parquet`; use CSV";

    pub fn read(_: &Bytes) -> Result<Frame> {
        bail!(LACKING)
    }

    pub fn write(_: &[(String, Column)]) -> Result<Vec<u8>> {
        bail!(LACKING)
    }

    pub fn patch(_: &Bytes, _: &Changes) -> Result<Vec<u8>> {
        bail!(LACKING)
    }
}
