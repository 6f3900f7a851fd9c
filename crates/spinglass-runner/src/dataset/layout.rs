//! Which columns of a file are inputs: chosen for the first file, and matched in every later one.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use spinglass_data::{
    DateFormat, Headings, MOST_COLUMNS, Missing, Picture, Style, Table as Contents, Vocabulary,
    folded,
};

use super::claims::Claims;
use super::file::File;
use super::options::ReadOptions;
use super::role::Role;
use crate::wording::counted;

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
    /// The one of those that held the labels.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    labels: Option<usize>,
    /// The one that said whose each row was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub group: Option<usize>,
    /// If each row is an image.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub picture: Option<Picture>,
    /// What a sparse file calls its first column.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first_index: Option<usize>,
    /// Which cells are missing values.
    #[serde(default = "as_in_version_1")]
    pub missing: Missing,
    /// Whether the user said that the first row is data.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_no_header: bool,
    /// Whether some input was a typed duration, which was read in seconds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub had_durations: bool,
    /// The columns whose numbers were not written plainly, in order, and how they were.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub styles: Vec<(usize, Style)>,
    /// Likewise the inputs that held dates or times, which are read in seconds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dates: Vec<(usize, DateFormat)>,
}

fn as_in_version_1() -> Missing {
    Missing::AnyCase
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    Array,
    Sparse,
    Table,
    Alignment,
}

impl Form {
    fn of(file: &File) -> Self {
        match file.contents {
            Contents::Array(_) => Self::Array,
            Contents::Sparse(_) => Self::Sparse,
            Contents::Columns(_) => Self::Table,
            Contents::Alignment(_) => Self::Alignment,
        }
    }
}

impl Layout {
    /// Every offered column that describes its rows is an input, and so are the `forced` ones.
    pub fn choose(
        file: &mut File,
        claims: &Claims,
        forced: &BTreeSet<usize>,
        options: &ReadOptions,
    ) -> Result<Self> {
        let Headings { names, width } = file.headings();
        let (mut inputs, mut reasons) = (BTreeSet::new(), BTreeMap::<_, Vec<usize>>::new());
        // Where all columns are consecutive numbers, that is what the data is like.
        let all_count = claims.offered.iter().all(|&it| file.role(it) == Role::Counter);
        for &column in &claims.offered {
            match file.role(column).reason_to_leave_out() {
                Some(reason) if !all_count && !forced.contains(&column) => {
                    reasons.entry(reason).or_default().push(column);
                }
                _ => _ = inputs.insert(column),
            }
        }
        let mut reasons = Vec::from_iter(reasons);
        reasons.sort_by_key(|(_, columns)| columns[0]);
        let notes = reasons.iter().map(|(holds, columns)| {
            let (phrase, is_one) = (file.headings().phrase(columns), columns.len() == 1);
            let [verb, subject] = if is_one {
                ["holds", "it is not an input"]
            } else {
                ["hold", "they are not inputs"]
            };
            format!("{phrase} {verb} {holds}, so {subject}")
        });
        let notes: Vec<String> = notes.collect();
        let why: String = notes.iter().map(|note| format!("; {note}")).collect();
        ensure!(!inputs.is_empty(), "no column is left to learn from{why}");
        let is_unasked = |it: &usize| file.role(*it) == Role::Ranks && !forced.contains(it);
        let ranks = Vec::from_iter(inputs.iter().copied().filter(is_unasked));
        let rank_note = (!ranks.is_empty()).then(|| {
            let phrase = file.headings().phrase(&ranks);
            format!("the consecutive numbers of {phrase} are learned; if they only name the rows, use ‹ignore›")
        });
        let (picture, first_index) = match &file.contents {
            Contents::Array(array) => (array.picture.filter(|_| inputs.len() == width), None),
            Contents::Sparse(sparse) if sparse.lacks_width() => (None, Some(sparse.first_index)),
            _ => (None, None),
        };
        let left_out = (0..width).filter(|column| !inputs.contains(column)).collect();
        let (header, labels) = (names.map(<[String]>::to_vec), claims.labels);
        notes.into_iter().for_each(|note| file.omit(note));
        file.notes.extend(rank_note);
        Ok(Self {
            form: Form::of(file),
            width,
            header,
            left_out,
            labels,
            group: claims.group,
            picture,
            first_index,
            missing: options.missing_or(&Missing::Usual),
            had_no_header: options.header == Some(false),
            had_durations: inputs.iter().any(|&input| file.column_is(input, |it| it.is_duration)),
            styles: Vec::new(),
            dates: file.dates.clone().into_iter().collect(),
        })
    }

    /// Whether a stored one makes sense.
    pub(crate) fn is_sound(&self) -> bool {
        let sides =
            |it: Picture| [1, 3].contains(&it.channels) && it.width.max(it.height) <= self.width;
        self.width <= MOST_COLUMNS + 1
            && self.header.as_ref().is_none_or(|names| names.len() == self.width)
            && self
                .left_out
                .iter()
                .chain(&self.labels)
                .chain(&self.group)
                .all(|&column| column < self.width)
            && self.picture.is_none_or(sides)
            && self.first_index <= Some(1)
    }

