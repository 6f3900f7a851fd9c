//! A sequence on each line and no names, as PSICOV and CCMpred take them.

use std::collections::HashSet;
use std::io::BufRead;

use anyhow::{Result, ensure};

use super::{Alignment, LowerCase, Sequence, is_filler, is_insertion};
use crate::memory;

const SHORTEST: usize = 4;

/// Whether most of the first lines are different words of one length, in capitals. As a table they
/// would be identifiers, with nothing to learn from.
pub fn recognises(opening: &str) -> bool {
    let lines = Vec::from_iter(opening.lines().map(str::trim).filter(|line| !is_filler(line)));
    let sites = |line: &str| {
        let is_residue = |letter: u8| letter.is_ascii_alphabetic() || b"-.*?".contains(&letter);
        let matches = line.bytes().filter(|letter| !is_insertion(letter)).count();
        line.bytes().all(is_residue).then_some(matches)
    };
    let Some(length) = lines.first().and_then(|first| sites(first)) else { return false };
    let alike = HashSet::<_>::from_iter(lines.iter().filter(|line| sites(line) == Some(length)));
    length >= SHORTEST && alike.len() > 1 && 2 * alike.len() > lines.len()
}

/// The sequences are named by their numbers, from 1.
pub fn read(text: impl BufRead, notes: &mut Vec<String>) -> Result<Alignment> {
    let mut sequences = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        let content = content?;
        if !is_filler(content.trim()) {
            let mut sequence = Sequence::new(&(sequences.len() + 1).to_string(), line);
            let words = content.split_whitespace();
            ensure!(
                words.clone().count() == 1 || words.clone().all(|word| word.len() == 1),
                "line {line} has several words; give one sequence on each line and no names, \
                 or save the alignment as FASTA or Stockholm"
            );
            sequence.extend(content.trim_end().trim_end_matches('*'), line, 0)?;
            memory::ensure_fits(sequences.len(), sequence.letters.len(), 2)?;
            sequences.push(sequence);
        }
    }
    Alignment::without_insertions(sequences, LowerCase::Unknown, notes)
}
