//! Training a deep Boltzmann machine: greedily as a stack of RBMs, and then all its layers together.

use candle_core::Tensor;

use super::centred_rbm::DRIFT;
use super::decoder::fit_decoder;
use super::deep::{Purpose, train_greedily};
use super::latent::Latent;
use super::likelihood_learner::{LikelihoodLearner, POSITIVE_SWEEPS};
use super::{Learner, Likelihood, Observer, Progress, Schedule, budget, fit};
use crate::error::require;
use crate::kernel::{Chains, ColumnSums, Kernel, multiply, ops};
use crate::model::{DeepBeliefNet, DeepBoltzmann, Gibbs, Layer, NamedTensors};
use crate::modes::{correct_mode_weights, sample_of};
use crate::rows::{Adjusted, Batch, JointRows, Rows};
use crate::units::{Kind, Units};
use crate::{Key, Result, streams};

/// Of each upper RBM's pretraining.
const UPPER_STEPS: usize = 1000;
/// Of an upper RBM's weights that the machine starts with. More cost likelihood that joint training does not win back.
const UPPER_SHARE: f64 = 0.1;
/// A wider upper layer has its biases lowered, so that about this many units start on. Units that are
/// mostly off change less, and so are swept sooner.
const LIVELY_UNITS: f64 = 128.0;
/// The upper weights' L2 penalty, as a share of the data's. With all of it they would fade, and the codes with them.
const UPPER_COST: f32 = 0.1;
/// Joint training's rate, as a share of the first layer's, which has settled by then.
const JOINT_RATE: f32 = 0.2;
/// What the upper weights' gradient is multiplied by, since they have further to go. Only a softened Adam feels it.
const UPPER_GAIN: f64 = 4.0;
/// Sweeps of the hidden layers above a complete row.
const POSTERIOR_SWEEPS: usize = 3;

/// A machine to train, with whatever a resumed run needs in order to pretrain it again at no cost.
pub struct DbmStart {
    /// The machine.
    pub net: DeepBoltzmann,
    kept: NamedTensors,
}

impl From<DeepBoltzmann> for DbmStart {
    fn from(net: DeepBoltzmann) -> Self {
        Self { net, kept: Vec::new() }
    }
}

impl Likelihood {
    /// The length and the penalties of a DBM's run, for [`split_for_dbm`](Self::split_for_dbm).
    pub fn suited_to_dbm(rows: usize, visible: &Units, first: usize) -> Self {
        let Self { epochs, steps, .. } = Self::suited_to_rbm(rows, visible, first);
        Self { epochs, steps: steps.min(6), ..Self::best_for_rbm(rows, visible, first) }
    }

    /// The settings of the first layer and of joint training. Only the second can stop early, so the
    /// first ends before few rows could be overfitted, and leaves it the rest of the run.
    pub fn split_for_dbm(self, rows: usize) -> [Self; 2] {
        let first = self.epochs.min(budget::epochs(4000, rows, self.batch_size, 100..=1000));
        let joint = self.jointly((self.epochs - first).max(self.epochs.div_ceil(3)));
        [Self { epochs: first, ..self }, Self { steps: self.steps.min(4), ..joint }]
    }

    /// For so many epochs of all a DBM's layers together, after its first had these settings.
    pub fn jointly(self, epochs: usize) -> Self {
        Self { epochs, rate: JOINT_RATE * self.rate, ..self }
    }

    /// For pretraining a DBM's layer of this size, above a hidden layer of the size `below`.
    pub fn suited_to_dbm_layer(rows: usize, below: usize, size: usize) -> Self {
        let suited = Self::suited_to_rbm(rows, &Units::new(Kind::Bernoulli, below), size);
        let epochs = budget::epochs(UPPER_STEPS, rows, suited.batch_size, 1..=suited.epochs);
        Self { epochs, steps: 1, ..suited }
    }
}

/// Trains RBMs of these sizes one above the other, each with its own settings, and joins them.
pub fn pretrain_dbm(
    rows: &dyn Rows,
    layers: &[(usize, Likelihood)],
    key: Key,
    observer: &mut dyn Observer<DeepBeliefNet>,
) -> Result<DbmStart> {
    streams! { enum Stream { Sample = 5 } }
    let (stack, kept) = train_greedily(&[], rows, layers, Purpose::Pretraining, key, observer)?;
    Ok(DbmStart { net: joined(&stack, rows, key.fold(Stream::Sample))?, kept })
}

