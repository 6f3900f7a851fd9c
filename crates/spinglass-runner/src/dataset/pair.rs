//! The short way from two sources to rows that a learner takes.

use anyhow::Result;
use candle_core::Device;
use spinglass::rows::TensorRows;

use super::{Blanks, Dataset, ReadOptions, Schema, SchemaOptions, load};

/// Training rows with the units and scaling that suit them, and test rows treated alike.
pub fn train_and_test(
    train: &str,
    test: &str,
    device: &Device,
) -> Result<(TensorRows, TensorRows)> {
    let options = ReadOptions::default();
    let dataset = load(&[train.into()], &options)?;
    let (schema, scaling) = Schema::infer(&dataset, &SchemaOptions::default())?;
    let rows = |dataset: &Dataset| -> Result<TensorRows> {
        let mut rows = schema.rows(dataset, &scaling.to_device(device)?, Blanks::Keep)?;
        rows.upload()?;
        Ok(rows)
    };
    Ok((rows(&dataset)?, rows(&schema.read(&[test.into()], &options)?)?))
}
