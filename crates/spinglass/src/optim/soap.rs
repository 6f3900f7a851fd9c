//! SOAP (Vyas and others 2024): Adam, in the eigenbasis of each weight matrix's gradients.

use candle_core::Tensor;

use super::basis::Basis;
use super::{Adamw, Parameters, Parts};
use crate::kernel::{Combine, Kernel, Product, assign, is_gpu, multiply, ops, zeros};
use crate::model::{NamedTensors, prefixed};
use crate::{Precision, Result};

const STEPS_PER_OBSERVATION: usize = 4;
const STEPS_PER_TURN: usize = 40;
/// The bases start from nothing, and so must be turned often at first.
const EARLY_TURNS: [usize; 4] = [2, 5, 10, 20];
/// Adam's β₁ and β₂.
const MEMORIES: [f32; 2] = [0.95, 0.99];

pub struct Soap {
    /// The gradient in the bases, and as its values the step that Adam takes there.
    rotated: Parameters,
    adamw: Adamw,
    /// For each weight matrix and then each bias.
    frames: Vec<Frame>,
    spare: Tensor,
}

/// The bases of a matrix's inputs and outputs. A long side has none.
struct Frame([Option<Basis>; 2]);

impl Soap {
    /// Sides longer than `longest` are left as they are, since their cost grows with the square.
    pub fn new(parameters: &Parameters, longest: usize) -> Result<Self> {
        let (parts, device) = (parameters.parts(&parameters.values)?, parameters.values.device());
        let basis = |side| (side <= longest).then(|| Basis::new(side, device)).transpose();
        let frames =
            parts.weights.iter().map(|it| Ok(Frame([basis(it.dim(0)?)?, basis(it.dim(1)?)?])));
        let frames = frames.chain(parts.biases.iter().map(|_| Ok(Frame([None, None]))));
        let frames = frames.collect::<Result<_>>()?;
        let largest = parts.weights.iter().map(Tensor::elem_count).max().unwrap_or(0);
        let rotated = Parameters::new(&Parts { weights: parts.all(), biases: Vec::new() })?;
        let adamw = Adamw::new(&rotated)?.remembering(MEMORIES);
        Ok(Self { rotated, adamw, frames, spare: zeros(largest, device)? })
    }

    /// `step` counts those taken before. `decay` is given the number of a weight matrix.
    pub fn step(
        &self,
        parameters: &Parameters,
        step: usize,
        rate: f32,
        decay: impl Fn(usize) -> f32,
        precision: Precision,
    ) -> Result<()> {
        let own = |vector| self.rotated.parts(vector).map(Parts::all);
        let (gradients, rotated) = (own(&parameters.gradient)?, own(&self.rotated.gradient)?);
        let (first, second) = (own(&self.adamw.moments[0])?, own(&self.adamw.moments[1])?);
        let turns = step.is_multiple_of(STEPS_PER_TURN) || EARLY_TURNS.contains(&step);
        for (n, frame) in self.frames.iter().enumerate() {
            if turns || step.is_multiple_of(STEPS_PER_OBSERVATION) {
                frame.observe(&gradients[n], precision)?;
            }
            if turns {
                frame.turn(&first[n], &second[n])?;
            }
            self.rotate(frame.inward()?, &gradients[n], &rotated[n], [0.0, 1.0], precision)?;
        }
        // A rate and a decay of 1 replace the values with the step.
        self.adamw.step(&self.rotated, step, 1.0, 1.0)?;
        let (steps, values) = (own(&self.rotated.values)?, own(&parameters.values)?);
        for (n, (frame, values)) in self.frames.iter().zip(&values).enumerate() {
            let keep = if values.rank() == 2 { 1.0 - rate * decay(n) } else { 1.0 };
            if is_gpu(values.device()) && frame.0.iter().any(Option::is_some) {
                // A graph cannot change the factors of its products, so the rate is applied apart.
                self.rotate(frame.outward()?, &steps[n], &rotated[n], [0.0, 1.0], precision)?;
                Combine { out: values, keep, scale: rate, values: &rotated[n] }.run()?;
            } else {
                self.rotate(frame.outward()?, &steps[n], values, [keep, rate], precision)?;
            }
        }
        Ok(())
    }

