//! The kinds of unit, and layers that mix them.

mod bins;
mod coding;
mod kind;
pub mod normal;
mod properties;
mod unit;

use std::ops::Range;

use candle_core::{DType, Device, Result, Tensor};
use serde::{Deserialize, Serialize};

use crate::Key;
use crate::error::require;
pub(crate) use bins::LANES;
pub use bins::{Bin, Bins};
pub use coding::Coding;
pub(crate) use coding::{Form, Run};
pub use kind::Kind;
pub(crate) use kind::{CORRECTIONS, LEAST_MEAN, draw_words};
pub use unit::Activation;

/// The units of one layer: runs of one kind each, side by side.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Units(Vec<(Kind, usize)>);

/// The columns that a run of like units takes.
#[derive(Clone, Debug)]
pub struct Span {
    /// What the units are.
    pub kind: Kind,
    /// Where they lie in a row.
    pub columns: Range<usize>,
}

impl Units {
    /// `count` units of one kind.
    pub fn new(kind: Kind, count: usize) -> Self {
        Self(if count == 0 { Vec::new() } else { vec![(kind, count)] })
    }

    /// These units, and then the others.
    #[must_use]
    pub fn beside(&self, others: &Self) -> Self {
        Self([&self.0[..], &others.0].concat())
    }

    pub(crate) fn ensure_valid(&self) -> crate::Result<()> {
        require!(self.all(|kind| kind.columns() > 0), "a category needs at least one state");
        require!(
            self.document_length().is_some() || self.all(|kind| kind.document_length().is_none()),
            "word counts cannot share a layer with other units"
        );
        Ok(())
    }

    /// The width of a row of states.
    pub fn columns(&self) -> usize {
        self.0.iter().map(|&(kind, count)| kind.columns() * count).sum()
    }

