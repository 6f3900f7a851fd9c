//! Which columns of a file are inputs: chosen for the first file, and matched in every later one.

use std::collections::{BTreeSet, HashMap, VecDeque};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};

use super::file::File;
use super::identifier::Identifier;
use super::options::{Headings, folded};
use crate::format::{Contents, counted};

/// The columns of the first training file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub form: Form,
    width: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    header: Option<Vec<String>>,
    /// Columns that are not inputs, from 0.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    left_out: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Array,
    Table,
    Alignment,
}

impl Form {
    fn of(file: &File) -> Self {
        match file.contents {
            Contents::Array(_) => Self::Array,
            Contents::Sheet(_) => Self::Table,
            Contents::Alignment(_) => Self::Alignment,
        }
    }
}

impl Layout {
    /// Every `offered` column is an input, unless it is empty or an identifier.
    pub fn choose(file: &mut File, offered: &[usize]) -> Result<Self> {
        let Headings { names, width } = file.headings();
        let (mut inputs, mut notes) = (BTreeSet::new(), Vec::new());
        // Where all columns count upward, that is what the data is like.
        let all_count = offered.iter().all(|&it| file.identifier(it) == Some(Identifier::Counter));
        for &column in offered {
            let holds = match file.identifier(column) {
                _ if file.is_empty(column) => "nothing",
                Some(identifier) if !all_count => identifier.description(),
                _ => {
                    inputs.insert(column);
                    continue;
                }
            };
            let label = file.headings().label(column);
            notes.push(format!("column {label} holds {holds}, so it is no input"));
        }
        ensure!(!inputs.is_empty(), "no column of numbers is left to learn from");
        let left_out = (0..width).filter(|column| !inputs.contains(column)).collect();
        let header = names.map(<[String]>::to_vec);
        file.notes.extend(notes);
        Ok(Self { form: Form::of(file), width, header, left_out })
    }

    pub fn headings(&self) -> Headings<'_> {
        Headings { names: self.header.as_deref(), width: self.width }
    }

    /// The file's column for each input.
    pub fn inputs(&self) -> Vec<usize> {
        (0..self.width).filter(|column| !self.left_out.contains(column)).collect()
    }

    /// The column of another file for each input, from among those `offered`.
    pub fn find_in(&self, file: &mut File, offered: &[usize]) -> Result<Vec<usize>> {
        match (self.form == Form::Alignment, Form::of(file) == Form::Alignment) {
            (true, false) => bail!("it holds numbers where sequences are expected; give FASTA"),
            (false, true) => bail!("it holds sequences where numbers are expected; give a table"),
            _ if self.header.is_some() && file.headings().names.is_some() => {
                self.find_by_name(file, offered)
            }
            _ => self.find_by_position(file, offered),
        }
    }

    fn find_by_name(&self, file: &mut File, offered: &[usize]) -> Result<Vec<usize>> {
        let (ours, theirs, inputs) = (self.headings(), file.headings(), self.inputs());
        let mut found = vec![None; self.width];
        let mut spare: BTreeSet<usize> = offered.iter().copied().collect();
        // Exact spellings go first, so that `t` and `T` can both be columns.
        for spelling in [str::to_owned, folded] {
            let key = |headings: Headings, column| headings.name(column).map(spelling);
            let mut by_name: HashMap<_, VecDeque<usize>> = HashMap::new();
            for &column in &spare {
                by_name.entry(key(theirs, column)).or_default().push_back(column);
            }
            for (column, slot) in found.iter_mut().enumerate().filter(|(_, slot)| slot.is_none()) {
                let is_wanted = ours.name(column).is_some() || !self.left_out.contains(&column);
                let namesakes = by_name.get_mut(&key(ours, column)).filter(|_| is_wanted);
                *slot = namesakes.and_then(VecDeque::pop_front);
                slot.inspect(|taken| _ = spare.remove(taken));
            }
        }
        let missing: Vec<_> = inputs.iter().copied().filter(|&it| found[it].is_none()).collect();
        ensure!(
            missing.is_empty(),
            "it lacks {} of the training data; add what is missing, or correct the header",
            ours.phrase(&missing)
        );
        let is_news =
            |column: &usize| file.identifier(*column).is_none() && !file.is_empty(*column);
        let extra: Vec<_> = spare.into_iter().filter(is_news).collect();
        if !extra.is_empty() {
            let note = format!("left out {}, which the training data lacks", theirs.phrase(&extra));
            file.notes.push(note);
        }
        Ok(inputs.into_iter().filter_map(|column| found[column]).collect())
    }

    /// The file may have just the inputs, or the training file's columns, or identifiers of its own.
    fn find_by_position(&self, file: &File, offered: &[usize]) -> Result<Vec<usize>> {
        let (inputs, width) = (self.inputs(), file.headings().width);
        let without = |drop: &dyn Fn(usize) -> bool| -> Vec<usize> {
            offered.iter().copied().filter(|&column| !drop(column)).collect()
        };
        let is_name = |it| file.identifier(it).is_some_and(|kind| kind != Identifier::Counter);
        let unnamed = without(&is_name);
        let found = unnamed.len();
        let readings = [
            unnamed,
            without(&|column| width != self.width || self.left_out.contains(&column)),
            without(&|column| is_name(column) || file.is_empty(column)),
            without(&|column| file.identifier(column).is_some() || file.is_empty(column)),
            offered.to_vec(),
        ];
        let expected = inputs.len();
        if let Some(columns) = readings.into_iter().find(|columns| columns.len() == expected) {
            return Ok(columns);
        }
        let (noun, cure) = match self.form {
            Form::Alignment => ("site", "align it to the training sequences"),
            _ if found > expected => ("column", "leave out the extra ones with --ignore"),
            _ => ("column", "give rows with the same columns"),
        };
        bail!("it has {} where the training data has {expected}; {cure}", counted(found, noun))
    }
}
