//! svmlight: on each line a label, and then `index:value` for each value that is not zero.

use std::io::BufRead;

use anyhow::{Context, Result, bail, ensure};

use crate::wording::quoted;
use crate::{MOST_COLUMNS, Sparse};

/// Whether the first lines are in this form. A table of times such as `7 09:30` only seems to be.
pub fn recognises(opening: &str) -> bool {
    let is_pair = |word: &str| {
        word.split_once(':').is_some_and(|(index, value)| {
            (index == "qid" || index.parse::<u64>().is_ok()) && value.parse::<f32>().is_ok()
        })
    };
    let is_time = |word: &str| {
        word.split_once(':').is_some_and(|(hour, minute)| {
            word.len() == 5 && hour < "24" && minute.len() == 2 && minute < "60"
        })
    };
    let lines = opening.lines().map(words).filter(|words| words.clone().next().is_some());
    let mut pairs = lines.flat_map(|words| words.skip(1)).take(10).peekable();
    pairs.peek().is_some() && pairs.clone().all(is_pair) && !pairs.all(is_time)
}

fn words(line: &str) -> impl Iterator<Item = &str> + Clone {
    // A label such as `C#` keeps its mark.
    let begins_comment = |&at: &usize| {
        let word = line[..at].rsplit(char::is_whitespace).next().unwrap_or_default();
        word.is_empty() || word.contains(':') || word.parse::<f64>().is_ok()
    };
    let comment = line.match_indices('#').map(|(at, _)| at).find(begins_comment);
    line[..comment.unwrap_or(line.len())].split_whitespace()
}

pub fn read(text: impl BufRead) -> Result<Sparse> {
    let (mut labels, mut lines, mut entries, mut bounds) = (vec![], vec![], vec![], vec![0]);
    for (line, content) in (1..).zip(text.lines()) {
        let content = content?;
        let mut words = (1..).zip(words(&content)).peekable();
        if words.peek().is_none() {
            continue;
        }
        labels
            .push(words.next_if(|(_, word)| !word.contains(':')).unwrap_or_default().1.to_owned());
        for (place, word) in words.filter(|(_, word)| !word.starts_with("qid:")) {
            let place = || format!("line {line}, column {place}: {}", quoted(word));
            entries.push(entry(word).with_context(place)?);
        }
        lines.push(line);
        bounds.push(entries.len());
    }
    let indices = entries.iter().map(|&(index, _)| index as usize);
    let (Some(least), Some(largest)) = (indices.clone().min(), indices.max()) else {
        bail!("it has no `index:value` entries");
    };
    Ok(Sparse {
        first_index: least.min(1),
        end_index: largest + 1,
        labels: Some(labels),
        lines: Some(lines),
        entries: entries.into(),
        bounds: bounds.into(),
    })
}

fn entry(word: &str) -> Result<(u32, f32)> {
    let parse = |(index, value): (&str, &str)| index.parse::<u64>().ok().zip(value.parse().ok());
    let entry = word.split_once(':').and_then(parse).filter(|&(_, value)| f32::is_finite(value));
    let (index, value) =
        entry.context("expected a whole number, a colon and a number, as in 12:3")?;
    ensure!(
        index <= MOST_COLUMNS as u64,
        "the index is past the limit of {MOST_COLUMNS}; keep fewer words, and number them anew"
    );
    Ok((index as u32, value))
}
