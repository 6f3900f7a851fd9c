//! The kinds of unit, and layers that mix them.

mod kind;

use std::ops::Range;

use candle_core::{Result, Tensor};
use serde::{Deserialize, Serialize};

use crate::Key;
pub use kind::Kind;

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
        Self(vec![(kind, count)])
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

    /// Whether any unit is of this kind.
    pub fn has(&self, kind: Kind) -> bool {
        self.spans().any(|span| span.kind == kind)
    }

    /// The log normaliser of each row of inputs: Σ Γ(x).
    pub fn cumulant(&self, inputs: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.cumulant(&span.of(inputs)?))?.sum(1)
    }

    /// The mean states under these inputs: Γ′(x).
    pub fn mean(&self, inputs: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.mean(&span.of(inputs)?))
    }

    /// States drawn around these means.
    pub fn sample(&self, means: &Tensor, key: Key) -> crate::Result<Tensor> {
        let (shape, device) = (means.dims2()?, means.device());
        let uniform = key.uniform(shape, device)?;
        let normal = if self.has(Kind::Gaussian) { &key.normal(shape, device)? } else { &uniform };
        Ok(self.by_span(|span| {
            let noise = if span.kind == Kind::Gaussian { normal } else { &uniform };
            span.kind.sample(&span.of(means)?, &span.of(noise)?)
        })?)
    }

    /// Each column's share of −log P(targets | inputs), but for a constant.
    pub fn loss(&self, inputs: &Tensor, targets: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.loss(&span.of(inputs)?, &span.of(targets)?))
    }

    /// Σ log base(s) for each row of states.
    pub fn log_base(&self, states: &Tensor) -> Result<Tensor> {
        self.by_span(|span| span.kind.log_base(&span.of(states)?))?.sum(1)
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
