//! The short way from two sources to rows that a learner takes.

use anyhow::Result;
use candle_core::Device;
use spinglass::rows::TensorRows;

use super::{Blanks, ReadOptions, Schema, SchemaOptions, Table, load};

/// Training rows with the units and scaling that suit them, and test rows treated alike.
pub fn train_and_test(
    train: &str,
    test: &str,
    device: &Device,
) -> Result<(TensorRows, TensorRows)> {
    let options = ReadOptions::default();
    let table = load(&[train.into()], &options)?;
    let (schema, scaling) = Schema::infer(&table, &SchemaOptions::default())?;
    let rows = |table: &Table| -> Result<TensorRows> {
        let mut rows = schema.rows(table, &scaling.to_device(device)?, Blanks::Keep)?;
        rows.upload()?;
        Ok(rows)
    };
    Ok((rows(&table)?, rows(&schema.read(&[test.into()], &options)?)?))
}
