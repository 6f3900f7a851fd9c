//! Maximum likelihood for Boltzmann machines. A step samples the positive ("awake") phase with the
//! data clamped and the negative ("asleep") phase running free, and follows their difference.

use candle_core::Tensor;

use super::centred::{Centred, Phases};
use super::centred_boltzmann::CentredBoltzmann;
use super::centred_rbm::CentredRbm;
use super::gain_limit::limit_gain;
use super::latent::Latent;
use super::negative::{FromData, Negative, NegativePhase, Strata, Update};
use super::pseudo::Penalty;
use super::std_devs::StdDevs;
use super::{Learner, Likelihood, Observer, Progress, Sampler, Schedule, Stage, fit};
use crate::error::require;
use crate::kernel::{assign, ops};
use crate::model::{Clusters, Gibbs, Machine, NamedTensors};
use crate::modes::{correct_mode_weights, find_clusters, sample_of};
use crate::optim::{Adamw, Step, rate_share};
use crate::rows::{Batch, Rows, visits_per_epoch};
use crate::sample::Ladder;
use crate::units::Kind;
use crate::{Key, Result, streams};

/// Sweeps of annealing, and then as many at β = 1, to sample what a row leaves unobserved.
pub(super) const POSITIVE_SWEEPS: usize = 6;

/// Trains a copy of a machine. NaNs in the rows are treated as more hidden units.
pub fn maximise_likelihood(
    start: &Gibbs,
    rows: &dyn Rows,
    settings: &Likelihood,
    key: Key,
    observer: &mut dyn Observer<Gibbs>,
) -> Result<Gibbs> {
    streams! { enum Stream { Modes = 3 } }
    let trained = climb_likelihood(start, rows, settings, key, observer)?;
    correct_mode_weights(
        &trained,
        rows,
        settings.temperatures_after(visits_per_epoch(rows)),
        key.fold(Stream::Modes),
    )
}

/// The same without its last step, [`correct_mode_weights`], for a caller who may keep an earlier epoch.
pub fn climb_likelihood(
    start: &Gibbs,
    rows: &dyn Rows,
    settings: &Likelihood,
    key: Key,
    observer: &mut dyn Observer<Gibbs>,
) -> Result<Gibbs> {
    streams! { enum Stream { Chains = 0, Training = 1 } }
    require!(
        start.machine.visible() == rows.units(),
        "the machine does not have the units of the rows"
    );
    let mut learner = LikelihoodLearner::new(start, rows, settings, key.fold(Stream::Chains))?;
    fit(&mut learner, rows, key.fold(Stream::Training), observer)?;
    learner.model()
}

pub(super) struct LikelihoodLearner {
    settings: Likelihood,
    centred: Box<dyn Centred>,
    /// What an RBM's visible units are measured from. It shares its storage with `centred`.
    pub centres: Tensor,
    adamw: Adamw,
    start: Gibbs,
    has_missing: bool,
    negative: Box<dyn NegativePhase>,
    /// Of the data, if it has several and there are chains enough for them.
    clusters: Option<Clusters>,
    std_devs: Option<StdDevs>,
    /// A further one on each weight.
    pub penalty: Option<Penalty>,
    pub latent: Option<Latent>,
}

impl LikelihoodLearner {
    /// `rows` set the length of an epoch, and have the clusters that the batches will have.
    pub fn new(start: &Gibbs, rows: &dyn Rows, settings: &Likelihood, key: Key) -> Result<Self> {
        let (negative, clusters) = negative_phase(start, rows, settings, key)?;
        let centres = start.machine.state().mean(&start.base.unsqueeze(0)?)?.squeeze(0)?;
        let (centred, outline): (Box<dyn Centred>, _) = match &start.machine {
            Machine::Restricted(rbm) => {
                (Box::new(CentredRbm::new(rbm, centres.clone())?), start.machine.clone())
            }
            Machine::General(net) => (
                Box::new(CentredBoltzmann::new(net, centres.clone())?),
                Machine::General(net.outline()?),
            ),
        };
        let adamw = Adamw::new(centred.parameters())?;
        let std_devs = match &start.machine {
            Machine::Restricted(rbm)
                if settings.learns_std_devs && rbm.visible.any(Kind::is_linear) =>
            {
                Some(StdDevs::new(rbm, start.std_devs.as_ref())?)
            }
            _ => None,
        };
        Ok(Self {
            settings: Likelihood {
                batch_size: settings.batch_size.min(visits_per_epoch(rows)),
                ..*settings
            },
            adamw: adamw.softened(settings.softness),
            centred,
            centres,
            start: Gibbs { machine: outline, modes: None, ..start.clone() },
            has_missing: rows.has_missing(),
            std_devs,
            penalty: None,
            latent: None,
            negative,
            clusters,
        })
    }

