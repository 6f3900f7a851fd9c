//! Models as parts of a candle program: variables, modules and losses.

use candle_core::{DType, Module, Tensor};
use candle_nn::{AdamW, Optimizer, VarBuilder, VarMap};
use spinglass::Key;
use spinglass::learn::{Contrastive, Divergence, Learner, Reconstruction, fit};
use spinglass::measure::{Annealing, log_likelihood};
use spinglass::model::{
    Autoencoder, Boltzmann, Classifier, Layer, Machine, Rbm, Scaling, Stack, copy_into,
};
use spinglass::rows::TensorRows;
use spinglass::sample::{Gibbs, PersistentChains};
use spinglass::units::{Kind, Units};

use crate::support::*;

fn bits(count: usize) -> Units {
    Units::new(Kind::Bernoulli, count)
}

fn builder(variables: &VarMap) -> VarBuilder<'_> {
    VarBuilder::from_varmap(variables, DType::F32, CPU)
}

#[test]
fn new_creates_distinct_units_and_then_finds_them_again() -> Outcome {
    let variables = VarMap::new();
    let weights = || -> spinglass::Result<[Tensor; 3]> {
        let tensors = builder(&variables);
        Ok([
            Rbm::new(bits(5), bits(3), tensors.pp("rbm"))?.weight,
            Layer::new(5, bits(3), tensors.pp("layer"))?.weight,
            Autoencoder::new(&bits(5), &[3, 2], tensors)?.encoder.layers.remove(0).weight,
        ])
    };
    for (created, found) in weights()?.iter().zip(weights()?) {
        assert!(gap(&created.get(0)?, &created.get(1)?) > 0.0 && gap(created, &found) == 0.0);
    }
    Rbm::load(bits(5), bits(3), builder(&variables).pp("rbm"))?;
    Ok(())
}

#[test]
fn load_makes_up_no_tensor() {
    let variables = VarMap::new();
    let tensors = || builder(&variables).pp("mine");
    let error = Rbm::load(bits(5), bits(3), tensors()).unwrap_err().to_string();
    assert!(error.contains("mine.weight"), "{error}");
    assert!(Layer::load(5, bits(3), tensors()).is_err());
    assert!(Autoencoder::load(&bits(5), &[3], tensors()).is_err());
    assert!(Classifier::load(&bits(5), &[3], 2, tensors()).is_err());
    assert!(Boltzmann::load(bits(5), 0, tensors()).is_err());
    assert!(Scaling::load(5, tensors()).is_err());
    assert!(variables.all_vars().is_empty());
}

#[test]
fn what_would_give_a_wrong_number_is_refused() -> Outcome {
    let (variables, key) = (VarMap::new(), Key::new(0));
    let rbm = Rbm::new(bits(3), bits(3), builder(&variables))?;
    let rows = Tensor::ones((6, 3), DType::F32, CPU)?;
    assert!(rbm.free_energy(&rows.reshape((2, 3, 3))?).is_err());
    for bad in [(&rows * f64::NAN)?, rows.narrow(0, 0, 0)?] {
        assert!(rbm.cd_loss(&bad, 1, key).is_err());
        assert!(rbm.pcd_loss(&bad, &mut PersistentChains::new(&rows), 1, key).is_err());
    }
    for units in
        [Units::new(Kind::Categorical(0), 1), Units::new(Kind::Counts { words: 4, length: 5 }, 1)]
    {
        assert!(Layer::new(3, units.beside(&bits(2)), builder(&variables).pp("layer")).is_err());
    }
    assert!(Stack::load(&bits(3), &[bits(2)], builder(&variables)).is_err());
    Stack { layers: vec![rbm] }.copy_into(&variables, "")?;
    Stack::load(&bits(3), &[bits(3)], builder(&variables))?;
    Ok(())
}

#[test]
fn modules_take_any_leading_shape_and_pass_gradients() -> Outcome {
    let (variables, visible) =
        (VarMap::new(), bits(2).beside(&Units::new(Kind::Categorical(3), 1)));
    let tensors = builder(&variables);
    let stack = Stack::new(&visible, &[bits(4), bits(2)], tensors.pp("stack"))?;
    let net = Autoencoder::new(&visible, &[4, 2], tensors.pp("net"))?;
    let rows = normal(0, 6, 5);
    let cases: [(&dyn Module, _, _); 2] = [
        (&stack, stack.upward().means(&rows)?, &stack.layers[0].weight),
        (&net, net.reconstruct(&rows)?, &net.encoder.layers[0].weight),
    ];
    for (module, expected, first_weight) in cases {
        let outputs = module.forward(&rows.reshape((2, 3, 5))?)?;
        assert!(gap(&outputs, &expected.reshape((2, 3, ()))?) < 1e-5);
        assert!(gap(&module.forward(&rows.get(4)?)?, &expected.get(4)?) < 1e-5);
        let gradients = outputs.sqr()?.sum_all()?.backward()?;
        assert!(numbers(gradients.get(first_weight).unwrap()).iter().any(|&it| it != 0.0));
    }
    Ok(())
}

