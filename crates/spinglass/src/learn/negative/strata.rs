//! Persistent chains that each keep to one cluster of the data, if some clusters lie far apart.
//!
//! Chains do not cross between distant modes, so their shares say nothing of the model's, and a
//! gradient that trusted them would drive the modes' weights apart. So a cluster's chains count for
//! as much as its rows do in the batch, and the weights are learned in two other ways.
//!
//! Between near clusters, a chain that leaves its own counts where it went, for one step. Those flows
//! cancel when the weights are right. The chains of a distant mode count for more while it is too heavy.

use candle_core::Tensor;

use super::{Negative, NegativePhase, Stream, Update};
use crate::kernel::{Chains, assign, multiply, must_wait, ops};
use crate::model::{Clusters, Gibbs, Machine, NamedTensors, membership, prefixed};
use crate::modes::{Excesses, Separation, StoredSeparation};
use crate::optim::rate_share;
use crate::sample::{Annealing, Ladder, Population};
use crate::{Key, Result, streams};

/// How often in a run its modes are weighed.
const WEIGHINGS: usize = 10;
const FEWEST_STEPS_TO_A_WEIGHING: usize = 400;
/// How often false modes are sought, from one weighing to the next.
const SEARCHES: usize = 5;
/// The annealing runs from each mode.
const RUNS: usize = 24;
/// The share by which a mode's chains count for more, for each nat that it is too heavy, at the full
/// learning rate; and the most in all. Its weight moves so easily that more would make it swing.
const PULL: f32 = 0.02;
const STRONGEST_PULL: f32 = 0.2;

pub struct Strata {
    /// The chains, which are plain persistent ones while they connect the clusters.
    plain: Ladder,
    clusters: Clusters,
    /// Each one's share of the data.
    shares: Vec<f64>,
    /// Each chain's cluster, in rising order.
    homes: Tensor,
    /// `[chains, clusters]`: 1 for its own cluster.
    members: Tensor,
    /// `[chains, clusters]`: for its own cluster, the number of chains in all over the number there.
    portions: Tensor,
    excesses: Excesses,
    separation: StoredSeparation,
}

impl NegativePhase for Strata {
    fn sample(&self, update: &Update) -> Result<Negative> {
        let Update { gibbs, sweeps, progress, key, .. } = *update;
        let clusters = &self.clusters.divided(update.std_devs)?;
        let interval = (progress.steps() / WEIGHINGS).max(FEWEST_STEPS_TO_A_WEIGHING);
        // The first comes early, since the weights move fastest then.
        let temperatures = (interval * sweeps * self.homes.elem_count() / 6000).clamp(50, 1000);
        if progress.step % interval == interval / 4 {
            must_wait()?;
            self.weigh_modes(gibbs, clusters, temperatures, key.fold(Stream::Weighing))?;
        }
        if !self.has_separate_modes()? {
            return self.plain.sample(update);
        }
        if progress.step % (interval / SEARCHES) == 1 && progress.step > interval / 4 {
            must_wait()?;
            self.seek_false_modes(
                gibbs,
                clusters,
                temperatures / SEARCHES,
                key.fold(Stream::Searching),
            )?;
        }
        let moved = Chains::free(ops::copy(self.states())?);
        gibbs.run(&moved, sweeps, key.fold(Stream::Sweeps))?;
        self.follow(clusters, self.states(), &moved.states)?;
        Ok(Negative { weights: Some(self.weights(clusters, update)?), ..moved.states.into() })
    }

    fn state(&self) -> NamedTensors {
        let own =
            [vec![("separation".into(), self.separation.tensor().clone())], self.excesses.state()];
        [self.plain.state(), prefixed("strata", own.concat())].concat()
    }

    fn separation(&self) -> Option<&Tensor> {
        Some(self.separation.tensor())
    }

    fn has_separate_modes(&self) -> Result<bool> {
        Ok(self.separation.get()? != Separation::Connected)
    }
}

impl Strata {
    /// Each chain's cluster: two for each, and the rest by their `shares`.
    pub fn homes(shares: &[f64], chains: usize, key: Key) -> Vec<u32> {
        let mut homes = key.resample(shares.iter().copied(), chains - 2 * shares.len());
        homes.extend((0..shares.len() as u32).flat_map(|cluster| [cluster; 2]));
        homes.sort_unstable();
        homes
    }

    pub fn new(plain: Ladder, clusters: Clusters, shares: Vec<f64>, homes: Tensor) -> Result<Self> {
        let members = membership(&homes, clusters.count())?.t()?;
        Ok(Self {
            portions: members.broadcast_div(&members.mean(0)?)?.contiguous()?,
            excesses: Excesses::none(clusters.count(), homes.device())?,
            separation: StoredSeparation::untested()?,
            plain,
            clusters,
            shares,
            homes,
            members,
        })
    }

