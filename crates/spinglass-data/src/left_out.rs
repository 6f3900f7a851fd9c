//! What stands in for each format whose Cargo feature is off.

#[cfg(not(feature = "excel"))]
pub mod workbook {
    use anyhow::{Result, bail};

    pub fn to_csv(_: &[u8], _: Option<&str>, _: &mut Vec<String>) -> Result<Vec<u8>> {
        bail!("this build lacks the feature `excel`; save the sheet as CSV")
    }
}

#[cfg(not(feature = "images"))]
pub mod images {
    use std::path::Path;

    use anyhow::{Result, bail};

    use crate::array::Array;
    use crate::picture::Fit;

    pub fn read(_: &Path, _: Fit, _: &mut Vec<String>) -> Result<Array> {
        bail!("this build lacks the feature `images`; save the pixels as .npy")
    }
}

#[cfg(not(feature = "parquet"))]
pub mod parquet {
    use anyhow::{Result, bail};

    use crate::bytes::Bytes;
    use crate::frame::{Column, Frame};

    const LACKING: &str = "this build lacks the feature `parquet`; use CSV";

    pub fn read(_: &Bytes) -> Result<Frame> {
        bail!(LACKING)
    }

    pub fn write(_: &[(String, Column)]) -> Result<Vec<u8>> {
        bail!(LACKING)
    }

    pub fn patch(_: &Bytes, _: &Frame, _: &[(String, Column)]) -> Result<Vec<u8>> {
        bail!(LACKING)
    }
}
