//! One row of a posterior sweep.
//!
//! With p and q = 1 − p a child's probabilities, flipping a unit changes the children's Σ softplus by
//! log Π (q + p e^±w). So with e^±w in tables, the inner loop has no exponential.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::Key;
use crate::kernel::host::PIECE;
use crate::kernel::pointwise::{exp, ln, softplus};

const LANES: usize = 16;
/// Larger weights would lift a probability back from where f32 has lost it.
const TAME: f32 = 15.0;
/// A probability is kept at e to minus this or more.
const FLOOR: f32 = 60.0;

/// A number for each of sixteen children.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Line([f32; LANES]);

fn lines(width: usize, value: f32) -> Vec<Line> {
    vec![Line([value; LANES]); width.div_ceil(LANES)]
}

#[inline(always)]
fn load<S: Simd>(simd: S, line: &Line) -> f32x16<S> {
    f32x16::load_array_ref(simd, &line.0)
}

#[derive(Default)]
pub struct Tables(Vec<UnitTables>);

#[derive(Clone, Default)]
struct UnitTables {
    weights: Vec<Line>,
    /// e^w for turning on, and e^−w for turning off.
    factors: [Vec<Line>; 2],
    is_tame: bool,
}

impl Tables {
    /// From a row of weights for each unit.
    pub fn fill(&mut self, weights: &[f32], width: usize) {
        self.0.resize(weights.len() / width, UnitTables::default());
        let units = self
            .0
            .par_iter_mut()
            .zip(weights.par_chunks(width))
            .with_min_len(PIECE.div_ceil(width));
        units.for_each(
            |(tables, weights)| dispatch!(Level::new(), simd => tables.fill(simd, weights)),
        );
    }
}

impl UnitTables {
    #[simd]
    fn fill<S: Simd>(&mut self, _: S, weights: &[f32]) {
        let [on, off] = &mut self.factors;
        for table in [&mut self.weights, on, off] {
            table.resize(weights.len().div_ceil(LANES), Line([0.0; LANES]));
        }
        for (((line, on), off), weights) in
            self.weights.iter_mut().zip(on).zip(off).zip(weights.chunks(LANES))
        {
            line.0 = padded(weights, 0.0);
            for lane in 0..LANES {
                on.0[lane] = exp(line.0[lane]);
                off.0[lane] = on.0[lane].recip();
            }
        }
        self.is_tame = weights.iter().fold(true, |tame, weight| tame & (weight.abs() <= TAME));
    }
}

#[inline(always)]
fn padded(values: &[f32], filler: f32) -> [f32; LANES] {
    values
        .first_chunk()
        .copied()
        .unwrap_or_else(|| std::array::from_fn(|lane| *values.get(lane).unwrap_or(&filler)))
}

#[derive(Clone)]
pub struct Row {
    /// NaN where unknown, and past the end.
    children: Vec<Line>,
    inputs: Vec<Line>,
    /// An unknown child has p = 0 and q = 1, and so drops out of every product.
    p: Vec<Line>,
    q: Vec<Line>,
    /// For each unit, what the children must add to its log-odds for it to be drawn on.
    thresholds: Vec<f32>,
}

impl Row {
    pub fn new(units: usize, width: usize) -> Self {
        let row = lines(width, 0.0);
        Self {
            children: row.clone(),
            inputs: row.clone(),
            p: row.clone(),
            q: row,
            thresholds: vec![0.0; units],
        }
    }

    #[simd]
    pub fn load<S: Simd>(&mut self, simd: S, children: &[f32], sent: &[f32], bias: &[f32]) {
        let given =
            children.chunks(LANES).zip(sent[..bias.len()].chunks(LANES).zip(bias.chunks(LANES)));
        for ((line, inputs), (children, (sent, bias))) in
            self.children.iter_mut().zip(&mut self.inputs).zip(given)
        {
            line.0 = padded(children, f32::NAN);
            inputs.0 = (f32x16::load_array(simd, padded(sent, 0.0))
                + f32x16::load_array(simd, padded(bias, 0.0)))
            .to_array();
        }
        self.refresh_probabilities(simd);
    }

    #[simd]
    pub fn prepare<S: Simd>(
        &mut self,
        simd: S,
        bias: &[f32],
        from_above: Option<&[f32]>,
        key: Key,
        stream: usize,
    ) {
        key.fill_uniform(simd, stream, &mut self.thresholds);
        for (threshold, bias) in self.thresholds.iter_mut().zip(bias) {
            *threshold = ln(*threshold / (1.0 - *threshold)) - bias;
        }
        self.thresholds
            .iter_mut()
            .zip(from_above.unwrap_or_default())
            .for_each(|(threshold, sent)| *threshold -= sent);
    }

