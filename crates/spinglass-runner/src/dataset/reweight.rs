//! Less weight for sequences that have many close relatives.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Dataset;
use super::layout::Form;
use super::range::Range;

/// Among more rows, each is compared with only so many, so that time does not grow as their square.
const MOST_COMPARED: usize = 50_000;

impl Dataset {
    pub(crate) fn is_alignment(&self) -> bool {
        self.layout.form == Form::Alignment
    }

    /// Divides each row's weight by the number of rows, itself included, that agree with it in at
    /// least this share of their inputs. Returns the new total.
    pub fn reweight(&mut self, identity: f64) -> Result<f64> {
        ensure!(
            Range::union(self.ranges().iter().copied()).is_bytes(),
            "‹reweight› compares sequences or whole numbers from 0 to 255; use ‹weights› for other rows"
        );
        let mut letters = Vec::new();
        self.scan(|_, inputs| letters.extend(inputs.iter().map(|&letter| letter as u8)));
        let sites = self.columns();
        let allowed = ((1.0 - identity) * sites as f64 + 1e-6) as usize;
        let stride = self.rows().div_ceil(MOST_COMPARED);
        let relatives = |(number, row): (usize, &[u8])| {
            let compared = letters.chunks(sites).skip(number % stride).step_by(stride);
            1 + stride * (compared.filter(|other| within(row, other, allowed)).count() - 1)
        };
        let mut weights: Vec<f32> =
            letters.par_chunks(sites).enumerate().map(|row| 1.0 / relatives(row) as f32).collect();
        weights
            .iter_mut()
            .zip(self.weights().unwrap_or_default())
            .for_each(|(weight, given)| *weight *= given);
        Ok(self.weights.insert(weights).iter().map(|&weight| f64::from(weight)).sum())
    }
}

/// Whether two rows differ in at most `allowed` places. Most pairs are told apart early.
fn within(first: &[u8], second: &[u8], allowed: usize) -> bool {
    let count = |a: &[u8], b: &[u8]| {
        usize::from(a.iter().zip(b).map(|(a, b)| u8::from(a != b)).sum::<u8>())
    };
    let ((first, first_rest), (second, second_rest)) =
        (first.as_chunks::<16>(), second.as_chunks::<16>());
    let mut differences = 0;
    let whole = first.iter().zip(second).all(|(a, b)| {
        differences += count(a, b);
        differences <= allowed
    });
    whole && differences + count(first_rest, second_rest) <= allowed
}