    pub fn headings(&self) -> Headings<'_> {
        Headings { names: self.header.as_deref(), width: self.width }
    }

    /// How a column's numbers were written.
    pub fn style(&self, column: usize) -> Style {
        let found = self.styles.binary_search_by_key(&column, |&(column, _)| column);
        found.map_or(Style::default(), |at| self.styles[at].1)
    }

    /// How a column's dates were written, if it held any.
    pub fn date_format(&self, column: usize) -> Option<&DateFormat> {
        self.dates.iter().find(|(own, _)| *own == column).map(|(_, format)| format)
    }

    /// What the training file called its labels.
    pub(crate) fn label_name(&self) -> Option<&str> {
        self.headings().name(self.labels?)
    }

    /// The column of another file that stands where the labels did.
    pub fn labels_in(&self, theirs: Headings) -> Option<usize> {
        self.column_in(theirs, self.labels?)
    }

    /// The same for any column that is no input.
    pub fn column_in(&self, theirs: Headings, column: usize) -> Option<usize> {
        match (self.headings().name(column), theirs.names) {
            (Some(name), Some(_)) => theirs.called(name).first().copied(),
            _ => Some(column).filter(|_| theirs.width == self.width),
        }
    }

    /// The file's column for each input.
    pub fn inputs(&self) -> Vec<usize> {
        (0..self.width).filter(|column| !self.left_out.contains(column)).collect()
    }

    /// The column of another file for each input, from among those `offered`. Some inputs have `words`.
    pub fn find_in(
        &self,
        file: &mut File,
        offered: &[usize],
        words: &BTreeMap<usize, Vocabulary>,
    ) -> Result<Vec<usize>> {
        match (self.form == Form::Alignment, Form::of(file) == Form::Alignment) {
            (true, false) => bail!("it holds numbers where sequences are expected; give FASTA"),
            (false, true) => bail!("it holds sequences where numbers are expected; give a table"),
            _ if self.header.is_some() && file.headings().names.is_some() => {
                self.find_by_name(file, offered)
            }
            _ => self.find_by_position(file, offered, words),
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
                let is_wanted = ours.name(column).is_some()
                    || !self.left_out.contains(&column)
                    || theirs.width == self.width;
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
        let is_news = |column: &usize| {
            file.role(*column).reason_to_leave_out().is_none() && file.role(*column) != Role::Dates
        };
        let extra: Vec<_> = spare.into_iter().filter(is_news).collect();
        if !extra.is_empty() {
            let note = format!("left out {}, which the training data lacks", theirs.phrase(&extra));
            file.notes.push(note);
        }
        Ok(inputs.into_iter().filter_map(|column| found[column]).collect())
    }

    /// A file as wide as the training file is laid out like it, unless it has names where that had numbers.
    /// Any other loses as many columns as it has to spare, from among those that could be no input.
    fn find_by_position(
        &self,
        file: &mut File,
        offered: &[usize],
        words: &BTreeMap<usize, Vocabulary>,
    ) -> Result<Vec<usize>> {
        let (inputs, expected) = (self.inputs(), self.width - self.left_out.len());
        let begins_with_input = words.get(&0).map_or(Ok(false), |it| file.begins_with(it))?;
        let is_name = |column| match column {
            0 => file.begins_with_names(),
            _ => matches!(file.role(column), Role::Names | Role::Dates),
        };
        let held_numbers =
            |input, column| !words.contains_key(&input) && self.date_format(column).is_none();
        let has_own_names =
            (0..).zip(&inputs).any(|(input, &it)| is_name(it) && held_numbers(input, it));
        let is_offered = |column: &usize| offered.binary_search(column).is_ok();
        let is_shifted = has_own_names || (begins_with_input && inputs[0] > 0);
        if file.headings().width == self.width && inputs.iter().all(is_offered) && !is_shifted {
            return Ok(inputs);
        }
        // In a few rows, a category passes for identifiers and any column may be empty.
        let doubt = |column: usize| match file.role(column) {
            _ if column == 0 && begins_with_input => None,
            Role::Dates if !self.dates.is_empty() => Some(4),
            _ if column == 0 && is_name(0) => Some(0),
            Role::Empty if column + 1 == file.headings().width => Some(0),
            Role::Dates => Some(0),
            Role::Names => Some(1),
            Role::Empty => Some(2),
            Role::Counter | Role::Ranks => Some(3),
            _ => None,
        };
        let mut spare = Vec::from_iter(offered.iter().filter_map(|&it| Some((doubt(it)?, it))));
        spare.sort_unstable();
        let surplus = offered.len().saturating_sub(expected);
        let is_clear =
            spare.get(surplus).is_none_or(|kept| surplus == 0 || spare[surplus - 1].0 < kept.0);
        spare.truncate(if is_clear { surplus } else { 0 });
        let spare = BTreeSet::from_iter(spare.into_iter().map(|(_, column)| column));
        let columns = Vec::from_iter(offered.iter().copied().filter(|it| !spare.contains(it)));
        let found = columns.len();
        if found == expected {
            return Ok(columns);
        }
        let (noun, cure) = match self.form {
            Form::Alignment => ("site", "align it to the training sequences"),
            _ if found > expected => ("column", "leave out the extra ones with ‹ignore›"),
            _ => ("column", "give rows with the same columns"),
        };
        bail!("it has {} where the training data has {expected}; {cure}", counted(found, noun))
    }
}