/// An upper RBM has learned correlations that the one below already gives its hidden units, so its
/// weights are scaled down. The layer below keeps its mean input, by a shift of its biases.
fn joined(stack: &DeepBeliefNet, rows: &dyn Rows, key: Key) -> Result<DeepBoltzmann> {
    let (first, rbms) = (&stack.layers()[0], &stack.stack().layers);
    let sample = complete_sample(rows, first.means(), first.std_devs.as_ref(), key)?;
    let (mut layers, mut means) = (vec![rbms[0].upward()], vec![first.means().clone()]);
    let mut below = layers[0].means(&sample)?;
    for (n, rbm) in rbms.iter().enumerate().skip(1) {
        let weight = (&rbm.weight * UPPER_SHARE)?;
        let lost = multiply(&below.mean_keepdim(0)?, &(&rbm.weight - &weight)?.t()?)?.squeeze(0)?;
        let crowding = (rbm.hidden.columns() as f64 / LIVELY_UNITS).max(1.0);
        let layer = Layer {
            weight,
            bias: ((&rbm.hidden_bias + lost)? - crowding.ln())?,
            units: rbm.hidden.clone(),
        };
        below = layer.means(&below)?;
        let activity = below.mean_keepdim(0)?;
        layers[n - 1].bias =
            (&layers[n - 1].bias - multiply(&activity, &layer.weight)?.squeeze(0)?)?;
        means.extend((n % 2 == 1).then_some(activity.squeeze(0)?.clamp(0.01, 0.99)?));
        layers.push(layer);
    }
    let net =
        DeepBoltzmann::new(rows.units(), &rbms[0].visible_bias, &layers, &Tensor::cat(&means, 0)?)?;
    let latent = net.joint().means().elem_count() - rows.units().columns();
    let std_devs =
        first.std_devs.as_ref().map(|own| (own - 1.0)?.pad_with_zeros(0, 0, latent)? + 1.0);
    net.with_joint(Gibbs { std_devs: std_devs.transpose()?, ..net.joint().clone() })
}

/// Trains all the layers together by maximum likelihood. Follow it with [`finish_dbm`].
pub fn train_dbm(
    start: &DbmStart,
    rows: &dyn Rows,
    settings: &Likelihood,
    key: Key,
    observer: &mut dyn Observer<DeepBoltzmann>,
) -> Result<DeepBoltzmann> {
    streams! { enum Stream { Chains = 6, Training = 7 } }
    let net = &start.net;
    require!(net.visible() == rows.units(), "the machine does not have the units of the rows");
    require!(net.sizes().len() > 1, "a deep Boltzmann machine needs two hidden layers");
    let mut learner = DbmLearner::new(start, rows, settings, key.fold(Stream::Chains))?;
    fit(&mut learner, &JointRows::new(rows, net), key.fold(Stream::Training), observer)?;
    learner.model()
}

/// Has [`correct_mode_weights`] correct the RBM between the even and the odd layers, and fits a decoder.
pub fn finish_dbm(
    net: &DeepBoltzmann,
    rows: &dyn Rows,
    temperatures: usize,
    key: Key,
) -> Result<DeepBoltzmann> {
    streams! { enum Stream { Modes = 0, Sample = 1 } }
    let padded = &JointRows::new(rows, net);
    let mut net = net.with_joint(correct_mode_weights(
        net.joint(),
        padded,
        temperatures,
        key.fold(Stream::Modes),
    )?)?;
    let typical = net.joint().means().narrow(0, 0, rows.units().columns())?;
    let sample = complete_sample(rows, &typical, net.std_devs(), key.fold(Stream::Sample))?;
    net.decoder = Some(fit_decoder(&net, &sample)?);
    Ok(net)
}

/// Some of the rows as a machine sees them, with `means` for any missing values.
fn complete_sample(
    rows: &dyn Rows,
    means: &Tensor,
    std_devs: Option<&Tensor>,
    key: Key,
) -> Result<Tensor> {
    sample_of(&Adjusted::divided(&Adjusted::mean_imputed(rows, means), std_devs), key)
}

struct DbmLearner<'a> {
    net: &'a DeepBoltzmann,
    kept: &'a NamedTensors,
    has_missing: bool,
    joint: LikelihoodLearner,
}

impl<'a> DbmLearner<'a> {
    fn new(start: &'a DbmStart, rows: &dyn Rows, settings: &Likelihood, key: Key) -> Result<Self> {
        let (DbmStart { net, kept }, clustered) = (start, JointRows::inferred(rows, &start.net));
        let mut joint = LikelihoodLearner::new(net.joint(), &clustered, settings, key)?;
        joint.latent = Some(Latent {
            observed: rows.units().columns(),
            // Under an L1 penalty, small new weights could never grow.
            weight_cost: UPPER_COST * settings.weight_cost + settings.l1_cost / 2.0,
            gains: net.by_weight([1.0, UPPER_GAIN])?.t()?.flatten_all()?,
        });
        Ok(Self { net, kept, has_missing: rows.has_missing(), joint })
    }

    fn posterior_states(&self, gibbs: &Gibbs, known: &Tensor, key: Key) -> Result<Tensor> {
        if self.has_missing {
            return gibbs.complete(known, POSITIVE_SWEEPS, key);
        }
        // A whole row all but settles the layers above it, so they need no annealing.
        let states = ops::or_else(known, &self.joint.centres)?;
        let chains = Chains { known: Some(known.clone()), ..Chains::free(states) };
        gibbs.run(&chains, POSTERIOR_SWEEPS, key)?;
        Ok(chains.states)
    }
}

