//! Stockholm and Clustal: blocks of lines, each with a name and the next part of that sequence.

use std::collections::HashMap;
use std::io::BufRead;

use anyhow::{Context, Result, ensure};

use super::{Alignment, CAPITALISED, DROPPED, Sequence, common_length, is_insertion};
use crate::memory;

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Stockholm,
    Clustal,
}

impl Style {
    /// The one that the first line announces.
    pub fn of(opening: &str) -> Option<Self> {
        let first = opening.trim_start().lines().next()?.to_ascii_lowercase();
        if first.strip_prefix('#').is_some_and(|it| it.trim_start().starts_with("stockholm 1.")) {
            return Some(Self::Stockholm);
        }
        let is_clustal = first.starts_with("clustal ")
            || first.trim_end() == "clustal"
            || (first.starts_with("muscle ") && first.contains("multiple sequence alignment"));
        is_clustal.then_some(Self::Clustal)
    }
}

pub fn read(text: impl BufRead, style: Style, notes: &mut Vec<String>) -> Result<Alignment> {
    let mut sequences = read_sequences(text, style)?;
    ensure!(!sequences.is_empty(), "it holds no sequences");
    let sites = common_length(&sequences)?;
    let inserted = insertion_columns(&sequences, sites);
    if inserted.contains(&true) {
        for sequence in &mut sequences {
            let mut inserted = inserted.iter();
            sequence.drop_insertions(|_| inserted.next() != Some(&false));
        }
        notes.push(DROPPED.into());
    } else if sequences.iter().flat_map(|sequence| &sequence.letters).any(is_insertion) {
        notes.push(CAPITALISED.into());
    }
    Alignment::new(sequences)
}

fn read_sequences(text: impl BufRead, style: Style) -> Result<Vec<Sequence>> {
    let (mut sequences, mut places) = (Vec::<Sequence>::new(), HashMap::new());
    let (mut has_begun, mut has_ended) = (style == Style::Stockholm, false);
    for (line, content) in (1..).zip(text.lines()) {
        let content = content?;
        let trimmed = content.trim();
        // Clustal marks conserved sites on a line of their own.
        let is_marks = trimmed.chars().all(|it| it.is_whitespace() || "*:.".contains(it));
        if is_marks || trimmed.starts_with('#') || !std::mem::replace(&mut has_begun, true) {
            continue;
        }
        ensure!(!has_ended, "line {line} begins a second alignment; save each in its own file");
        if trimmed == "//" {
            has_ended = true;
            continue;
        }
        let (name, part) = trimmed.split_once(char::is_whitespace).with_context(|| {
            format!("line {line} has one word, where it needs a name, a space and the residues")
        })?;
        let indent = content.trim_end().chars().count() - part.chars().count();
        let part = match style {
            Style::Stockholm => part.replace(['~', '_'], "."),
            // It may count the residues so far.
            Style::Clustal => part.trim_end_matches(|it: char| it.is_ascii_digit()).to_owned(),
        };
        let place = *places.entry(name.to_owned()).or_insert_with(|| {
            sequences.push(Sequence::new(name, line));
            sequences.len() - 1
        });
        sequences[place].extend(&part, line, indent)?;
        memory::ensure_fits(sequences.len(), sequences[place].letters.len(), 2)?;
    }
    ensure!(
        has_ended || style == Style::Clustal,
        "it does not end in `//`, so it may be cut short; copy it again, or add that line"
    );
    Ok(sequences)
}

/// Pfam's seed alignments write every gap as `.`, so only a whole column can be an insertion: one
/// with no capital, and not of plain gaps alone.
fn insertion_columns(sequences: &[Sequence], sites: usize) -> Vec<bool> {
    let (mut has_capital, mut has_insertion) = (vec![false; sites], vec![false; sites]);
    for (site, letter) in sequences.iter().flat_map(|it| it.letters.iter().enumerate()) {
        has_capital[site] |= letter.is_ascii_uppercase();
        has_insertion[site] |= is_insertion(letter);
    }
    let uses_case = has_capital.contains(&true);
    (0..sites).map(|site| uses_case && has_insertion[site] && !has_capital[site]).collect()
}