    fn states(&self) -> &Tensor {
        &self.plain.chains.states
    }

    /// Moves the `kept` states on to the `moved` ones, but for chains that have left their cluster.
    fn follow(&self, clusters: &Clusters, kept: &Tensor, moved: &Tensor) -> Result<()> {
        let at_home = ops::mul(&clusters.members(moved)?, &self.members)?;
        let stays = ops::sum(&at_home, 1)?.unsqueeze(1)?;
        let has_left = ops::affine(&stays, -1.0, 1.0)?;
        assign(kept, &ops::add(&ops::mul(moved, &stays)?, &ops::mul(kept, &has_left)?)?)
    }

    /// Finds whether the machine has separate modes, and how far each one's weight is from the data's.
    fn weigh_modes(
        &self,
        gibbs: &Gibbs,
        clusters: &Clusters,
        temperatures: usize,
        key: Key,
    ) -> Result<()> {
        streams! { enum Stream { Crossings = 0, Returns = 1, Refreshing = 4 } }
        self.separation.test(gibbs, clusters, temperatures / 2, key.fold(Stream::Crossings))?;
        if !self.has_separate_modes()? {
            return Ok(());
        }
        // Chains that have run free go back to their clusters.
        let fresh =
            clusters.draw(&self.homes, &gibbs.machine.state(), key.fold(Stream::Returns))?;
        self.follow(clusters, &fresh, self.states())?;
        assign(self.states(), &fresh)?;

        let effort = Annealing { runs: RUNS, temperatures };
        let centroids = self.centroid_log_weights(clusters, &gibbs.machine)?;
        if let Some(annealed) =
            self.excesses.measure(gibbs, (clusters, &self.shares), &centroids, effort, key)?
        {
            self.refresh(
                clusters,
                &annealed,
                self.homes.elem_count(),
                key.fold(Stream::Refreshing),
            )?;
        }
        Ok(())
    }

    /// Runs from the data's overall means find false modes between the true ones, such as a magnet's domains.
    fn seek_false_modes(
        &self,
        gibbs: &Gibbs,
        clusters: &Clusters,
        temperatures: usize,
        key: Key,
    ) -> Result<()> {
        streams! { enum Stream { Annealing = 0, Handing = 1 } }
        let (from_base, effort) =
            (Gibbs { modes: None, ..gibbs.clone() }, Annealing { runs: RUNS, temperatures });
        let annealed = from_base.population(effort, true, key.fold(Stream::Annealing))?;
        self.refresh(clusters, &annealed, RUNS, key.fold(Stream::Handing))
    }

    /// Hands each chain an annealed state of its cluster, while the `draws` last. A narrow mode that the
    /// data lacks is unlearned only once some chain is in it.
    fn refresh(
        &self,
        clusters: &Clusters,
        annealed: &Population,
        draws: usize,
        key: Key,
    ) -> Result<()> {
        streams! { enum Stream { Draws = 0, Order = 1 } }
        let homes = self.homes.to_vec1::<u32>()?;
        let places = clusters.of_states(&annealed.states)?.to_vec1::<u32>()?;
        let drawn = key.fold(Stream::Draws).resample(annealed.shares().into_iter(), draws);
        let order = key.fold(Stream::Order).permutation(drawn.len());
        let mut drawn = Vec::from_iter(order.into_iter().map(|place| drawn[place as usize]));
        let sources = (0..).zip(&homes).map(|(chain, &home)| {
            let found = drawn.iter().position(|&run| places[run as usize] == home);
            found.map_or(chain, |it| homes.len() as u32 + drawn.swap_remove(it))
        });
        let sources = Tensor::from_iter(sources, self.homes.device())?;
        assign(
            self.states(),
            &Tensor::cat(&[self.states(), &annealed.states], 0)?.index_select(&sources, 0)?,
        )
    }

    /// `[chains, 1]`, with a mean of 1: what each chain counts for beside the batch.
    fn weights(&self, clusters: &Clusters, update: &Update) -> Result<Tensor> {
        let Update { gibbs, positive, progress, .. } = *update;
        let shares = ops::mean(&clusters.members(positive)?, 0)?.unsqueeze(1)?;
        let excesses = self.excesses.at(&self.centroid_log_weights(clusters, &gibbs.machine)?)?;
        let excesses = ops::sub(&excesses, &multiply(&shares.t()?, &excesses)?)?;
        let strength = PULL / rate_share(progress.step, progress.steps()).max(0.1);
        let pulls = ops::affine(&excesses, strength.into(), 0.0)?;
        let pulls = ops::clamp(&pulls, -STRONGEST_PULL, STRONGEST_PULL)?;
        let pulled = ops::mul(&ops::affine(&pulls, 1.0, 1.0)?, &shares)?;
        multiply(&self.portions, &ops::div(&pulled, &ops::sum(&pulled, 0)?)?)
    }

