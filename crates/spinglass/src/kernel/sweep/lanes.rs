//! Sweeps of a small RBM, with a chain in each lane of a vector.
//!
//! Its layers are too short to fill vectors, or to pay for listing their changes. Units that are
//! clamped in every lane cost nothing in a sweep. No lane changes a bit of another.

use std::ops::Range;

use candle_core::Tensor;
use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use super::{Chains, SmallRbm, Sweeps, half_keys};
use crate::kernel::product::{Line, Lines, PANEL, transpose};
use crate::kernel::units::draw_lanes;
use crate::kernel::{assign, host};
use crate::units::Span;
use crate::{Key, Result};

/// All that [`Chains`] hold but their states.
pub struct Settings {
    known: Vec<f32>,
    clamped: usize,
    ladder: Option<Vec<f32>>,
    pub streams: Option<Vec<u32>>,
}

impl Settings {
    /// Reads the observed values of only the first `len` chains.
    pub fn new(Chains { known, ladder, streams, .. }: &Chains, len: usize) -> Result<Self> {
        let first = |known: &Tensor| known.narrow(0, 0, len)?.flatten_all()?.to_vec1();
        Ok(Self {
            known: known.as_ref().map(first).transpose()?.unwrap_or_default(),
            clamped: known.as_ref().map_or(0, |known| known.dims()[1]),
            ladder: ladder.as_ref().map(Tensor::to_vec1).transpose()?,
            streams: streams.as_ref().map(Tensor::to_vec1).transpose()?,
        })
    }
}

/// Up to [`PANEL`] chains.
#[derive(Default)]
pub struct Lanes {
    /// The states of the [`Workspace`]'s open columns, or 0 where they are clamped.
    pub free: Lines,
    pub streams: [u32; PANEL],
    rungs: Line,
    /// As it stands after the last sweep.
    pub excess: Line,
}

/// What some chains clamp, and the memory in which they are swept.
#[derive(Default)]
pub struct Workspace {
    len: usize,
    known: Lines,
    /// The visible columns that run free in some lane.
    open: Vec<usize>,
    /// Their runs of like units, by places in `open`.
    runs: Vec<Span>,
    /// The hidden units' inputs from their bias and the clamped values.
    steady: Lines,
    /// What the clamped values add to the excess by their own bias.
    steady_excess: Line,
    /// 0, 1, 2 and so on.
    numbers: Vec<usize>,
    visible: Lines,
    hidden: Lines,
    inputs: Lines,
    noise: Lines,
}

pub fn sweep(rbm: &SmallRbm, sweeps: Sweeps) -> Result<()> {
    let (states, columns) = (&sweeps.chains.states, rbm.base.len());
    let mut excess = vec![0.0; states.dim(0)?];
    let settings = Settings::new(sweeps.chains, excess.len())?;
    let plan = (0..sweeps.count).map(|it| (sweeps.beta_at(it), half_keys(sweeps.key, it)));
    let (plan, units) = (Vec::from_iter(plan), columns + rbm.hidden_bias.len());
    host::write(states, |states| {
        let vectors = states.par_chunks_mut(PANEL * columns).zip(excess.par_chunks_mut(PANEL));
        let fewest = host::PIECE.div_ceil(PANEL * units * sweeps.count.max(1));
        let vectors = vectors.enumerate().with_min_len(fewest);
        vectors.for_each_init(
            <(Workspace, Lanes)>::default,
            |(space, lanes), (number, (states, out))| {
                let (first, mut sums) = (number * PANEL, [0.0; PANEL]);
                dispatch!(Level::new(), simd => {
                    space.clamp(simd, rbm, &settings, first..first + out.len());
                    space.load(simd, &settings, first, states, lanes);
                    for &(beta, keys) in &plan {
                        space.sweep(simd, rbm, lanes, beta, keys);
                        sums.iter_mut().zip(lanes.excess).for_each(|(sum, x)| *sum += f64::from(x));
                    }
                    to_rows(simd, space.states(simd, lanes), states);
                });
                out.iter_mut().zip(sums).for_each(|(out, sum)| *out = sum as f32);
            },
        );
        Ok(())
    })?;
    sweeps.excess.map_or(Ok(()), |out| assign(out, &Tensor::new(excess, out.device())?))
}

impl Workspace {
    /// Takes the observed values of these chains.
    #[simd]
    pub fn clamp<S: Simd>(
        &mut self,
        simd: S,
        rbm: &SmallRbm,
        settings: &Settings,
        chains: Range<usize>,
    ) {
        let (columns, hidden, clamped) = (rbm.base.len(), rbm.hidden_bias.len(), settings.clamped);
        for lines in [&mut self.known, &mut self.visible, &mut self.inputs] {
            lines.resize(columns);
        }
        self.steady.resize(hidden);
        self.hidden.resize(hidden);
        self.noise.resize(2 * columns.max(hidden));
        self.numbers.extend(self.numbers.len()..columns.max(hidden));
        self.len = chains.len();
        let (known, rest) = self.known.get_mut().split_at_mut(clamped);
        to_lanes(simd, &settings.known[chains.start * clamped..chains.end * clamped], known);
        rest.as_flattened_mut().fill(f32::NAN);

        let (values, mut excess) = (self.visible.get_mut(), f32x16::splat(simd, 0.0));
        for ((value, known), &bias) in values.iter_mut().zip(&*known).zip(&rbm.above_base) {
            let known = f32x16::load_array_ref(simd, known);
            let known = known.is_nan().select(f32x16::splat(simd, 0.0), known);
            excess = known.mul_add(bias, excess);
            known.store_array(value);
        }
        excess.store_array(&mut self.steady_excess);
        for (steady, &bias) in self.steady.get_mut().iter_mut().zip(&rbm.hidden_bias) {
            f32x16::splat(simd, bias).store_array(steady);
        }
        rbm.send_up(simd, &self.numbers[..clamped], values, self.steady.get_mut());
        self.find_open(simd, rbm);
    }