    /// `out` = `keep` × `out` + `scale` × left · `values` · right.
    fn rotate(
        &self,
        sides: [Option<Tensor>; 2],
        values: &Tensor,
        out: &Tensor,
        [keep, scale]: [f32; 2],
        precision: Precision,
    ) -> Result<()> {
        let (left, right) = match sides {
            [None, None] => return Combine { out, keep, scale, values }.run(),
            [Some(left), None] => (left, values.clone()),
            [None, Some(right)] => (values.clone(), right),
            [Some(left), Some(right)] => {
                let half = self.spare.narrow(0, 0, values.elem_count())?.reshape(values.shape())?;
                Product::new(&half, &left, values, precision).run()?;
                (half, right)
            }
        };
        Product { out, left: &left, right: &right, scale, keep, precision }.run()
    }

    pub fn state(&self) -> NamedTensors {
        let bases = self.frames.iter().flat_map(|frame| frame.0.iter().flatten()).enumerate();
        let bases = bases.flat_map(|(n, basis)| prefixed(&format!("basis.{n}"), basis.state()));
        bases.chain(self.adamw.state()).collect()
    }
}

impl Frame {
    /// The factors that take a matrix into the bases.
    fn inward(&self) -> Result<[Option<Tensor>; 2]> {
        let [left, right] = self.0.each_ref().map(|basis| basis.as_ref().map(Basis::vectors));
        Ok([left.cloned(), right.map(Tensor::t).transpose()?])
    }

    fn outward(&self) -> Result<[Option<Tensor>; 2]> {
        let [left, right] = self.inward()?.map(|side| side.map(|side| side.t()).transpose());
        Ok([left?, right?])
    }

    fn observe(&self, gradient: &Tensor, precision: Precision) -> Result<()> {
        let [left, right] = &self.0;
        left.iter().try_for_each(|basis| basis.observe(gradient, precision))?;
        right.iter().try_for_each(|basis| basis.observe(&gradient.t()?, precision))
    }

    /// Brings the bases up to date, and carries Adam's moments over to them.
    fn turn(&self, first: &Tensor, second: &Tensor) -> Result<()> {
        if let Some(left) = &self.0[0] {
            let turn = left.turn()?;
            assign(first, &multiply(&turn, first)?)?;
            assign(second, &multiply(&ops::mul(&turn, &turn)?, second)?)?;
        }
        if let Some(right) = &self.0[1] {
            let turn = right.turn()?;
            assign(first, &multiply(first, &turn.t()?)?)?;
            assign(second, &multiply(second, &ops::mul(&turn, &turn)?.t()?)?)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::Key;
    use crate::kernel::cuda::simulator::simulate;
    use crate::optim::rate_share;

    /// Least squares on inputs that are nearly all alike, whose answer is known.
    #[test]
    fn solves_an_ill_conditioned_problem_on_which_adam_crawls() -> Result<()> {
        solve()?;
        simulate(solve)
    }

    fn solve() -> Result<()> {
        let normal = |seed, shape| Key::new(seed).normal(shape, &Device::Cpu);
        let inputs = (normal(0, (200, 40))? * 0.05)?.broadcast_add(&normal(1, (200, 1))?)?;
        let answer = normal(2, (40, 7))?;
        let miss_after = |longest| -> Result<f32> {
            let start = Parts { weights: vec![answer.zeros_like()?], biases: vec![answer.get(0)?] };
            let parameters = Parameters::new(&start)?;
            let (soap, weight) = (
                Soap::new(&parameters, longest)?,
                &parameters.parts(&parameters.values)?.weights[0],
            );
            for step in 0..200 {
                let gradient = inputs.t()?.matmul(&inputs.matmul(&(weight - &answer)?)?)?;
                assign(&parameters.parts(&parameters.gradient)?.weights[0], &gradient)?;
                soap.step(&parameters, step, 0.2 * rate_share(step, 200), |_| 0.0, Precision::F32)?;
            }
            Ok((weight - &answer)?.sqr()?.mean_all()?.sqrt()?.to_scalar()?)
        };
        let (rotated, plain) = (miss_after(40)?, miss_after(0)?);
        assert!(rotated < 0.05 && plain > 0.3, "{rotated} against {plain}");
        Ok(())
    }
}
