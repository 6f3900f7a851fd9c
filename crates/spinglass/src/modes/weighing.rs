//! How much too heavy each mode is, during training. Annealing measures that now and then, and in
//! between a mode's weight is taken to move with the log weights of its clusters' means.

use candle_core::{Device, Tensor};

use super::separation::Modes;
use crate::kernel::{assign, multiply, ops, zeros};
use crate::model::{Clusters, Gibbs, NamedTensors};
use crate::sample::{Annealing, Population};
use crate::{Key, Result, streams};

/// A mode that no run ends in is taken to have at least this many nats too little.
const LOST: f64 = 30.0;
const PROBING_TEMPERATURES: usize = 100;

/// An affine map from the log weights of the clusters' means to the nats by which each one's mode is
/// too heavy, give or take a constant.
#[derive(Clone)]
pub struct Excesses {
    /// `[clusters, clusters]`.
    blend: Tensor,
    /// `[clusters, 1]`.
    offsets: Tensor,
}

impl Excesses {
    pub fn none(clusters: usize, device: &Device) -> Result<Self> {
        Ok(Self {
            blend: zeros((clusters, clusters), device)?,
            offsets: zeros((clusters, 1), device)?,
        })
    }

    pub fn state(&self) -> NamedTensors {
        vec![("blend".into(), self.blend.clone()), ("offsets".into(), self.offsets.clone())]
    }

    /// `[clusters, 1]`, as are the log weights.
    pub fn at(&self, centroid_log_weights: &Tensor) -> Result<Tensor> {
        ops::add(&multiply(&self.blend, centroid_log_weights)?, &self.offsets)
    }

    /// Measures them afresh, with this `effort` for each mode. `shares` are the clusters' in the data.
    /// It returns the annealed states, if there is more than one mode.
    pub fn measure(
        &self,
        gibbs: &Gibbs,
        (clusters, shares): (&Clusters, &[f64]),
        centroid_log_weights: &Tensor,
        effort: Annealing,
        key: Key,
    ) -> Result<Option<Population>> {
        streams! { enum Stream { Probes = 2, Annealing = 3 } }
        let Modes { clusters, shares, of_clusters, blend } =
            Modes::among(gibbs, clusters, shares, PROBING_TEMPERATURES, key.fold(Stream::Probes))?;
        let effort = Annealing { runs: effort.runs * clusters.count(), ..effort };
        let population = (clusters.count() > 1).then(|| {
            let from_modes = Gibbs { modes: Some(clusters), ..gibbs.clone() };
            from_modes.population(effort, true, key.fold(Stream::Annealing))
        });
        let population = population.transpose()?;
        let found = population.as_ref().map_or(vec![1.0], Population::mode_shares);
        let centroids = multiply(&blend, centroid_log_weights)?.flatten_all()?.to_vec1::<f32>()?;
        let typical: f64 =
            found.iter().zip(&centroids).map(|(found, &own)| found * f64::from(own)).sum();
        let offset = |mode: usize| {
            let centroid = f64::from(centroids[mode]);
            // Runs leave a mode that is far too light, so only its means can tell how far.
            let least = (centroid - typical).min(-LOST);
            ((found[mode] / (shares[mode] + 1e-4)).ln().max(least) - centroid) as f32
        };
        let offsets =
            Tensor::from_iter((0..found.len()).map(offset), blend.device())?.unsqueeze(1)?;
        assign(&self.blend, &blend.index_select(&of_clusters, 0)?)?;
        assign(&self.offsets, &offsets.index_select(&of_clusters, 0)?)?;
        Ok(population)
    }
}