    /// The runs, from the left.
    pub fn spans(&self) -> impl Iterator<Item = Span> + '_ {
        self.0.iter().scan(0, |end, &(kind, count)| {
            let start = std::mem::replace(end, *end + kind.columns() * count);
            Some(Span { kind, columns: start..*end })
        })
    }

    /// Each unit as a span of its own.
    pub fn each(&self) -> impl Iterator<Item = Span> + '_ {
        self.spans().flat_map(|Span { kind, columns }| {
            let starts = columns.step_by(kind.columns());
            starts.map(move |start| Span { kind, columns: start..start + kind.columns() })
        })
    }

    /// For each column, the number of the unit that it belongs to.
    pub fn unit_of_each_column(&self) -> Vec<usize> {
        self.each().enumerate().flat_map(|(unit, span)| span.columns.map(move |_| unit)).collect()
    }

    /// Each column with every column of each later unit, in order.
    pub(crate) fn column_pairs(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        let count = self.columns();
        self.each().flat_map(move |Span { columns, .. }| {
            let later = columns.end..count;
            columns.flat_map(move |first| later.clone().map(move |second| (first, second)))
        })
    }

    /// A square matrix: 1 for two columns of different units, and otherwise 0.
    pub fn coupling_mask(&self, device: &Device) -> Result<Tensor> {
        let units = Tensor::from_iter(
            self.unit_of_each_column().into_iter().map(|unit| unit as u32),
            device,
        )?;
        units.unsqueeze(1)?.broadcast_ne(&units.unsqueeze(0)?)?.to_dtype(DType::F32)
    }

    /// Whether each value of a row is a state or NaN, and none a grey level between two states.
    pub fn are_states(&self, row: &[f32]) -> bool {
        self.spans().all(|Span { kind, columns }| {
            row[columns].iter().filter(|x| !x.is_nan()).all(|&x| kind.allows(x))
        })
    }

    /// The common length of the rows, if they are documents.
    pub fn document_length(&self) -> Option<usize> {
        match self.0[..] {
            [(kind, 1)] => kind.document_length(),
            _ => None,
        }
    }

    /// Whether any unit has a property, such as [`Kind::is_real_valued`].
    pub fn any(&self, property: impl Fn(Kind) -> bool) -> bool {
        self.0.iter().any(|&(kind, _)| property(kind))
    }

    /// Whether every unit has a property, such as [`Kind::is_discrete`].
    pub fn all(&self, property: impl Fn(Kind) -> bool) -> bool {
        self.0.iter().all(|&(kind, _)| property(kind))
    }

    /// For each column, what `of` says of its kind.
    pub(crate) fn by_column<T>(&self, of: impl Fn(Kind) -> T) -> Vec<T> {
        let kinds = self.spans().flat_map(|span| span.columns.map(move |_| span.kind));
        kinds.map(of).collect()
    }

    /// The log normaliser of each row of inputs: Σ Γ(x).
    pub fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.cumulant(&span.of(inputs)?))?.sum(1)
    }

    /// The mean states under these inputs: Γ′(x).
    pub fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.mean(&span.of(inputs)?))
    }

    /// The derivative of each mean by its input: Γ″(x). Every unit must [have one](Kind::has_slope).
    pub fn slope(&self, means: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.slope(&span.of(means)?))
    }

    /// States drawn around these means.
    pub fn sample(&self, means: &Tensor, key: Key) -> crate::Result<Tensor> {
        self.sample_streams(means, key, &Vec::from_iter(0..means.dim(0)? as u32))
    }

    /// The same, where each row takes its random numbers from the row of the key that `streams` names.
    pub(crate) fn sample_streams(
        &self,
        means: &Tensor,
        key: Key,
        streams: &[u32],
    ) -> crate::Result<Tensor> {
        let (columns, device) = (self.columns(), means.device());
        if let Some(length) = self.document_length() {
            return Ok(self.0[0].0.draw(means, &key.uniform_streams(streams, length, device)?)?);
        }
        let uniform = key.uniform_streams(streams, columns, device)?;
        let normal = if self.any(Kind::takes_normal_noise) {
            &key.normal_streams(streams, columns, device)?
        } else {
            &uniform
        };
        Ok(self.by_span(|span| {
            let noise = if span.kind.takes_normal_noise() { normal } else { &uniform };
            span.kind.draw(&span.of(means)?, &span.of(noise)?)
        })?)
    }

    /// Each column's share of −log P(targets | inputs), up to a constant.
    pub fn loss(&self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.loss(&span.of(inputs)?, &span.of(targets)?))
    }

    /// log base(s) for each value.
    pub(crate) fn log_bases(&self, states: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.log_base(&span.of(states)?))
    }

    /// Each column's standard deviation at the inverse temperature `beta`: 1/√β if it is real-valued,
    /// and otherwise 1.
    pub fn std_devs_at(&self, beta: f64, device: &Device) -> Result<Tensor> {
        Tensor::new(self.by_column(|kind| kind.std_dev_at(beta)), device)
    }

    /// The inputs under which the units have these means.
    pub fn input_for_mean(&self, means: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.input_for_mean(&span.of(means)?))
    }

    fn by_span(&self, part: impl Fn(&Span) -> Result<Tensor>) -> Result<Tensor> {
        let parts = self.spans().map(|span| part(&span)).collect::<Result<Vec<_>>>()?;
        Tensor::cat(&parts, 1)?.contiguous()
    }
}

impl FromIterator<Kind> for Units {
    fn from_iter<I: IntoIterator<Item = Kind>>(kinds: I) -> Self {
        let kinds: Vec<Kind> = kinds.into_iter().collect();
        Self(kinds.chunk_by(Kind::eq).map(|run| (run[0], run.len())).collect())
    }
}

impl Span {
    fn of(&self, rows: &Tensor) -> Result<Tensor> {
        rows.narrow(1, self.columns.start, self.columns.len())?.contiguous()
    }
}
