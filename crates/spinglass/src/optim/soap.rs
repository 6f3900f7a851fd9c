//! SOAP (Vyas and others 2024): Adam, in the eigenbasis of each weight matrix's gradients.

use candle_core::Tensor;

use super::basis::Basis;
use super::{Adamw, Parameters, Step, narrow_all};
use crate::kernel::{
    Combine, FusedUpdate, Kernel, Product, Rounding, assign, multiply, ops, zeros,
};
use crate::model::{NamedTensors, prefixed};
use crate::{Precision, Result};

const STEPS_PER_OBSERVATION: usize = 4;
const STEPS_PER_TURN: usize = 40;
/// The bases start from nothing, and so must be turned often at first.
const EARLY_TURNS: [usize; 4] = [2, 5, 10, 20];
/// Adam's β₁ and β₂.
const MEMORIES: [f32; 2] = [0.95, 0.99];

pub struct Soap {
    /// Its moments are in the bases.
    adamw: Adamw,
    /// For each weight matrix.
    frames: Vec<Frame>,
    /// For each weight matrix, room for its rotations.
    spares: Vec<[Tensor; 3]>,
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
        let frames: Vec<_> = frames.collect::<Result<_>>()?;
        let sizes = parts.weights.iter().zip(&frames);
        let sizes =
            sizes.map(|(weight, frame)| if frame.rotates() { weight.elem_count() } else { 1 });
        let spare =
            |len: usize| Ok([zeros(len, device)?, zeros(len, device)?, zeros(len, device)?]);
        // A GPU works on all the matrices at once. A CPU takes them in turn, and can keep one in cache.
        let spares = match device.is_cuda() {
            true => sizes.map(spare).collect::<Result<_>>()?,
            false => vec![spare(sizes.max().unwrap_or(1))?; frames.len()],
        };
        Ok(Self { adamw: Adamw::new(parameters)?.remembering(MEMORIES), frames, spares })
    }

    pub fn step_biases(&self, parameters: &Parameters, step: Step) -> Result<()> {
        self.adamw.step_biases(parameters, step)
    }

    /// Updates one weight matrix, whose gradient is `product`.
    pub fn step_matrix(
        &self,
        parameters: &Parameters,
        number: usize,
        product: Product,
        step: Step,
    ) -> Result<()> {
        let (frame, range, gradient) =
            (&self.frames[number], parameters.matrix(number), product.out);
        if !frame.rotates() {
            return self.adamw.step_matrix(parameters, number, product, step);
        }
        let shaped = |vector: &Tensor| vector.reshape(gradient.shape());
        let turns =
            step.number.is_multiple_of(STEPS_PER_TURN) || EARLY_TURNS.contains(&step.number);
        product.run()?;
        if turns || step.number.is_multiple_of(STEPS_PER_OBSERVATION) {
            frame.observe(gradient, product.precision)?;
        }
        if turns {
            let [first, second] = &narrow_all(self.adamw.moments.each_ref(), range.clone())?;
            frame.turn(&shaped(first)?, &shaped(second)?)?;
        }
        let [half, whole, direction] = &narrow_all(self.spares[number].each_ref(), 0..range.len())?;
        let (half, out) = (&shaped(half)?, &shaped(whole)?);

        // Adam magnifies the gradient's weakest directions, which bytes would bury in their noise.
        let (left, right) =
            rotate(frame.inward()?, gradient, half, product.precision, Rounding::Fine)?;
        let inward = Product::new(out, &left, &right, product.precision);
        // A rate and a decay of 1 replace the values with Adam's step.
        let replace = Step { rate: 1.0, decay: 1.0, ..step };
        self.adamw.step_by_product(direction, range.clone(), inward, replace, None)?;

        // The step is about as long in every direction.
        let rounding = Rounding::Coarse;
        let (left, right) =
            rotate(frame.outward()?, &shaped(direction)?, half, product.precision, rounding)?;
        let outward = Product { rounding, ..Product::new(out, &left, &right, product.precision) };
        let ([values], keep) =
            (&narrow_all([&parameters.values], range)?, 1.0 - step.rate * step.decay);
        let update = Combine { out: values, keep, scale: step.rate, values: whole };
        FusedUpdate { gradient: outward, update, rounded: Some(&parameters.rounded[number]) }.run()
    }

    pub fn state(&self) -> NamedTensors {
        let bases = self.frames.iter().flat_map(|frame| frame.0.iter().flatten()).enumerate();
        let bases = bases.flat_map(|(n, basis)| prefixed(&format!("basis.{n}"), basis.state()));
        bases.chain(self.adamw.state()).collect()
    }
}

/// The two factors of left · `values` · right. With both sides, `half` receives the first of them.
fn rotate(
    sides: [Option<Tensor>; 2],
    values: &Tensor,
    half: &Tensor,
    precision: Precision,
    rounding: Rounding,
) -> Result<(Tensor, Tensor)> {
    Ok(match sides {
        [None, None] => unreachable!("a matrix with no basis is not rotated"),
        [Some(left), None] => (left, values.clone()),
        [None, Some(right)] => (values.clone(), right),
        [Some(left), Some(right)] => {
            Product { rounding, ..Product::new(half, &left, values, precision) }.run()?;
            (half.clone(), right)
        }
    })
}

impl Frame {
    fn rotates(&self) -> bool {
        self.0.iter().any(Option::is_some)
    }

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
    use crate::kernel::cuda::test_devices;
    use crate::optim::{Parts, rate_share};

    /// Least squares on inputs that are nearly all alike, whose answer is known.
    #[test]
    fn solves_an_ill_conditioned_problem_on_which_adam_crawls() -> Result<()> {
        test_devices().iter().try_for_each(solve)
    }

    fn solve(device: &Device) -> Result<()> {
        let normal = |seed, shape| Key::new(seed).normal(shape, device);
        let inputs = (normal(0, (200, 40))? * 0.05)?.broadcast_add(&normal(1, (200, 1))?)?;
        let answer = normal(2, (40, 7))?;
        let miss_after = |longest| -> Result<f32> {
            let start = Parts { weights: vec![answer.zeros_like()?], biases: vec![answer.get(0)?] };
            let parameters = Parameters::new(&start)?;
            let (soap, weight) = (
                Soap::new(&parameters, longest)?,
                &parameters.parts(&parameters.values)?.weights[0],
            );
            let gradient = &parameters.parts(&parameters.gradient)?.weights[0];
            for number in 0..200 {
                let (left, misses) = (&inputs.t()?, &inputs.matmul(&(weight - &answer)?)?);
                let step = Step { number, rate: 0.2 * rate_share(number, 200), decay: 0.0 };
                soap.step_matrix(
                    &parameters,
                    0,
                    Product::new(gradient, left, misses, Precision::F32),
                    step,
                )?;
            }
            Ok((weight - &answer)?.sqr()?.mean_all()?.sqrt()?.to_scalar()?)
        };
        let (rotated, plain) = (miss_after(40)?, miss_after(0)?);
        assert!(rotated < 0.05 && plain > 0.3, "{rotated} against {plain}");
        Ok(())
    }
}