    /// Π (q + p × factor) for a flip of this unit, in eight parts. They are NaN if it is unsound.
    #[inline(always)]
    pub fn product<S: Simd>(&self, simd: S, tables: &Tables, unit: usize, state: f32) -> [f32; 8] {
        let tables = &tables.0[unit];
        let factors = &tables.factors[usize::from(state == 1.0)];
        let (p, q) = (&self.p[..factors.len()], &self.q[..factors.len()]);
        // Two running products, so that neither waits for its own last multiplication.
        let (mut even, mut odd) = (f32x16::splat(simd, 1.0), f32x16::splat(simd, 1.0));
        for pair in 0..factors.len() / 2 {
            (even, odd) = (
                even * term(simd, p, q, factors, 2 * pair),
                odd * term(simd, p, q, factors, 2 * pair + 1),
            );
        }
        if factors.len() % 2 == 1 {
            even *= term(simd, p, q, factors, factors.len() - 1);
        }
        // Infinity is sticky, but a lane that has been denormal could come back without its digits.
        let is_sound = tables.is_tame && !even.min(odd).simd_lt(1e-9).any_true();
        let (low, high) = (even * odd).split();
        if is_sound { (low * high).to_array() } else { [f32::NAN; 8] }
    }

    /// Draws one unit, given the log of its [`product`](Self::product) and the sum of its weights
    /// to the children that are on.
    #[inline(always)]
    pub fn visit<S: Simd>(
        &mut self,
        simd: S,
        tables: &Tables,
        unit: usize,
        state: &mut f32,
        [log_product, lift, beta]: [f32; 3],
    ) {
        let (tables, was_on) = (&tables.0[unit], *state == 1.0);
        let (factors, sign) =
            (&tables.factors[usize::from(was_on)], if was_on { -1.0 } else { 1.0 });
        let is_quick = !log_product.is_nan();
        let rise =
            if is_quick { log_product } else { self.rise_in_softplus(simd, &tables.weights, sign) };
        let is_on = self.thresholds[unit] < beta * (lift - sign * rise);
        if is_on == was_on {
            return;
        }
        *state = f32::from(is_on);
        for (inputs, weights) in self.inputs.iter_mut().zip(&tables.weights) {
            inputs.0 = load(simd, weights).mul_add(sign, load(simd, inputs)).to_array();
        }
        if !is_quick {
            return self.refresh_probabilities(simd);
        }
        for ((p, q), factors) in self.p.iter_mut().zip(&mut self.q).zip(factors) {
            let (on, off) = (load(simd, p) * load(simd, factors), load(simd, q));
            let share = f32x16::splat(simd, 1.0) / (on + off);
            (p.0, q.0) = ((on * share).to_array(), (off * share).to_array());
        }
    }

    /// log P(the known children).
    #[simd]
    pub fn fit<S: Simd>(&self, _: S) -> f64 {
        self.sum_over_known(
            #[inline(always)]
            |line, lane, input| {
                -softplus(if self.children[line].0[lane] == 1.0 { -input } else { input })
            },
        )
    }

    /// The log of the product, the slow way.
    #[simd]
    fn rise_in_softplus<S: Simd>(&self, _: S, weights: &[Line], sign: f32) -> f32 {
        self.sum_over_known(
            #[inline(always)]
            |line, lane, input| softplus(input + sign * weights[line].0[lane]) - softplus(input),
        ) as f32
    }

    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "fixed indices become vectors")]
    fn sum_over_known(&self, term: impl Fn(usize, usize, f32) -> f32) -> f64 {
        let mut sums = [0.0; LANES];
        for (line, (children, inputs)) in self.children.iter().zip(&self.inputs).enumerate() {
            for lane in 0..LANES {
                let term = term(line, lane, inputs.0[lane]);
                sums[lane] += f64::from(if children.0[lane].is_nan() { 0.0 } else { term });
            }
        }
        sums.iter().sum()
    }

    #[simd]
    fn refresh_probabilities<S: Simd>(&mut self, _: S) {
        for (((p, q), children), inputs) in
            self.p.iter_mut().zip(&mut self.q).zip(&self.children).zip(&self.inputs)
        {
            for lane in 0..LANES {
                let odds = exp(inputs.0[lane].clamp(-FLOOR, FLOOR));
                let odds = if children.0[lane].is_nan() { 0.0 } else { odds };
                q.0[lane] = 1.0 / (1.0 + odds);
                p.0[lane] = odds * q.0[lane];
            }
        }
    }
}

#[inline(always)]
fn term<S: Simd>(simd: S, p: &[Line], q: &[Line], factors: &[Line], line: usize) -> f32x16<S> {
    load(simd, &p[line]).mul_add(load(simd, &factors[line]), load(simd, &q[line]))
}

/// The log of each member's product, or NaN. Taken together, they fill whole vectors.
#[inline(always)]
pub fn logs<const TEAM: usize>(mut products: [[f32; 8]; TEAM]) -> [f32; TEAM] {
    for part in products.as_flattened_mut() {
        *part = if *part < f32::INFINITY { ln(*part) } else { f32::NAN };
    }
    let mut logs = [0.0; TEAM];
    for (log, [a, b, c, d, e, f, g, h]) in logs.iter_mut().zip(products) {
        *log = ((a + e) + (c + g)) + ((b + f) + (d + h));
    }
    logs
}