    /// `[clusters, 1]`. Any hidden units in a state take their chains' means.
    fn centroid_log_weights(&self, clusters: &Clusters, machine: &Machine) -> Result<Tensor> {
        let (mut states, (len, columns)) = (clusters.means().clone(), self.states().dims2()?);
        if let (visible, false) = (states.dim(1)?, machine.rows_are_states()) {
            let hidden = ops::contiguous(&self.states().narrow(1, visible, columns - visible)?)?;
            let hidden =
                ops::affine(&multiply(&self.portions.t()?, &hidden)?, 1.0 / len as f64, 0.0)?;
            states = ops::concat(&states.t()?, &hidden.t()?)?.t()?;
        }
        Ok(machine.log_weights(&states)?.unsqueeze(1)?)
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::learn::{Progress, Stage};
    use crate::model::Boltzmann;
    use crate::units::{Kind, Units};

    const SPINS: usize = 20;
    const WEIGHING: usize = FEWEST_STEPS_TO_A_WEIGHING / 4;
    const SEARCH: usize = 2 * FEWEST_STEPS_TO_A_WEIGHING / SEARCHES + 1;

    /// A row for each pair of levels, which go to the spins of two magnets.
    fn rows(levels: &[[f32; 2]]) -> Result<Tensor> {
        let spins = levels.iter().flatten().flat_map(|&level| [level; SPINS]);
        Ok(Tensor::from_iter(spins, &Device::Cpu)?.reshape((levels.len(), 2 * SPINS))?)
    }

    /// The negative phase of one step, for two cold magnets in these fields. The first
    /// magnet's sign tells the clusters apart, and the second is up in every row and every chain.
    fn after(step: usize, fields: [f32; 2]) -> Result<Negative> {
        let (units, key) = (Units::new(Kind::Spin, 2 * SPINS), Key::new(0));
        let bond = |at: usize| {
            let (from, to) = (at / (2 * SPINS), at % (2 * SPINS));
            if from != to && from / SPINS == to / SPINS { 0.2f32 } else { 0.0 }
        };
        let weight = Tensor::from_iter((0..4 * SPINS * SPINS).map(bond), &Device::Cpu)?;
        let gibbs = Gibbs::uniform(Machine::General(Boltzmann {
            weight: weight.reshape((2 * SPINS, 2 * SPINS))?,
            bias: rows(&[fields])?.squeeze(0)?,
            ..Boltzmann::random(units.clone(), 0, false, 0.0, key, &Device::Cpu)?
        }))?;
        let positive = &rows(&[[[1.0, 1.0]; 10], [[-1.0, 1.0]; 10]].concat())?;
        let strata = Strata::new(
            Ladder::new(Chains::free(positive.copy()?), 1, 1.0)?,
            Clusters::new(&units, rows(&[[0.9, 0.2], [-0.9, 0.2]])?)?,
            vec![0.5, 0.5],
            Tensor::new([[0u32; 10], [1; 10]].concat(), &Device::Cpu)?,
        )?;
        let progress = &Progress { stage: Stage::Training, step, steps_per_epoch: 1000, epochs: 1 };
        strata.sample(&Update { gibbs: &gibbs, positive, std_devs: None, sweeps: 1, progress, key })
    }

    #[test]
    fn the_chains_of_a_mode_that_is_too_heavy_count_for_more() -> Result<()> {
        // The field makes the first mode 4 nats heavier than the second.
        let weights =
            after(WEIGHING, [0.1, 1.0])?.weights.unwrap().flatten_all()?.to_vec1::<f32>()?;
        assert!((1.02..1.2).contains(&weights[0]) && weights[10] < 0.98, "{weights:?}");
        Ok(())
    }

    #[test]
    fn chains_are_moved_into_a_heavy_mode_that_the_data_lacks() -> Result<()> {
        for (step, moves) in [(WEIGHING, true), (SEARCH, true), (SEARCH + 1, false)] {
            let second = after(step, [0.0, -1.0])?.states.narrow(1, SPINS, SPINS)?;
            assert_eq!(second.mean_all()?.to_scalar::<f32>()? < 0.5, moves, "{step}");
        }
        Ok(())
    }
}