    #[inline(always)]
    fn find_open<S: Simd>(&mut self, simd: S, rbm: &SmallRbm) {
        let known = self.known.get();
        self.open.clear();
        self.runs.clear();
        for Span { kind, columns } in rbm.visible.spans() {
            let (start, width) = (self.open.len(), kind.columns());
            for first in columns.step_by(width) {
                let mut is_open = false;
                for line in &known[first..first + width] {
                    is_open |= f32x16::load_array_ref(simd, line).is_nan().any_true();
                }
                if is_open {
                    self.open.extend(first..first + width);
                }
            }
            if self.open.len() > start {
                self.runs.push(Span { kind, columns: start..self.open.len() });
            }
        }
    }

    /// Puts the chains from number `first`, whose states these are, into the lanes.
    #[simd]
    pub fn load<S: Simd>(
        &mut self,
        simd: S,
        settings: &Settings,
        first: usize,
        states: &[f32],
        lanes: &mut Lanes,
    ) {
        for lane in 0..PANEL {
            let chain = first + lane.min(self.len - 1);
            lanes.rungs[lane] = settings.ladder.as_ref().map_or(1.0, |all| all[chain]);
            lanes.streams[lane] = settings.streams.as_ref().map_or(chain as u32, |all| all[chain]);
        }
        to_lanes(simd, states, self.visible.get_mut());
        lanes.free.resize(self.open.len());
        let (known, states) = (self.known.get(), self.visible.get());
        for (free, &column) in lanes.free.get_mut().iter_mut().zip(&self.open) {
            where_free(simd, &known[column], &states[column]).store_array(free);
        }
    }

    /// One sweep, with keys for its hidden and its visible draw.
    #[simd]
    pub fn sweep<S: Simd>(
        &mut self,
        simd: S,
        rbm: &SmallRbm,
        lanes: &mut Lanes,
        beta: f32,
        keys: [Key; 2],
    ) {
        let (open, free, beta) =
            (&self.open[..], lanes.free.get_mut(), f32x16::load_array(simd, lanes.rungs) * beta);
        let (h, steady, noise) = (self.hidden.get_mut(), self.steady.get(), self.noise.get_mut());
        h.copy_from_slice(steady);
        rbm.send_up(simd, open, free, h);
        for line in &mut *h {
            (f32x16::load_array_ref(simd, line) * beta).store_array(line);
        }
        for Span { kind, columns } in rbm.hidden.spans() {
            let (lines, columns) = (&mut h[columns.clone()], &self.numbers[columns]);
            draw_lanes(simd, kind, lines, noise, columns, keys[0], &lanes.streams);
        }
        let (inputs, known) = (self.inputs.get_mut(), self.known.get());
        rbm.send_down(simd, h, open, inputs);
        for ((free, input), &column) in free.iter_mut().zip(&*inputs).zip(open) {
            (f32x16::load_array_ref(simd, input) * beta + rbm.base[column]).store_array(free);
        }
        for Span { kind, columns } in &self.runs {
            let (lines, columns) = (&mut free[columns.clone()], &open[columns.clone()]);
            draw_lanes(simd, *kind, lines, noise, columns, keys[1], &lanes.streams);
        }
        for (free, &column) in free.iter_mut().zip(open) {
            where_free(simd, &known[column], free).store_array(free);
        }
        let excess = add_products(f32x16::load_array(simd, self.steady_excess), h, steady);
        add_products(excess, free, inputs).store_array(&mut lanes.excess);
    }

    /// A line for each visible column.
    #[simd]
    pub fn states<S: Simd>(&mut self, simd: S, lanes: &Lanes) -> &[Line] {
        let states = self.visible.get_mut();
        states.copy_from_slice(self.known.get());
        for (free, &column) in lanes.free.get().iter().zip(&self.open) {
            let known = f32x16::load_array_ref(simd, &states[column]);
            let state = known.is_nan().select(f32x16::load_array_ref(simd, free), known);
            state.store_array(&mut states[column]);
        }
        states
    }
}

/// From up to [`PANEL`] rows to a line for each of their columns. Spare lanes get zeros.
#[inline(always)]
pub fn to_lanes<S: Simd>(simd: S, rows: &[f32], lines: &mut [Line]) {
    let (columns, lines) = (lines.len(), lines.as_flattened_mut());
    if rows.len() < lines.len() {
        lines.fill(0.0);
    }
    transpose(simd, rows, columns, (rows.len() / columns.max(1), columns), lines, PANEL, 1.0);
}

#[inline(always)]
pub fn to_rows<S: Simd>(simd: S, lines: &[Line], rows: &mut [f32]) {
    let shape = (lines.len(), rows.len() / lines.len());
    transpose(simd, lines.as_flattened(), PANEL, shape, rows, lines.len(), 1.0);
}

/// The values where `known` is NaN, and zeros elsewhere.
#[inline(always)]
fn where_free<S: Simd>(simd: S, known: &Line, values: &Line) -> f32x16<S> {
    let is_free = f32x16::load_array_ref(simd, known).is_nan();
    is_free.select(f32x16::load_array_ref(simd, values), f32x16::splat(simd, 0.0))
}

#[inline(always)]
fn add_products<S: Simd>(mut sums: f32x16<S>, left: &[Line], right: &[Line]) -> f32x16<S> {
    for (left, right) in left.iter().zip(right) {
        let left = f32x16::load_array_ref(sums.simd, left);
        sums = left.mul_add(f32x16::load_array_ref(sums.simd, right), sums);
    }
    sums
}
