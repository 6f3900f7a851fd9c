//! One row of a posterior sweep.
//!
//! With p and q = 1 − p a child's chances, flipping a unit changes the children's Σ softplus by
//! log Π (q + p e^±w). So with e^±w in tables, the inner loop has no exponential.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use fearless_simd_macros::simd;
use rayon::prelude::*;

use crate::Key;
use crate::kernel::host::PIECE;
use crate::kernel::pointwise::{exp, sigmoid, softplus};

const LANES: usize = 16;
/// Larger weights would lift a chance back from where f32 has lost it.
const TAME: f32 = 15.0;
/// A chance is kept at e to minus this or more.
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
    /// For each unit, its input from above and its uniform number.
    above: Vec<f32>,
    uniforms: Vec<f32>,
}

impl Row {
    pub fn new(units: usize, width: usize) -> Self {
        let (row, each) = (lines(width, 0.0), vec![0.0; units]);
        Self {
            children: row.clone(),
            inputs: row.clone(),
            p: row.clone(),
            q: row,
            above: each.clone(),
            uniforms: each,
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
        self.refresh_chances(simd);
    }

    #[simd]
    pub fn prepare<S: Simd>(
        &mut self,
        _: S,
        bias: &[f32],
        from_above: Option<&[f32]>,
        key: Key,
        stream: usize,
    ) {
        self.above.copy_from_slice(bias);
        self.above
            .iter_mut()
            .zip(from_above.unwrap_or_default())
            .for_each(|(input, sent)| *input += sent);
        key.fill_uniform(stream, &mut self.uniforms);
    }

    /// Draws one unit. `lift` is the sum of its weights to the children that are on.
    #[inline(always)]
    pub fn visit<S: Simd>(
        &mut self,
        simd: S,
        tables: &Tables,
        unit: usize,
        state: &mut f32,
        lift: f32,
        beta: f32,
    ) {
        let (tables, was_on) = (&tables.0[unit], *state == 1.0);
        let (factors, sign) =
            (&tables.factors[usize::from(was_on)], if was_on { -1.0 } else { 1.0 });
        let quick = if tables.is_tame { self.log_product(simd, factors) } else { None };
        let rise = match quick {
            Some(rise) => rise,
            None => self.rise_in_softplus(simd, &tables.weights, sign),
        };
        let is_on = self.uniforms[unit] < sigmoid(self.above[unit] + beta * (lift - sign * rise));
        if is_on == was_on {
            return;
        }
        *state = f32::from(is_on);
        for (inputs, weights) in self.inputs.iter_mut().zip(&tables.weights) {
            inputs.0 = load(simd, weights).mul_add(sign, load(simd, inputs)).to_array();
        }
        if quick.is_none() {
            return self.refresh_chances(simd);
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

    /// log Π (q + p × factor), unless that leaves the range of the numbers.
    #[inline(always)]
    fn log_product<S: Simd>(&self, simd: S, factors: &[Line]) -> Option<f32> {
        let (p, q) = (&self.p[..factors.len()], &self.q[..factors.len()]);
        // Two running products, so that neither waits for its own last multiplication.
        let (mut even, mut odd) = (f32x16::splat(simd, 1.0), f32x16::splat(simd, 1.0));
        for line in 0..factors.len() {
            (even, odd) = (
                odd,
                even * load(simd, &p[line])
                    .mul_add(load(simd, &factors[line]), load(simd, &q[line])),
            );
        }
        let lanes = (even * odd).to_array();
        let mut quarters = [1.0; 4];
        for (lane, &factor) in lanes.iter().enumerate() {
            quarters[lane % 4] *= f64::from(factor);
        }
        let product = (quarters[0] * quarters[1]) * (quarters[2] * quarters[3]);
        (product.is_normal() && !even.min(odd).min(even * odd).simd_lt(1e-30).any_true())
            .then(|| product.ln() as f32)
    }

    /// The same, the slow way.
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
    fn refresh_chances<S: Simd>(&mut self, _: S) {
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
