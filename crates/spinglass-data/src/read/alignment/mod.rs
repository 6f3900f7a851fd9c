//! Aligned sequences, and what their formats share.

pub mod bare;
pub(crate) mod blocks;
pub mod fasta;

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};

use crate::wording::quoted;

const DROPPED: &str = "lower case and `.` mark insertions, which are dropped";
const CAPITALISED: &str = "lower case is read as capitals, and `.` as a gap";

/// Sequences of one length, in capitals, with `-` for a gap.
pub struct Alignment {
    /// Of each sequence.
    pub names: Vec<String>,
    /// The line where each sequence begins.
    pub lines: Vec<u32>,
    /// The length of each.
    pub sites: usize,
    /// One sequence after another.
    pub letters: Vec<u8>,
    /// For each sequence, the site that follows each of its inserted residues.
    pub insertions: Vec<Vec<u32>>,
}

/// What lower case and `.` stand for.
#[derive(PartialEq)]
pub enum LowerCase {
    /// As in A2M and A3M.
    Insertions,
    /// Under other names, some programs write insertions so, and others plain residues.
    Unknown,
}

struct Sequence {
    name: String,
    line: u32,
    letters: Vec<u8>,
    insertions: Vec<u32>,
}

impl Sequence {
    fn new(name: &str, line: u32) -> Self {
        Self { name: name.to_owned(), line, letters: Vec::new(), insertions: Vec::new() }
    }

    fn drop_insertions(&mut self, mut is_inserted: impl FnMut(&u8) -> bool) {
        let mut sites = 0;
        self.letters.retain(|letter| {
            let is_site = !is_inserted(letter);
            self.insertions.extend((!is_site && letter.is_ascii_alphabetic()).then_some(sites));
            sites += u32::from(is_site);
            is_site
        });
    }

    /// Adds the residues of `text`, which stands after `indent` characters of its line.
    fn extend(&mut self, text: &str, line: u32, indent: usize) -> Result<()> {
        for (column, letter) in (indent + 1..).zip(text.chars()) {
            match letter {
                'A'..='Z' | 'a'..='z' | '-' | '.' | '*' | '?' => self.letters.push(letter as u8),
                _ if letter.is_whitespace() => {}
                _ => bail!(
                    "line {line}, column {column}: {letter:?} is not a residue; write a gap as `-`"
                ),
            }
        }
        Ok(())
    }
}

impl Alignment {
    /// Drops each sequence's own insertions, if that is what its lower case and dots are.
    fn without_insertions(
        mut sequences: Vec<Sequence>,
        case: LowerCase,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let letters = || sequences.iter().flat_map(|sequence| &sequence.letters);
        if letters().any(is_insertion) {
            let has_capitals = letters().any(u8::is_ascii_uppercase);
            let matches = |it: &Sequence| it.letters.iter().filter(|it| !is_insertion(it)).count();
            let first = matches(&sequences[0]);
            let even_without = sequences.iter().all(|it| matches(it) == first);
            let drop = has_capitals && (case == LowerCase::Insertions || even_without);
            sequences
                .iter_mut()
                .for_each(|it| it.drop_insertions(|letter| drop && is_insertion(letter)));
            notes.push(if drop { DROPPED } else { CAPITALISED }.into());
        }
        Self::new(sequences)
    }

    fn new(mut sequences: Vec<Sequence>) -> Result<Self> {
        let state = |&letter: &u8| if letter == b'.' { b'-' } else { letter.to_ascii_uppercase() };
        Ok(Self {
            sites: common_length(&sequences)?,
            letters: sequences.iter().flat_map(|sequence| &sequence.letters).map(state).collect(),
            lines: sequences.iter().map(|sequence| sequence.line).collect(),
            insertions: sequences.iter_mut().map(|it| std::mem::take(&mut it.insertions)).collect(),
            names: sequences.into_iter().map(|sequence| sequence.name).collect(),
        })
    }
}

pub(crate) fn is_filler(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', ';'])
}

fn is_insertion(letter: &u8) -> bool {
    letter.is_ascii_lowercase() || *letter == b'.'
}

/// Blames the first sequence that differs from most, which may be the very first.
fn common_length(sequences: &[Sequence]) -> Result<usize> {
    let mut tally = BTreeMap::new();
    for sequence in sequences {
        *tally.entry(sequence.letters.len()).or_insert(0) += 1;
    }
    let sites = tally.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(sites, _)| sites);
    ensure!(sites > 0, "it holds no sequences; each needs a `>name` line and then its letters");
    if let Some(odd) = sequences.iter().find(|sequence| sequence.letters.len() != sites) {
        bail!(
            "line {}: the sequence {} has length {} where others have {sites}; align them first",
            odd.line,
            quoted(&odd.name),
            odd.letters.len()
        );
    }
    Ok(sites)
}
