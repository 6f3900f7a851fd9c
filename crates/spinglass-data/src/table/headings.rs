//! A file's columns, by name and by number.

use std::borrow::Cow;
use std::collections::BTreeSet;

use crate::wording::{listed, quoted};
use anyhow::{Result, bail, ensure};
use unicode_normalization::UnicodeNormalization;

/// A file's columns, as flags and messages refer to them.
#[derive(Clone, Copy)]
pub struct Headings<'a> {
    /// The header, if there is one.
    pub names: Option<&'a [String]>,
    /// The number of columns.
    pub width: usize,
}

impl<'a> Headings<'a> {
    /// A column's heading.
    pub fn name(self, column: usize) -> Option<&'a str> {
        self.names.map(|names| names[column].as_str()).filter(|name| !name.is_empty())
    }

    /// The quoted name, or else the number from 1.
    pub fn label(self, column: usize) -> String {
        self.name(column).map_or_else(|| (column + 1).to_string(), quoted)
    }

    /// "column 3", or "columns `age`, `height`".
    pub fn phrase(self, columns: &[usize]) -> String {
        let noun = if columns.len() == 1 { "column" } else { "columns" };
        format!("{noun} {}", listed(columns.iter().map(|&column| self.label(column))))
    }

    /// The columns in a list such as `age,3-5`. A name wins over a number, and may hold commas.
    pub fn select(self, list: &str) -> Result<BTreeSet<usize>> {
        let mut columns = self.called(list);
        if columns.is_empty() {
            for item in list.split(',').filter(|item| !item.trim().is_empty()) {
                let named = Some(self.called(item)).filter(|it| !it.is_empty());
                let named = named.unwrap_or_else(|| self.parts_of(item.trim()));
                columns.extend(if named.is_empty() { self.numbered(item.trim())? } else { named });
            }
        }
        Ok(columns)
    }

    /// The columns that a struct or a list has become, such as `point.1` and `point.2`.
    fn parts_of(self, whole: &str) -> BTreeSet<usize> {
        let is_part = |name: &str| name.strip_prefix(whole).is_some_and(|it| it.starts_with('.'));
        let columns = (0..self.width).filter(|&column| self.name(column).is_some_and(is_part));
        // A number names a column by its place, even beside headings such as `1.5`.
        columns.filter(|_| !whole.starts_with(char::is_numeric)).collect()
    }

    /// The columns with this heading: as it is written, or else in any letter case.
    pub fn called(self, name: &str) -> BTreeSet<usize> {
        let find = |spelling: fn(&str) -> String| -> BTreeSet<usize> {
            let wanted = Some(spelling(name.trim()));
            (0..self.width).filter(|&column| self.name(column).map(spelling) == wanted).collect()
        };
        Some(find(str::to_owned)).filter(|exact| !exact.is_empty()).unwrap_or_else(|| find(folded))
    }

    fn numbered(self, range: &str) -> Result<BTreeSet<usize>> {
        let width = self.width;
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        let (Ok(first), Ok(last)) = (first.trim().parse::<usize>(), last.trim().parse()) else {
            let cure = match self.names {
                Some(_) => format!("pick from {}", listed((0..width).map(|it| self.label(it)))),
                None => format!("with no header, give numbers from 1 to {width}"),
            };
            bail!("there is no column {}; {cure}", quoted(range));
        };
        ensure!(
            1 <= first && first <= last && last <= width,
            "there is no column {range}; the numbers run from 1 to {width}"
        );
        Ok((first - 1..last).collect())
    }
}

/// A name without the differences of case, spacing and composed accents that retyping brings.
pub fn folded(name: &str) -> String {
    // Normalising is slow, and changes no ASCII.
    let name: Cow<str> = if name.is_ascii() { name.into() } else { name.nfkc().collect() };
    let is_gap = |it: char| it.is_whitespace() || it == '_';
    if !name.contains(is_gap) {
        return name.to_lowercase();
    }
    Vec::from_iter(name.split(is_gap).filter(|it| !it.is_empty())).join(" ").to_lowercase()
}
