//! Less weight for sequences that have many close relatives.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::Dataset;
use super::layout::Form;
use super::range::Range;

/// Among more rows, each is compared with only so many, so that time does not grow as their square.
const MOST_COMPARED: usize = 50_000;
/// In a diverse family, sequences that agree at this share of their residues count as one between them.
const USUAL_IDENTITY: f64 = 0.8;
/// A family is diverse if its sequences typically differ at this share of their residues.
const DIVERSE: f64 = 0.5;
/// The largest share of pairs that differ so much, in a single clade with a few outliers.
const MOST_OUTLYING: f64 = 0.15;
/// The pairs of so many sequences tell how diverse it is.
const SAMPLED_ROWS: usize = 200;
/// Columns that are compared at once.
const RUN: usize = 32;

impl Dataset {
    pub(crate) fn is_alignment(&self) -> bool {
        self.layout.form == Form::Alignment
    }

    /// The identity at which this alignment's sequences count as relatives. Where nearly all are alike,
    /// the usual one would merge them, and leave the model to a few outliers. Where they
    /// are so alike that only copies would merge, those are common strains, and there is none.
    pub(crate) fn suited_identity(&self) -> Option<f64> {
        let all = Sequences::of(self, (0..self.rows()).step_by(self.rows().div_ceil(SAMPLED_ROWS)));
        let mut distances = Vec::new();
        for (number, row) in all.rows().enumerate() {
            for other in all.rows().take(number).filter(|it| it.residues.min(row.residues) > 0) {
                let matches = row.residues - row.misses(other).sum::<usize>();
                distances.push(1.0 - matches as f64 / row.residues.min(other.residues) as f64);
            }
        }
        distances.sort_by(f64::total_cmp);
        let median = distances.get(distances.len() / 2).map_or(DIVERSE, |it| it.min(DIVERSE));
        // One clade that was sequenced very often does not make its family any less diverse.
        let distant = distances.len() - distances.partition_point(|&distance| distance < DIVERSE);
        if 1.0 - median >= USUAL_IDENTITY && distant as f64 > MOST_OUTLYING * distances.len() as f64
        {
            return Some(USUAL_IDENTITY);
        }
        let radius = (1.0 - USUAL_IDENTITY) * (median / DIVERSE).powi(2);
        let identity = (100.0 * (1.0 - radius)).round() / 100.0;
        (median == DIVERSE || (1.0 - identity) * self.columns() as f64 >= 1.0).then_some(identity)
    }

    /// Divides each row's weight by the number of rows, itself included, that agree with it in at
    /// least this share of their inputs. Returns the new total.
    ///
    /// For sequences it is a share of the shorter one's residues, so shared gaps count for nothing.
    pub fn reweight(&mut self, identity: f64) -> Result<f64> {
        ensure!(
            Range::union(self.ranges().iter().copied()).is_bytes(),
            "‹reweight› compares sequences or whole numbers from 0 to 255; use ‹weights› for other rows"
        );
        let (all, stride) =
            (Sequences::of(self, 0..self.rows()), self.rows().div_ceil(MOST_COMPARED));
        // With no residues, a row agrees with nothing.
        let needed = (0..=self.columns()).map(|len| (identity * len as f64 - 1e-6).ceil().max(1.0));
        let (rows, needed) =
            (Vec::from_iter(all.rows()), Vec::from_iter(needed.map(|it| it as usize)));
        let relatives = |(number, row): (usize, &Sequence)| {
            let is_relative =
                |other: &&Sequence| row.agrees(**other, needed[row.residues.min(other.residues)]);
            let compared = rows.iter().skip(number % stride).step_by(stride);
            1 + stride * compared.filter(is_relative).count().saturating_sub(1)
        };
        let mut weights: Vec<f32> =
            rows.par_iter().enumerate().map(|row| 1.0 / relatives(row) as f32).collect();
        weights
            .iter_mut()
            .zip(self.weights().unwrap_or_default())
            .for_each(|(weight, given)| *weight *= given);
        Ok(self.weights.insert(weights).iter().map(|&weight| f64::from(weight)).sum())
    }
}

/// Rows of bytes, padded to whole runs.
struct Sequences {
    letters: Vec<u8>,
    /// 1 for each letter that is no gap.
    counted: Vec<u8>,
    width: usize,
}

#[derive(Clone, Copy)]
struct Sequence<'a> {
    letters: &'a [[u8; RUN]],
    counted: &'a [[u8; RUN]],
    residues: usize,
}

impl Sequences {
    fn of(dataset: &Dataset, rows: impl Iterator<Item = usize>) -> Self {
        let (width, has_gaps) = (dataset.columns().next_multiple_of(RUN), dataset.is_alignment());
        let (mut letters, mut counted) = (Vec::new(), Vec::new());
        dataset.read(rows, |_, inputs| {
            let end = letters.len() + width;
            letters.extend(inputs.iter().map(|&letter| letter as u8));
            counted.extend(inputs.iter().map(|&it| u8::from(!has_gaps || it as u8 != b'-')));
            letters.resize(end, 0);
            counted.resize(end, 0);
        });
        Self { letters, counted, width }
    }

    fn rows(&self) -> impl Iterator<Item = Sequence<'_>> {
        let rows = self.letters.chunks(self.width).zip(self.counted.chunks(self.width));
        rows.map(|(letters, counted)| Sequence {
            letters: letters.as_chunks().0,
            counted: counted.as_chunks().0,
            residues: counted.iter().map(|&it| usize::from(it)).sum(),
        })
    }
}

impl Sequence<'_> {
    /// For each run, how many of its residues the other sequence lacks.
    fn misses(self, other: Self) -> impl Iterator<Item = usize> {
        self.letters.iter().zip(self.counted).zip(other.letters).map(|((own, counted), other)| {
            let misses = (0..RUN).map(|site| u8::from(own[site] != other[site]) & counted[site]);
            usize::from(misses.sum::<u8>())
        })
    }

    /// Whether they share so many residues. Most pairs are told apart early.
    fn agrees(self, other: Self, needed: usize) -> bool {
        let allowed = self.residues.checked_sub(needed);
        allowed.and_then(|it| self.misses(other).try_fold(it, usize::checked_sub)).is_some()
    }
}
