//! From a batch's columns, which may be nested, to plain ones.

use anyhow::{Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, RecordBatch, UInt64Array};
use arrow_schema::DataType;
use arrow_select::take::take;

use super::Field;
use crate::{MOST_COLUMNS, memory};

const UNNAMED_INDEX: &str = "__index_level_0__";

/// pandas stores its index last, and that comes first here, as it does in CSV.
pub fn fields(batch: &RecordBatch) -> Result<Vec<Field>> {
    let (schema, mut fields) = (batch.schema_ref(), Vec::new());
    for (place, (field, values)) in schema.fields().iter().zip(batch.columns()).enumerate() {
        add(&mut fields, field.name().clone(), values, Some(place))?;
    }
    let index = schema.metadata().get("pandas").and_then(|it| pandas_index(it)).unwrap_or_default();
    fields.sort_by_key(|field| match field.name == UNNAMED_INDEX {
        true => 0,
        false => index.iter().position(|level| *level == field.name).unwrap_or(usize::MAX),
    });
    fields.iter_mut().filter(|it| it.name == UNNAMED_INDEX).for_each(|it| it.name.clear());
    Ok(fields)
}

fn pandas_index(metadata: &str) -> Option<Vec<String>> {
    let pandas: serde_json::Value = serde_json::from_str(metadata).ok()?;
    // An index that just counts the rows is described here, and is not a column.
    let levels = pandas["index_columns"].as_array()?.iter();
    Some(levels.filter_map(|level| Some(level.as_str()?.to_owned())).collect())
}

fn add(
    fields: &mut Vec<Field>,
    name: String,
    values: &ArrayRef,
    place: Option<usize>,
) -> Result<()> {
    // Each row's cell from some array, where a null row has none.
    let part = |all: &dyn Array, place_of: &dyn Fn(usize) -> usize| {
        let places =
            (0..values.len()).map(|row| values.is_valid(row).then(|| place_of(row) as u64));
        take(all, &UInt64Array::from_iter(places), None)
    };
    if let Some(dictionary) = values.as_any_dictionary_opt() {
        add(fields, name, &take(dictionary.values(), dictionary.keys(), None)?, place)?;
    } else if let Some(parts) = values.as_struct_opt() {
        for (field, own) in parts.fields().iter().zip(parts.columns()) {
            add(fields, format!("{name}.{}", field.name()), &part(own, &|row| row)?, None)?;
        }
    } else if let Some((items, starts, len)) = even_lists(values) {
        ensure!(
            len <= MOST_COLUMNS,
            "its lists have {len} items, past the limit of {MOST_COLUMNS}"
        );
        memory::ensure_fits(values.len(), len, size_of::<f64>())?;
        for item in 0..len {
            let own = part(items, &|row| starts[row] + item)?;
            fields.push(Field { name: format!("{name}.{}", item + 1), values: own, place: None });
        }
    } else {
        fields.push(Field { name, values: values.clone(), place });
    }
    Ok(())
}

/// For lists of numbers that have one length: all the items, where each list starts, and that length.
fn even_lists(lists: &ArrayRef) -> Option<(&ArrayRef, Vec<usize>, usize)> {
    let (items, bounds): (_, Vec<usize>) = match lists.data_type() {
        DataType::List(_) => {
            let lists = lists.as_list::<i32>();
            (lists.values(), lists.offsets().iter().map(|&it| it as usize).collect())
        }
        DataType::LargeList(_) => {
            let lists = lists.as_list::<i64>();
            (lists.values(), lists.offsets().iter().map(|&it| it as usize).collect())
        }
        DataType::FixedSizeList(_, len) => {
            let bounds = (0..=lists.len()).map(|row| row * *len as usize);
            (lists.as_fixed_size_list().values(), bounds.collect())
        }
        _ => return None,
    };
    let known = (0..lists.len()).filter(|&row| lists.is_valid(row));
    let mut lengths = known.map(|row| bounds[row + 1] - bounds[row]);
    let len = lengths.next().filter(|&len| len > 0 && items.data_type().is_numeric())?;
    lengths.all(|other| other == len).then_some((items, bounds, len))
}
