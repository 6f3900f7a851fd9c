use candle_core::{Device, Var};
use candle_nn::ops::log_softmax;

use super::*;
use crate::kernel::{assign, check::difference};
use crate::units::{Bins, Coding, Kind, Units};

/// The loss of a category and then a real value, from its definition and in stock operations.
fn loss(net: &Nade, room: &Activities, targets: &[Vec<f32>]) -> Result<Tensor> {
    let pass = |rows: &Tensor, weight: &Tensor| rows.matmul(&weight.t()?.contiguous()?);
    let mut sums = (pass(&room.features, &net.weights[0])? + pass(&room.flags, &net.presence)?)?;
    for n in 1..net.weights.len() {
        // Dropout took the units that the learner's own pass left at zero.
        let kept = room.layers[n - 1].gt(0f32)?.to_dtype(sums.dtype())?;
        let activities = ((sums.broadcast_add(&net.biases[n - 1])?.relu()? * kept)? / 0.75)?;
        sums = pass(&activities, &net.weights[n])?;
    }
    let outputs = (sums + pass(&room.features, &net.direct)?)?.broadcast_add(net.output_bias())?;

    let (bins, own) = (net.coding.bins().next().unwrap().1, |n| outputs.narrow(1, 3 + n, 1));
    let mut logits = Tensor::new(bins.base(), &Device::Cpu)?.unsqueeze(0)?;
    for (n, feature) in bins.features.iter().enumerate() {
        let feature = Tensor::new(&feature[..bins.count()], &Device::Cpu)?;
        logits = logits.broadcast_add(&match Bins::AXES.get(n) {
            Some(&at_rest) => {
                let squares = feature.broadcast_sub(&own(Bins::AXES.len() + n)?)?.sqr()?;
                (squares.broadcast_mul(&own(n)?.exp()?)? * f64::from(-at_rest / 2.0))?
            }
            None => feature.broadcast_mul(&own(Bins::AXES.len() + n)?)?,
        })?;
    }
    let logs = [log_softmax(&outputs.narrow(1, 0, 3)?, 1)?, log_softmax(&logits, 1)?];
    let chosen = targets.iter().flat_map(|row| {
        let category = row[..3].iter().map(|&cell| f32::from(cell == 1.0));
        category.chain(
            (0..bins.count()).map(|bin| f32::from(!row[3].is_nan() && bin == bins.of(row[3]))),
        )
    });
    let chosen = Tensor::from_iter(chosen, &Device::Cpu)?.reshape((targets.len(), ()))?;
    Ok((Tensor::cat(&logs, 1)? * chosen)?.sum(1)?.mean_all()?.neg()?)
}

#[test]
fn the_gradient_is_that_of_autograd() -> Result<()> {
    let (units, cpu) = (Units::from_iter([Kind::Categorical(3), Kind::Gaussian]), &Device::Cpu);
    let means = units.mean(&Key::new(0).normal((40, 4), cpu)?)?;
    let (rows, coding) =
        (units.sample(&means, Key::new(1))?, Coding::new(&units, vec![Bins::even(21)?])?);
    let start = Nade::independent(coding, &means.mean(0)?, &[7, 5], Key::new(2))?;
    let suited = Orderless { precision: Precision::F32, ..Orderless::suited_to(40, 2, &[7, 5]) };
    let learner = NadeLearner::new(&start, Orderless { batch_size: 40, dropout: 0.25, ..suited })?;
    let values = &learner.parameters.values;
    assign(values, &(Key::new(3).normal((1, values.elem_count()), cpu)?.squeeze(0)? * 0.3)?)?;
    learner.differentiate(&rows, f32::MAX, Key::new(4))?;

    let variable = Var::from_tensor(values)?;
    let net = view(&start, &learner.parameters, &variable)?;
    let gradients = loss(&net, &learner.activities, &learner.targets.to_vec2()?)?.backward()?;
    assert!(difference(&learner.parameters.gradient, gradients.get(&variable).unwrap())? < 1e-4);
    Ok(())
}
