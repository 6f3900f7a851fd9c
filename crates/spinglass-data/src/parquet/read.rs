//! A Parquet column as numbers or as words.

use anyhow::Result;
use parquet::file::reader::FileReader;

use super::meaning::Meaning;
use super::stored::{self, Stored};
use super::{Reader, damaged};
use crate::delimited::Column;

pub fn column(file: &Reader, leaf: usize) -> Result<Column> {
    let descriptor = file.metadata().file_metadata().schema_descr().column(leaf);
    let meaning = Meaning::of(&descriptor);
    if descriptor.max_rep_level() > 0 {
        return lists(file, leaf, meaning).map(Column::Words);
    }
    if matches!(meaning, Meaning::Integer { .. } | Meaning::Float | Meaning::Nothing) {
        let (mut numbers, mut are_exact) = (Vec::new(), true);
        each_value(file, leaf, |cell, _| {
            match meaning.number(&cell) {
                Some(number) => numbers.push(number),
                None => are_exact = false,
            }
            Ok(())
        })?;
        // Integers past 2^53 are identifiers, and every digit of them counts.
        if are_exact {
            return Ok(Column::Numbers(numbers));
        }
    }
    let mut words = Vec::new();
    each_value(file, leaf, |cell, _| {
        words.push(meaning.text(&cell)?);
        Ok(())
    })?;
    Ok(Column::Words(words))
}

/// Each as text such as `[1, 2]`.
fn lists(file: &Reader, leaf: usize, meaning: Meaning) -> Result<Vec<Option<String>>> {
    let mut rows = Vec::<Vec<String>>::new();
    each_value(file, leaf, |cell, begins_row| {
        let item = meaning.text(&cell)?;
        match rows.last_mut() {
            Some(row) if !begins_row => row.extend(item),
            _ => rows.push(Vec::from_iter(item)),
        }
        Ok(())
    })?;
    Ok(rows.into_iter().map(|items| Some(format!("[{}]", items.join(", ")))).collect())
}

fn each_value(
    file: &Reader,
    leaf: usize,
    mut take: impl FnMut(Stored, bool) -> Result<()>,
) -> Result<()> {
    (0..file.num_row_groups()).try_for_each(|group| {
        stored::read(&*file.get_row_group(group).map_err(damaged)?, leaf, &mut take)
    })
}