#[test]
fn a_stack_in_a_varmap_learns_and_leaves_its_source_alone() -> Outcome {
    let (stack, variables) =
        (Stack { layers: vec![random_rbm(0, bits(5), bits(3), 0.5)] }, VarMap::new());
    let (copy, rows) = (stack.copy_into(&variables, "stack")?, normal(1, 4, 5));
    let before = stack.forward(&rows)?;
    assert_eq!(gap(&copy.forward(&rows)?, &before), 0.0);
    AdamW::new_lr(variables.all_vars(), 0.1)?.backward_step(&copy.forward(&rows)?.sum_all()?)?;
    assert!(gap(&copy.forward(&rows)?, &before) > 0.01);
    assert_eq!(gap(&stack.forward(&rows)?, &before), 0.0);
    stack.copy_into(&variables, "stack")?;
    assert_eq!(gap(&copy.forward(&rows)?, &before), 0.0);
    Ok(())
}

#[test]
fn the_gradient_of_the_cd_loss_is_the_step_of_the_fast_learner() -> Outcome {
    const ROWS: usize = 60_000;
    let random = random_rbm(0, bits(4), bits(3), 1.0);
    // A row of zeros then gives inputs of exactly 0, where softplus is put together from kinks.
    let start = Rbm { hidden_bias: random.hidden_bias.zeros_like()?, ..random };
    let rows = Tensor::new(&[[0f32; 4], [1.0, 0.0, 1.0, 1.0]], CPU)?.repeat((ROWS / 2, 1))?;
    let variables = VarMap::new();
    copy_into(&variables, start.tensors())?;
    let rbm = Rbm::load(bits(4), bits(3), builder(&variables))?;
    for steps in [1, 3] {
        let gradients = rbm.cd_loss(&rows, steps, Key::new(1))?.backward()?;
        let settings = Divergence {
            epochs: 1,
            batch_size: ROWS,
            rate: 1.0,
            weight_cost: 0.0,
            steps,
            reconstruction: Reconstruction::Sample,
            ..Divergence::default()
        };
        let mut learner = Contrastive::new(&start, settings)?;
        fit(&mut learner, &TensorRows::new(rows.clone(), bits(4))?, Key::new(2), &mut ())?;
        for ((name, before), (_, after)) in rbm.tensors().iter().zip(learner.model()?.tensors()) {
            let (gradient, step) = (gradients.get(before).unwrap(), (before - after)?);
            assert!(gap(gradient, &step) < 0.012, "{name}");
            assert!(gap(gradient, &step.zeros_like()?) > 0.03, "{name}");
        }
    }
    Ok(())
}

#[test]
fn descending_the_pcd_loss_nearly_reaches_the_best_likelihood() -> Outcome {
    let variables = VarMap::new();
    copy_into(&variables, Rbm::random(bits(2), bits(4), 0.3, Key::new(0), CPU)?.tensors())?;
    let rbm = Rbm::new(bits(2), bits(4), builder(&variables))?;
    let rows = Tensor::new(&[[0f32, 0.0], [1.0, 1.0]], CPU)?.repeat((225, 1))?;
    let rows = Tensor::cat(&[rows, Tensor::eye(2, DType::F32, CPU)?.repeat((25, 1))?], 0)?;
    let (mut chains, mut adamw) =
        (PersistentChains::new(&rows), AdamW::new_lr(variables.all_vars(), 0.02)?);
    for step in 0..600 {
        adamw.backward_step(&rbm.pcd_loss(&rows, &mut chains, 5, Key::new(step))?)?;
    }
    let (model, rows) =
        (Gibbs::uniform(Machine::Restricted(rbm))?, TensorRows::new(rows, bits(2))?);
    let found = log_likelihood(&model, &rows, None, Annealing::default(), Key::new(0))?.value;
    // Two bits that agree nine times in ten have −1.018, and independent ones −1.386.
    assert!(found > -1.06, "{found}");
    Ok(())
}
