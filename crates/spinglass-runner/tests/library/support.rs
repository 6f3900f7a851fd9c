use std::collections::BTreeMap;

use candle_core::Device;
use spinglass::Key;
use spinglass_runner::{Column, Family, Fitted, Options, Table, train};

pub const ROWS: usize = 240;

fn noise(columns: usize) -> Vec<Vec<f32>> {
    Key::new(7).normal((ROWS, columns), &Device::Cpu).unwrap().to_vec2().unwrap()
}

/// Eight bits that follow two hidden causes, row by row.
pub fn bits() -> Vec<u8> {
    let row = |noise: Vec<f32>| {
        (0..8).map(move |bit| u8::from(2.0 * noise[8 + bit / 4] + noise[bit] > 0.0))
    };
    noise(10).into_iter().flat_map(row).collect()
}

pub fn bit_table() -> Table {
    Table::from_array(bits(), &[ROWS, 8]).unwrap().with_labels((0..ROWS).map(|row| row % 3))
}

/// Serial numbers, two real columns and a category. Every tenth value of each of those is missing.
pub fn mixed_columns() -> Vec<(String, Column)> {
    let noise = noise(3);
    let numbers = |gap: usize, of: fn(&[f32]) -> f64| {
        let cell = |row: usize| if row % 10 == gap { f64::NAN } else { of(&noise[row]) };
        Column::Numbers((0..ROWS).map(cell).collect())
    };
    let size = |row: usize| ["large", "small"][usize::from(noise[row][0] < 0.0)].to_owned();
    let columns = [
        ("id", Column::Numbers((0..ROWS).map(|row| 9e12 + row as f64).collect())),
        ("mass", numbers(1, |it| 500.0 + 100.0 * f64::from(it[0]) / 3.0)),
        ("length", numbers(2, |it| 20.0 + f64::from(3.0 * it[0] + 0.3 * it[1]))),
        ("size", Column::Words((0..ROWS).map(|row| (row % 10 != 3).then(|| size(row))).collect())),
    ];
    columns.into_iter().map(|(name, column)| (name.into(), column)).collect()
}

pub fn mixed_table() -> Table {
    Table::from_columns(mixed_columns()).unwrap()
}

/// A few epochs of a small model.
pub fn brief(family: Family) -> Options {
    let is_stack = family.offers("pretrain_epochs", None);
    Options {
        hidden: Some(if is_stack { vec![6, 3] } else { vec![3] }),
        epochs: Some(4),
        pretrain_epochs: is_stack.then_some(2),
        ..Options::new(family)
    }
}

pub fn trained(family: Family, table: &Table) -> Fitted {
    train(table, &brief(family), &()).unwrap()
}

pub fn tensors(model: &Fitted) -> BTreeMap<String, Vec<f32>> {
    let each = model.checkpoint().parameters().into_iter();
    each.map(|(name, it)| (name, it.flatten_all().unwrap().to_vec1().unwrap())).collect()
}

#[track_caller]
pub fn assert_refused<T>(result: anyhow::Result<T>, phrase: &str) {
    let message = format!("{:#}", result.err().expect("this should have been refused"));
    assert!(message.contains(phrase), "no {phrase:?} in: {message}");
}
