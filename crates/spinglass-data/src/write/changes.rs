//! The cells that are filled into a table of typed columns.

use std::collections::BTreeMap;

use crate::{Column, DateFormat, Frame, Style, digits};

/// What a cell becomes.
pub enum Filling<'a> {
    /// With the style of its column, if that is text.
    Number(f64, Style),
    /// A word.
    Text(&'a str),
    /// In seconds.
    Date(f64, &'a DateFormat),
}

/// The new cells of one column.
#[derive(Default)]
pub struct Change {
    /// Where they go.
    pub rows: Vec<usize>,
    /// What goes there.
    pub texts: Vec<String>,
}

/// A frame, and the cells that are filled into it.
pub struct Changes {
    /// As it was read.
    pub frame: Frame,
    /// For the columns that have any.
    pub by_column: BTreeMap<usize, Change>,
}

impl Changes {
    /// With no change yet.
    pub fn to(frame: Frame) -> Self {
        Self { frame, by_column: BTreeMap::new() }
    }

    /// Fills these columns of one row.
    pub fn add(&mut self, row: usize, cells: &[(usize, Filling)]) {
        for (column, filling) in cells {
            let change = self.by_column.entry(*column).or_default();
            change.rows.push(row);
            change.texts.push(match *filling {
                Filling::Text(text) => text.to_owned(),
                Filling::Date(seconds, format) => format.spell(seconds),
                Filling::Number(number, style) => match self.frame.fields()[*column].is_text() {
                    true => style.spell(number),
                    false => digits(number),
                },
            });
        }
    }

    /// The new cells of one column, as numbers if they are and it is not text.
    pub fn new_cells(&self, place: usize) -> Column {
        let texts = self.by_column.get(&place).map_or(&[][..], |change| &change.texts);
        match texts.iter().map(|text| text.parse()).collect() {
            Ok(numbers) if !self.frame.fields()[place].is_text() => Column::Numbers(numbers),
            _ => Column::Words(texts.iter().cloned().map(Some).collect()),
        }
    }

    /// One whole column, as it is to be.
    pub fn column(&self, place: usize) -> Column {
        let mut column = self.frame.fields()[place].to_column();
        if let Some(Change { rows, texts }) = self.by_column.get(&place) {
            rows.iter().zip(texts).for_each(|(&row, text)| column.set(row, text));
        }
        column
    }

    /// The named columns, with the changes made.
    pub fn columns(&self) -> Vec<(String, Column)> {
        let names = self.frame.fields().iter().map(|field| field.name.clone());
        names.enumerate().map(|(place, name)| (name, self.column(place))).collect()
    }
}
