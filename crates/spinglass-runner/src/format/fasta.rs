//! Aligned sequences as FASTA, A2M or A3M.

use std::collections::BTreeMap;
use std::io::{BufRead, Write};

use anyhow::{Context, Result, bail, ensure};

use crate::memory;
use crate::wording::quoted;

/// Sequences of one length, in capitals, with `-` for a gap.
pub struct Alignment {
    pub names: Vec<String>,
    /// The line of each name.
    pub lines: Vec<u32>,
    pub sites: usize,
    pub letters: Vec<u8>,
}

/// What lower case and `.` stand for.
#[derive(PartialEq)]
pub enum LowerCase {
    /// As in A2M and A3M.
    Insertions,
    /// Under the name FASTA, some programs write insertions so, and others plain residues.
    Unknown,
}

struct Sequence {
    name: String,
    line: u32,
    letters: Vec<u8>,
}

pub fn is_filler(line: &str) -> bool {
    line.is_empty() || line.starts_with(['#', ';'])
}

pub fn read(text: impl BufRead, case: LowerCase, notes: &mut Vec<String>) -> Result<Alignment> {
    let mut sequences = read_sequences(text)?;
    let letters = || sequences.iter().flat_map(|sequence| &sequence.letters);
    if letters().any(is_insertion) {
        let has_capitals = letters().any(u8::is_ascii_uppercase);
        let matches = |it: &Sequence| it.letters.iter().filter(|it| !is_insertion(it)).count();
        let even_without = sequences.iter().all(|it| matches(it) == matches(&sequences[0]));
        let drop = has_capitals && (case == LowerCase::Insertions || even_without);
        for Sequence { letters, .. } in &mut sequences {
            letters.retain(|letter| !(drop && is_insertion(letter)));
            letters.make_ascii_uppercase();
            letters.iter_mut().filter(|letter| **letter == b'.').for_each(|dot| *dot = b'-');
        }
        notes.push(match drop {
            true => "lower case and `.` mark insertions, which are dropped".into(),
            false => "lower case is read as capitals, and `.` as a gap".into(),
        });
    }
    Ok(Alignment {
        sites: common_length(&sequences)?,
        letters: sequences.iter().flat_map(|sequence| &sequence.letters).copied().collect(),
        lines: sequences.iter().map(|sequence| sequence.line).collect(),
        names: sequences.into_iter().map(|sequence| sequence.name).collect(),
    })
}

fn is_insertion(letter: &u8) -> bool {
    letter.is_ascii_lowercase() || *letter == b'.'
}

fn read_sequences(text: impl BufRead) -> Result<Vec<Sequence>> {
    let mut sequences = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        let content = content?;
        if is_filler(content.trim()) {
            continue;
        }
        if let Some(name) = content.trim().strip_prefix('>') {
            let name = name.trim_start_matches('>').trim().to_owned();
            sequences.push(Sequence { name, line, letters: Vec::new() });
            continue;
        }
        let count = sequences.len();
        let Sequence { letters, .. } = sequences.last_mut().with_context(|| {
            format!("line {line} comes before any `>name` line; remove it, or give it a name")
        })?;
        // A closing `*` marks the stop codon, not a site.
        for (column, letter) in (1..).zip(content.trim_end().trim_end_matches('*').chars()) {
            match letter {
                'A'..='Z' | 'a'..='z' | '-' | '.' | '*' | '?' => letters.push(letter as u8),
                _ if letter.is_whitespace() => {}
                _ => bail!(
                    "line {line}, column {column}: {letter:?} is not a residue; write a gap as `-`"
                ),
            }
        }
        memory::ensure_fits(count, letters.len(), 2)?;
    }
    Ok(sequences)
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

/// Writes one sequence, on one line.
pub fn write(out: &mut dyn Write, name: &str, letters: &str) -> Result<()> {
    Ok(writeln!(out, ">{name}\n{letters}")?)
}
