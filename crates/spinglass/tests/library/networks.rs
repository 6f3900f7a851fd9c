use candle_core::{DType, Module, Tensor};
use candle_nn::{VarBuilder, ops::sigmoid};
use spinglass::model::{Autoencoder, Stack};
use spinglass::rows::{Propagated, TensorRows, map};
use spinglass::units::{Kind, Units};

use crate::support::*;

fn bits(count: usize) -> Units {
    Units::new(Kind::Bernoulli, count)
}

fn stack() -> Stack {
    let top = random_rbm(1, bits(70), Units::new(Kind::Gaussian, 3), 0.3);
    Stack { layers: vec![random_rbm(0, bits(90), bits(70), 0.3), top] }
}

/// Grey levels of which most are zero.
fn images(rows: usize) -> Tensor {
    (normal(5, rows, 90) - 1.0).unwrap().clamp(0f32, 1f32).unwrap()
}

#[test]
fn an_unrolled_stack_is_its_mean_pass_up_and_down_with_the_visible_biases() -> Outcome {
    let (stack, rows) = (stack(), images(9));
    let [low, top] = &stack.layers[..] else { unreachable!() };
    let hidden = sigmoid(&rows.matmul(&low.weight.t()?)?.broadcast_add(&low.hidden_bias)?)?;
    let codes = hidden.matmul(&top.weight.t()?)?.broadcast_add(&top.hidden_bias)?;
    let hidden = sigmoid(&codes.matmul(&top.weight)?.broadcast_add(&top.visible_bias)?)?;
    let expected = sigmoid(&hidden.matmul(&low.weight)?.broadcast_add(&low.visible_bias)?)?;

    let net = stack.unroll()?;
    assert!(gap(&net.encode(&rows)?, &codes) < 1e-5);
    assert!(gap(&net.reconstruct(&rows)?, &expected) < 1e-5);
    assert!(gap(&net.forward(&rows)?, &expected) < 1e-5);
    Ok(())
}

#[test]
fn a_change_to_the_decoder_leaves_the_encoder_and_the_stack_alone() -> Outcome {
    let (stack, rows) = (stack(), images(9));
    let net = stack.unroll()?;
    let (codes, before) = (net.encode(&rows)?, net.reconstruct(&rows)?);
    for layer in &net.decoder.layers {
        layer.weight.zero_set()?;
        layer.bias.zero_set()?;
    }
    assert!(gap(&net.reconstruct(&rows)?, &before) > 0.1);
    assert_eq!(gap(&net.encode(&rows)?, &codes), 0.0);
    assert_eq!(gap(&stack.unroll()?.reconstruct(&rows)?, &before), 0.0);
    Ok(())
}

#[test]
fn a_row_has_the_same_code_alone_as_among_others() -> Outcome {
    let (net, rows) = (stack().unroll()?, images(200));
    let codes = net.encode(&rows)?;
    for row in [0, 77, 199] {
        assert_eq!(gap(&net.encode(&rows.narrow(0, row, 1)?)?, &codes.narrow(0, row, 1)?), 0.0);
    }
    Ok(())
}

#[test]
fn a_net_loads_from_its_own_tensors() -> Outcome {
    let (net, rows) = (stack().unroll()?, images(9));
    let tensors = VarBuilder::from_tensors(net.tensors().into_iter().collect(), DType::F32, CPU);
    let loaded = Autoencoder::load(&bits(90), &[70, 3], tensors.clone())?;
    assert_eq!(gap(&loaded.reconstruct(&rows)?, &net.reconstruct(&rows)?), 0.0);
    assert!(Autoencoder::load(&bits(90), &[71, 3], tensors).is_err());
    Ok(())
}

#[test]
fn rows_through_a_network_are_the_same_whether_or_not_they_are_cached() -> Outcome {
    let (network, values) = (stack().upward(), images(600));
    let rows = TensorRows::new(values.clone(), bits(90))?;
    for budget in [0, usize::MAX] {
        let seen =
            map(&Propagated::new(&rows, network.clone(), budget), CPU, |batch| Ok(batch.clone()))?;
        assert_eq!(gap(&seen, &network.means(&values)?), 0.0);
    }
    Ok(())
}

#[test]
fn rows_of_the_wrong_width_are_an_error() {
    assert!(stack().unroll().unwrap().encode(&normal(0, 2, 89)).is_err());
    assert!(TensorRows::new(normal(0, 2, 89), bits(90)).is_err());
}

#[test]
fn a_classifier_needs_a_logistic_top_and_an_autoencoder_a_linear_one() {
    assert!(stack().with_head(3).is_err() && stack().lowest(1).with_head(3).is_ok());
    assert!(stack().lowest(1).unroll().is_err());
}