impl Learner for DbmLearner<'_> {
    type Model = DeepBoltzmann;

    fn schedule(&self) -> Schedule {
        self.joint.schedule()
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        self.joint.learn(batch, progress, key, |gibbs, known, key| {
            let states = self.posterior_states(gibbs, known, key)?;
            // The latent units' centres follow their means, as the odd layers' do.
            let (observed, len) = (self.net.visible().columns(), states.dim(0)?);
            let out = &self.joint.centres.narrow(0, observed, states.dim(1)? - observed)?;
            let values = &ops::contiguous(&states.narrow(1, observed, out.elem_count())?)?;
            ColumnSums { out, keep: 1.0 - DRIFT, scale: DRIFT / len as f32, values }.run()?;
            Ok(states)
        })
    }

    fn state(&self) -> NamedTensors {
        [
            self.kept.clone(),
            vec![("centres".into(), self.joint.centres.clone())],
            self.joint.state(),
        ]
        .concat()
    }

    fn model(&self) -> Result<DeepBoltzmann> {
        self.net.with_joint(self.joint.model()?)
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};

    use super::*;
    use crate::kernel::check::difference;
    use crate::learn::Stage;
    use crate::model::{Machine, Rbm};
    use crate::optim::Parts;
    use crate::rows::{Batches, TensorRows};
    use crate::sample::Enumeration;

    const COPIES: usize = 20_000;

    #[test]
    fn the_sampled_gradient_is_that_of_enumeration() -> Result<()> {
        let (cpu, bits) = (&Device::Cpu, |count| Units::new(Kind::Bernoulli, count));
        for (widths, row) in
            [(&[3, 3, 2][..], [1.0, 0.0, 1.0]), (&[3, 2, 3, 2], [0.0, f32::NAN, 1.0])]
        {
            let layer = |(seed, pair): (u64, &[usize])| {
                Ok(Rbm::random(bits(pair[0]), bits(pair[1]), 1.0, Key::new(seed), cpu)?.upward())
            };
            let layers = (0..).zip(widths.windows(2)).map(layer).collect::<Result<Vec<_>>>()?;
            let means = Tensor::new(vec![0.4f32; widths[0] + widths[2]], cpu)?;
            let net = DeepBoltzmann::new(
                &bits(3),
                &Key::new(9).normal((1, 3), cpu)?.squeeze(0)?,
                &layers,
                &means,
            )?;

            let mut rbm = net.rbm.clone();
            for parameter in [&mut rbm.weight, &mut rbm.visible_bias, &mut rbm.hidden_bias] {
                *parameter = Var::from_tensor(parameter)?.into_inner();
            }
            let states = Enumeration::new(&Machine::Restricted(rbm.clone()), &[]).all()?;
            let agrees = |state: Vec<f32>| {
                f32::from(row.iter().zip(state).all(|(known, x)| known.is_nan() || *known == x))
            };
            let agreeing = Tensor::from_iter(states.to_vec2()?.into_iter().map(agrees), cpu)?;
            let all = rbm.free_energy(&states)?.neg()?.exp()?;
            let expected = (all.sum_all()? / (all * agreeing)?.sum_all()?)?.log()?.backward()?;

            let rows = TensorRows::new(Tensor::new(&[row], cpu)?.repeat((COPIES, 1))?, bits(3))?;
            let suited = Likelihood::suited_to_rbm(COPIES, &bits(3), 3);
            let settings = Likelihood { weight_cost: 0.0, steps: 20, chains: COPIES, ..suited };
            let start = DbmStart::from(net.clone());
            let mut learner = DbmLearner::new(&start, &rows, &settings, Key::new(0))?;
            let padded = JointRows::new(&rows, &net);
            let batches = Batches::new(&padded, (0..COPIES as u32).collect(), COPIES)?;
            let progress =
                Progress { stage: Stage::Training, step: 0, steps_per_epoch: 1, epochs: 1 };
            learner.step(&batches.get(0)?, &progress, Key::new(1))?;

            let Parts { weights, biases } = learner.joint.plain_gradient()?;
            let connected = net.by_weight([1.0; 2])?;
            let [weight, visible, hidden] = [&rbm.weight, &rbm.visible_bias, &rbm.hidden_bias]
                .map(|it| expected.get(it).unwrap());
            assert!(
                difference(&(&weights[0] * &connected)?, &(weight * &connected)?)? < 0.02,
                "{widths:?}"
            );
            assert!(
                difference(&biases[0], visible)?.max(difference(&biases[1], hidden)?) < 0.02,
                "{widths:?}"
            );
            let unconnected = (learner.model()?.rbm.weight * (1.0 - connected)?)?;
            assert_eq!(unconnected.abs()?.sum_all()?.to_scalar::<f32>()?, 0.0);
        }
        Ok(())
    }
}
