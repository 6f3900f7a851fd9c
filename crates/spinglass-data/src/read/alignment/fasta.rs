//! FASTA, A2M and A3M: a `>name` line, and then that sequence.

use std::io::{BufRead, Write};

use anyhow::{Context, Result};

use super::{Alignment, LowerCase, Sequence, is_filler};
use crate::memory;
use crate::wording::{listed, quoted};

/// The records in which HH-suite keeps secondary structure and solvent accessibility.
const ANNOTATIONS: [&str; 6] = ["ss_pred", "ss_conf", "ss_dssp", "sa_dssp", "aa_pred", "aa_dssp"];

pub(crate) fn recognises(opening: &str) -> bool {
    let mut lines = opening.lines().map(without_nul);
    !lines.clone().any(|line| line.contains('\0'))
        && lines.find(|it| !is_filler(it.trim())).is_some_and(|it| it.trim().starts_with('>'))
}

/// MMseqs2 and HH-suite end each alignment of a database with one.
fn without_nul(line: &str) -> &str {
    line.trim_matches('\0')
}

pub(crate) fn read(
    text: impl BufRead,
    case: LowerCase,
    notes: &mut Vec<String>,
) -> Result<Alignment> {
    let (mut sequences, mut skipped, mut is_annotation) = (Vec::new(), Vec::new(), false);
    for (line, content) in (1..).zip(text.lines()) {
        let content = content?;
        let content = without_nul(&content);
        if let Some(name) = content.trim().strip_prefix('>') {
            let name = name.trim_start_matches('>').trim();
            let first_word = name.split_whitespace().next().unwrap_or_default();
            is_annotation = ANNOTATIONS.contains(&first_word);
            match is_annotation {
                true => skipped.push(quoted(first_word)),
                false => sequences.push(Sequence::new(name, line)),
            }
        } else if !is_annotation && !is_filler(content.trim()) {
            let count = sequences.len();
            let sequence = sequences.last_mut().with_context(|| {
                format!("line {line} comes before any `>name` line; remove it, or give it a name")
            })?;
            // A closing `*` marks the stop codon, not a site.
            sequence.extend(content.trim_end().trim_end_matches('*'), line, 0)?;
            memory::ensure_fits(count, sequence.letters.len(), 2)?;
        }
    }
    if !skipped.is_empty() {
        notes.push(format!("skipped annotations, which are not sequences: {}", listed(skipped)));
    }
    Alignment::without_insertions(sequences, case, notes)
}

/// Writes one sequence, on one line.
pub fn write(out: &mut dyn Write, name: &str, letters: &str) -> Result<()> {
    Ok(writeln!(out, ">{name}\n{letters}")?)
}
