//! Chains over the hidden states of a layered belief net, with rows clamped.

use candle_core::Tensor;

use crate::kernel::{Combine, Kernel, PosteriorSweep, multiply, ops, zeros};
use crate::model::LayeredNet;
use crate::progress::{Meter, Task};
use crate::units::{Kind, Units};
use crate::{Key, Result};

/// A Gibbs chain for each row, with a state of every hidden layer.
pub struct PosteriorChains {
    /// In bits, with each layer's weights stored as `[parent, child]`.
    net: LayeredNet,
    rows: Tensor,
    /// `[rows, units]` for each layer, from the data upward.
    pub hidden: Vec<Tensor>,
    streams: Option<Tensor>,
}

impl PosteriorChains {
    /// Chains that carry on from these states, and overwrite them.
    pub(crate) fn new(
        net: &LayeredNet,
        rows: &Tensor,
        hidden: Vec<Tensor>,
        streams: Option<Tensor>,
    ) -> Result<Self> {
        let (rows, mut net) = (net.rows_in_bits(rows)?, net.in_bits()?);
        for layer in &mut net.layers {
            layer.weight = ops::contiguous(&layer.weight.t()?)?.t()?;
        }
        Ok(Self { net, rows, hidden, streams })
    }

    /// Chains that start from exact draws of the prior.
    pub fn from_prior(
        net: &LayeredNet,
        rows: &Tensor,
        streams: Option<Tensor>,
        key: Key,
    ) -> Result<Self> {
        let hidden = net.sizes().into_iter().map(|size| zeros((rows.dim(0)?, size), rows.device()));
        let chains = Self::new(net, rows, hidden.collect::<Result<_>>()?, streams)?;
        // From the top down, and ignoring the children, a sweep is ancestral sampling.
        chains.sweep_layers([0.0, 0.0], None, key)?;
        Ok(chains)
    }

    /// One sweep of the posterior.
    pub fn sweep(&self, key: Key) -> Result<()> {
        self.sweep_at(1.0, key)
    }

    /// One sweep of P(h)·P(row | h)^β.
    pub(crate) fn sweep_at(&self, beta: f32, key: Key) -> Result<()> {
        self.sweep_layers([beta, 1.0], None, key)
    }

    /// Moves from the prior to the posterior along P(h)·P(row | h)^β, and returns each chain's log
    /// importance weight. Their mean weight is P(row).
    pub fn anneal(&self, temperatures: usize, key: Key) -> Result<Vec<f32>> {
        let fit = zeros(self.rows.dim(0)?, self.rows.device())?;
        let log_weights = fit.zeros_like()?;
        // The log-likelihood varies most near the prior, so the steps are shortest there.
        let beta = |step: usize| (step as f32 / temperatures as f32).powi(2);
        let meter = Meter::start(Task::Annealing, temperatures)?;
        for step in 0..temperatures {
            self.sweep_layers([beta(step), 1.0], Some(&fit), key.fold(step))?;
            Combine {
                out: &log_weights,
                keep: 1.0,
                scale: beta(step + 1) - beta(step),
                values: &fit,
            }
            .run()?;
            meter.advance(1)?;
        }
        Ok(log_weights.to_vec1()?)
    }

    /// −log P(the hidden states and the observed values), for each chain.
    pub fn energies(&self) -> Result<Tensor> {
        let children = std::iter::once(&self.rows).chain(&self.hidden);
        let mut costs = Vec::new();
        for (n, children) in children.enumerate() {
            let bias = self.net.bias_of(n);
            let inputs = match self.net.layers.get(n) {
                Some(layer) => {
                    multiply(&self.hidden[n], &layer.weight.t()?)?.broadcast_add(bias)?
                }
                None => bias.broadcast_as(children.shape())?,
            };
            let losses = Units::new(Kind::Bernoulli, bias.elem_count()).loss(&inputs, children)?;
            costs.push(children.eq(children)?.where_cond(&losses, &losses.zeros_like()?)?.sum(1)?);
        }
        Ok(Tensor::stack(&costs, 0)?.sum(0)?)
    }

    /// `betas` are the inverse temperatures of the data's likelihood, and of the hidden children's.
    fn sweep_layers(&self, betas: [f32; 2], fit: Option<&Tensor>, key: Key) -> Result<()> {
        for (n, layer) in self.net.layers.iter().enumerate().rev() {
            let above = self
                .net
                .layers
                .get(n + 1)
                .map(|above| multiply(&self.hidden[n + 1], &above.weight.t()?));
            PosteriorSweep {
                states: &self.hidden[n],
                bias: self.net.bias_of(n + 1),
                from_above: above.transpose()?.as_ref(),
                children: if n == 0 { &self.rows } else { &self.hidden[n - 1] },
                child_bias: &layer.bias,
                weight: &layer.weight.t()?,
                beta: betas[n.min(1)],
                streams: self.streams.as_ref(),
                key: key.fold(n),
                fit: fit.filter(|_| n == 0),
            }
            .run()?;
        }
        Ok(())
    }
}
