//! From a batch's columns, which may be nested, to plain ones, and from a list's items back.

use std::sync::Arc;

use anyhow::{Result, ensure};
use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, ListArray, RecordBatch, UInt64Array};
use arrow_buffer::OffsetBuffer;
use arrow_schema::{DataType, Schema, TimeUnit};
use arrow_select::interleave::interleave;
use arrow_select::take::take;

use super::{Field, Frame, Place};
use crate::{Bytes, MOST_COLUMNS, memory};

const UNNAMED_INDEX: &str = "__index_level_0__";

impl Frame {
    /// A struct gives a column for each field, and a list of numbers with one length one for each item.
    /// pandas stores its `index` last, and that comes first here, as it does in CSV. Parquet has no types
    /// for categories or durations, so those come from the schema that the writer `suggested`.
    pub(crate) fn of_parquet(
        file: &Bytes,
        batch: &RecordBatch,
        suggested: &Schema,
        index: &[String],
    ) -> Result<Self> {
        let mut fields = Vec::new();
        for (place, field) in batch.schema_ref().fields().iter().enumerate() {
            add(&mut fields, field.name().clone(), batch.column(place), Place::Column(place))?;
        }
        for field in &mut fields {
            let Place::Column(place) = field.place else { continue };
            suggested.fields().get(place).inspect(|suggested| field.adopt(suggested));
        }
        fields.sort_by_key(|field| match field.name == UNNAMED_INDEX {
            true => 0,
            false => index.iter().position(|level| *level == field.name).unwrap_or(usize::MAX),
        });
        fields.iter_mut().filter(|it| it.name == UNNAMED_INDEX).for_each(|it| it.name.clear());
        Self::new(fields, Some(file.clone()))
    }
}

impl Field {
    fn adopt(&mut self, suggested: &arrow_schema::Field) {
        match suggested.data_type() {
            DataType::Dictionary(_, values) => {
                self.is_category =
                    !values.is_numeric() || suggested.dict_is_ordered() != Some(true);
            }
            DataType::Duration(TimeUnit::Second) => self.ticks_per_second = Some(1.0),
            DataType::Duration(TimeUnit::Millisecond) => self.ticks_per_second = Some(1e3),
            DataType::Duration(TimeUnit::Microsecond) => self.ticks_per_second = Some(1e6),
            DataType::Duration(TimeUnit::Nanosecond) => self.ticks_per_second = Some(1e9),
            _ => {}
        }
    }
}

fn add(fields: &mut Vec<Field>, name: String, values: &ArrayRef, place: Place) -> Result<()> {
    // Each row's cell from some array, where a null row has none.
    let part = |all: &dyn Array, place_of: &dyn Fn(usize) -> usize| {
        let places =
            (0..values.len()).map(|row| values.is_valid(row).then(|| place_of(row) as u64));
        take(all, &UInt64Array::from_iter(places), None)
    };
    if let Some(parts) = values.as_struct_opt() {
        for (field, own) in parts.fields().iter().zip(parts.columns()) {
            let name = format!("{name}.{}", field.name());
            add(fields, name, &part(own, &|row| row)?, Place::InStruct)?;
        }
    } else if let Some(lists) = values.as_list_opt()
        && let Some(len) = common_length(lists)
    {
        ensure!(
            len <= MOST_COLUMNS,
            "its lists have {len} items, past the limit of {MOST_COLUMNS}"
        );
        memory::ensure_fits(values.len(), len, size_of::<f64>())?;
        let place = match place {
            Place::Column(column) => Place::InList(column, lists.clone()),
            other => other,
        };
        for item in 0..len {
            let values = part(lists.values(), &|row| lists.offsets()[row] as usize + item)?;
            fields.push(Field::new(format!("{name}.{}", item + 1), values, place.clone()));
        }
    } else {
        fields.push(Field::new(name, values.clone(), place));
    }
    Ok(())
}

/// Of lists of numbers, if all that are not null have one.
fn common_length(lists: &ListArray) -> Option<usize> {
    let known = (0..lists.len()).filter(|&row| lists.is_valid(row));
    let mut lengths = known.map(|row| lists.value_length(row) as usize);
    let len = lengths.next().filter(|&len| len > 0 && lists.value_type().is_numeric())?;
    lengths.all(|other| other == len).then_some(len)
}

/// The `old` lists with a new column for each item. One that was null stays so unless it has gained a value.
pub fn with_items(old: &ListArray, items: &[&dyn Array]) -> Result<ArrayRef> {
    let DataType::List(field) = old.data_type() else { unreachable!("it is an array of lists") };
    let exists = |row| old.is_valid(row) || items.iter().any(|item| item.is_valid(row));
    let exist = Vec::from_iter((0..old.len()).map(exists));
    let rows = (0..old.len()).filter(|&row| exist[row]);
    let cells = Vec::from_iter(rows.flat_map(|row| (0..items.len()).map(move |item| (item, row))));
    let offsets = OffsetBuffer::from_lengths(exist.iter().map(|&it| usize::from(it) * items.len()));
    let values = interleave(items, &cells)?;
    Ok(Arc::new(ListArray::try_new(field.clone(), offsets, values, Some(exist.into()))?))
}
