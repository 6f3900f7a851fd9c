//! A string of zeros and ones on each line, as samplers and quantum computers write their states.

use std::io::BufRead;

use anyhow::{Result, ensure};

use crate::{Array, MOST_COLUMNS, Values, memory};

/// Two digits may as well be the numbers 10 and 11.
const SHORTEST: usize = 3;

fn is_filler(line: &str) -> bool {
    line.is_empty() || line.starts_with('#')
}

fn has_bits(line: &str, count: usize) -> bool {
    line.len() == count && line.bytes().all(|digit| matches!(digit, b'0' | b'1'))
}

/// How many bits each of the first lines has, if they are all such strings.
pub fn width(opening: &str) -> Option<usize> {
    let mut lines = opening.lines().map(str::trim).filter(|line| !is_filler(line)).peekable();
    let width = lines.peek()?.len();
    ((SHORTEST..=MOST_COLUMNS).contains(&width) && lines.all(|line| has_bits(line, width)))
        .then_some(width)
}

pub fn read(text: impl BufRead, width: usize) -> Result<Array> {
    let mut bits = Vec::new();
    for (number, line) in (1..).zip(text.lines()) {
        let line = line?;
        if !is_filler(line.trim()) {
            ensure!(
                has_bits(line.trim(), width),
                "line {number} is not {width} zeros and ones, as the lines above it are; correct it"
            );
            bits.extend(line.trim().bytes().map(|digit| digit - b'0'));
            memory::ensure_fits(bits.len() / width, width, 1)?;
        }
    }
    Ok(Array::new(width, Values::Bytes(bits)))
}