    /// What the model is made from.
    pub fn parameters(&self) -> impl Iterator<Item = &Tensor> {
        let std_devs = self.std_devs.iter().map(|std_devs| &std_devs.parameters);
        let own = std_devs.chain([self.centred.parameters()]).map(|parameters| &parameters.values);
        own.chain(self.negative.separation())
    }

    /// One step, in which `complete` draws a whole state for each row.
    pub fn learn(
        &self,
        batch: &Batch,
        progress: &Progress,
        key: Key,
        complete: impl FnOnce(&Gibbs, &Tensor, Key) -> Result<Tensor>,
    ) -> Result<()> {
        streams! { enum Stream { Positive = 0, Latent = 7 } }
        let Likelihood { steps: sweeps, precision, .. } = self.settings;
        let gibbs = Gibbs { machine: self.centred.live()?, ..self.start.clone() };
        let std_devs = self.std_devs.as_ref().map(StdDevs::values).transpose()?;
        let known = match &std_devs {
            Some(std_devs) => &ops::div(&batch.values, std_devs)?,
            None => &batch.values,
        };
        let positive = &complete(&gibbs, known, key.fold(Stream::Positive))?;
        if let (Some(std_devs), Machine::Restricted(rbm)) = (&self.std_devs, &gibbs.machine) {
            std_devs.learn(rbm, positive, progress.step, self.rate(progress))?;
        }
        let update =
            Update { gibbs: &gibbs, positive, std_devs: std_devs.as_ref(), sweeps, progress, key };
        let Negative { states: negative, weights, last_pass } = self.negative.sample(&update)?;
        let phases = Phases {
            positive,
            negative: &negative,
            weights: weights.as_ref(),
            last_pass,
            latent: self.latent.as_ref().map(|latent| (latent, key.fold(Stream::Latent))),
            is_first: progress.step == 0,
            precision,
        };
        self.centred.learn(phases, &|| {
            self.descend(progress)?;
            limit_gain(&gibbs.machine, progress)
        })
    }

    fn rate(&self, progress: &Progress) -> f32 {
        self.settings.rate * rate_share(progress.step, progress.steps())
    }

    fn descend(&self, progress: &Progress) -> Result<()> {
        let parameters = self.centred.parameters();
        let costs = [self.settings.weight_cost, self.settings.l1_cost];
        match &self.latent {
            None => parameters.add_weight_cost(costs[0], costs[1])?,
            Some(latent) => {
                let split = parameters.weights / self.centres.elem_count() * latent.observed;
                parameters.add_cost_to(0..split, costs)?;
                parameters.add_cost_to(split..parameters.weights, [latent.weight_cost, 0.0])?;
                let gradient = &parameters.gradient.narrow(0, 0, parameters.weights)?;
                assign(gradient, &ops::mul(gradient, &latent.gains)?)?;
            }
        }
        if let Some(penalty) = &self.penalty {
            let [out, weights] = [&parameters.gradient, &parameters.values]
                .map(|it| it.narrow(0, 0, parameters.weights));
            penalty.apply(&out?, &weights?)?;
        }
        self.adamw
            .step(parameters, Step { number: progress.step, rate: self.rate(progress), decay: 0.0 })
    }
}

