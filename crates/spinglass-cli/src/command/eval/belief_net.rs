//! What `eval` says of a belief net.

use std::f64::consts::LN_2;

use anyhow::Result;
use spinglass::Key;
use spinglass::measure::{Annealing, Explainer, Method};
use spinglass::model::LayeredNet;
use spinglass::rows::{Rows, for_each_batch, weighted_mean};

use super::{Figures, Flags, offer_ais};

const TEMPERATURES: usize = 1000;

/// The likelihood in nats, and then the cost of sending a row in bits.
pub fn coding_cost(flags: &Flags, net: &LayeredNet, rows: &dyn Rows, key: Key) -> Result<Figures> {
    let method =
        flags.method().or(Explainer::lists_quickly(net, rows.len()).then_some(Method::Exact));
    let explainer =
        Explainer::new(net, method, flags.effort(Annealing::for_rows_of(net, TEMPERATURES), rows)?)
            .map_err(offer_ais)?;
    let (mut likelihoods, mut energies) = (Vec::new(), Vec::new());
    for_each_batch(rows, |batch| {
        let posterior = explainer.explain(&batch.values, key)?;
        likelihoods.extend(posterior.log_weights);
        energies.extend(posterior.expected_energies);
        Ok(())
    })?;
    let (likelihood, energy) = (weighted_mean(rows, &likelihoods), weighted_mean(rows, &energies));
    if explainer.method() == Method::Ais && energy + likelihood < 0.0 {
        note!(
            "warning: the bits back cannot really be negative, so AIS has fallen well short; raise --steps"
        );
    }
    Ok(vec![
        ("log_likelihood", likelihood.into()),
        ("method", if explainer.method() == Method::Exact { "exact" } else { "ais" }.into()),
        ("bits", (-likelihood / LN_2).into()),
        ("expected_energy", (energy / LN_2).into()),
        ("bits_back", ((energy + likelihood) / LN_2).into()),
    ])
}