/// With the data's clusters, if they are tracked. Chains then start in them.
fn negative_phase(
    start: &Gibbs,
    rows: &dyn Rows,
    settings: &Likelihood,
    key: Key,
) -> Result<(Box<dyn NegativePhase>, Option<Clusters>)> {
    streams! { enum Stream { Chains = 0, Sample = 1, Clusters = 2, Homes = 3 } }
    let rungs = if let Sampler::Tempering(rungs) = settings.sampler { rungs } else { 1 };
    let count = settings.chains * rungs;
    require!(settings.steps * count > 0, "training needs at least one chain and one sweep");
    let ladder =
        Ladder::new(start.start(count, key.fold(Stream::Chains))?, rungs, 1.0 / rungs as f32)?;
    let clusters = find_clusters(rows, key.fold(Stream::Clusters))?;
    let clusters = (2..=count / 2).contains(&clusters.count()).then_some(clusters);
    let phase: Box<dyn NegativePhase> = match (settings.sampler, &clusters) {
        (Sampler::Cd(reconstruction), _) => Box::new(FromData(reconstruction)),
        (_, None) => Box::new(ladder),
        (sampler, Some(clusters)) => {
            let shares = clusters.shares_of(&sample_of(rows, key.fold(Stream::Sample))?)?;
            let homes =
                Tensor::new(Strata::homes(&shares, count, key.fold(Stream::Homes)), rows.device())?;
            let states = clusters.draw(&homes, &start.machine.state(), key.fold(Stream::Chains))?;
            assign(&ladder.chains.states, &states)?;
            match sampler {
                Sampler::Pcd => Box::new(Strata::new(ladder, clusters.clone(), shares, homes)?),
                _ => Box::new(ladder),
            }
        }
    };
    Ok((phase, clusters))
}

impl Learner for LikelihoodLearner {
    type Model = Gibbs;

    fn schedule(&self) -> Schedule {
        let Likelihood { epochs, batch_size, .. } = self.settings;
        Schedule { stage: Stage::Training, epochs, batch_size }
    }

    fn is_replayable(&self) -> bool {
        true
    }

    fn step(&mut self, batch: &Batch, progress: &Progress, key: Key) -> Result<()> {
        self.learn(batch, progress, key, |gibbs, known, key| {
            match self.has_missing || !gibbs.machine.rows_are_states() {
                true => gibbs.complete(known, POSITIVE_SWEEPS, key),
                false => Ok(known.clone()),
            }
        })
    }

    fn state(&self) -> NamedTensors {
        let own = vec![("parameters".into(), self.centred.parameters().values.clone())];
        let std_devs = self.std_devs.as_ref().map_or(Vec::new(), StdDevs::state);
        [own, self.negative.state(), self.adamw.state(), self.centred.state(), std_devs].concat()
    }

    fn model(&self) -> Result<Gibbs> {
        let machine = match self.centred.live()?.copy()? {
            Machine::Restricted(rbm) => Machine::Restricted(rbm.with_bias_in_weights()?),
            general => general,
        };
        let std_devs = self.std_devs.as_ref().map(StdDevs::values).transpose()?;
        let modes = match &self.clusters {
            Some(clusters) if self.negative.has_separate_modes()? => {
                Some(clusters.divided(std_devs.as_ref())?)
            }
            _ => None,
        };
        Ok(Gibbs { machine, std_devs, modes, ..self.start.clone() })
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Var};

    use super::*;
    use crate::kernel::check::difference;
    use crate::model::Rbm;
    use crate::optim::Parts;
    use crate::rows::{Batches, TensorRows};
    use crate::sample::Enumeration;
    use crate::units::Units;

    impl LikelihoodLearner {
        /// An RBM's last gradient, with the centring and any gains taken back out.
        pub fn plain_gradient(&self) -> Result<Parts> {
            let parameters = self.centred.parameters();
            let Parts { mut weights, biases } = parameters.parts(&parameters.gradient)?;
            if let Some(Latent { gains, .. }) = &self.latent {
                weights[0] = (&weights[0] / gains.reshape(weights[0].shape())?.maximum(1.0)?)?;
            }
            let centring = (self.centres.unsqueeze(1)?.broadcast_mul(&biases[1])?
                + biases[0].unsqueeze(1)?.broadcast_mul(&self.centred.state()[0].1)?)?;
            Ok(Parts { weights: vec![(&weights[0] + centring)?.t()?], biases })
        }
    }

    /// That which the first step finds.
    fn gradient(
        rbm: &Rbm,
        rows: &Tensor,
        sampler: Sampler,
        chains: usize,
        seed: u64,
    ) -> Result<Parts> {
        let (start, len) = (Gibbs::uniform(Machine::Restricted(rbm.clone()))?, rows.dim(0)?);
        let rows = TensorRows::new(rows.clone(), rbm.visible.clone())?;
        let suited = Likelihood::suited_to(len, &start.machine);
        let settings = Likelihood { weight_cost: 0.0, steps: 20, sampler, chains, ..suited };
        let mut learner = LikelihoodLearner::new(&start, &rows, &settings, Key::new(seed).fold(0))?;
        let progress = Progress { stage: Stage::Training, step: 0, steps_per_epoch: 1, epochs: 1 };
        learner.step(
            &Batches::new(&rows, (0..len as u32).collect(), len)?.get(0)?,
            &progress,
            Key::new(seed).fold(1),
        )?;
        learner.plain_gradient()
    }

    #[test]
    fn each_phase_is_averaged_over_its_own_count() -> Result<()> {
        let bits = |count| Units::new(Kind::Bernoulli, count);
        let rbm = Rbm::random(bits(10), bits(3), 0.0, Key::new(0), &Device::Cpu)?;
        let ones = Tensor::full(1f32, (3, 10), &Device::Cpu)?.contiguous()?;
        let uphill = |seed| {
            Ok(-gradient(&rbm, &ones, Sampler::Pcd, 10, seed)?.biases[0]
                .mean_all()?
                .to_scalar::<f32>()?)
        };
        assert!(((0..100).map(uphill).sum::<Result<f32>>()? / 100.0 - 0.5).abs() < 0.02);
        Ok(())
    }

    #[test]
    fn for_documents_the_visible_gradient_is_the_mean_counts_by_enumeration() -> Result<()> {
        let visible = Units::new(Kind::Counts { words: 3, length: 5 }, 1);
        let rbm =
            Rbm::random(visible, Units::new(Kind::Bernoulli, 2), 0.6, Key::new(1), &Device::Cpu)?;
        let (transposed, row) = (
            Machine::Restricted(rbm.transposed()?),
            Tensor::new(&[[4f32, 0.0, 1.0]], &Device::Cpu)?,
        );
        let hidden = Enumeration::new(&transposed, &[]).all()?;
        let shares = candle_nn::ops::softmax(&transposed.log_weights(&hidden)?, 0)?.unsqueeze(0)?;
        let expected = (shares.matmul(&rbm.downward()?.means(&hidden)?)? - &row)?.squeeze(0)?;
        assert!(
            difference(&gradient(&rbm, &row, Sampler::Pcd, 20_000, 0)?.biases[0], &expected)?
                < 0.02
        );
        Ok(())
    }

    #[test]
    fn the_sampled_gradient_is_that_of_enumeration_for_each_kind_of_unit() -> Result<()> {
        let cases = [
            (Kind::Bernoulli, Kind::Bernoulli, Sampler::Pcd),
            (Kind::Spin, Kind::Spin, Sampler::Tempering(3)),
            (Kind::Categorical(3), Kind::Bernoulli, Sampler::Tempering(2)),
            (Kind::Bernoulli, Kind::Gaussian, Sampler::Pcd),
            (Kind::Bernoulli, Kind::Relu, Sampler::Pcd),
            (Kind::Categorical(3), Kind::Relu, Sampler::Tempering(3)),
        ];
        for (visible, hidden, sampler) in cases {
            let mut rbm = Rbm::random(
                Units::new(visible, 3),
                Units::new(hidden, 2),
                0.6,
                Key::new(1),
                &Device::Cpu,
            )?;
            for parameter in [&mut rbm.weight, &mut rbm.visible_bias, &mut rbm.hidden_bias] {
                *parameter = Var::from_tensor(parameter)?.into_inner();
            }
            let machine = Machine::Restricted(rbm.clone());
            let every_row = Enumeration::new(&machine, &[]).all()?;
            let rows = every_row.narrow(0, 2, 3)?;
            let log_z = rbm.free_energy(&every_row)?.neg()?.exp()?.sum_all()?.log()?;
            let expected = (rbm.free_energy(&rows)?.mean_all()? + log_z)?.backward()?;

            let Parts { weights, biases } = gradient(&rbm, &rows, sampler, 20_000, 0)?;
            for (ours, (name, parameter)) in weights.iter().chain(&biases).zip(rbm.tensors()) {
                assert!(
                    difference(ours, expected.get(&parameter).unwrap())? < 0.02,
                    "{visible:?} {name}"
                );
            }
        }
        Ok(())
    }
}
