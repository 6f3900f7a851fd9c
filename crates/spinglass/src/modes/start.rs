//! Starting weights that give each cluster of the data a hidden unit.
//!
//! From small random weights, every unit goes to the few largest clusters, and saturates there
//! before a small cluster is learned.

use super::find_clusters;
use crate::kernel::multiply;
use crate::model::{Gibbs, Machine, Rbm};
use crate::rows::Rows;
use crate::units::Kind;
use crate::{Key, Result};

/// The share of a cluster's difference from the base that its unit starts with.
const HEAD_START: f64 = 0.2;

/// An untrained RBM whose first hidden units lean toward the rows' clusters. Any other machine, or one
/// with Gaussian hidden units, stays as it is.
pub fn lean_to_clusters(start: Gibbs, rows: &dyn Rows, key: Key) -> Result<Gibbs> {
    let Machine::Restricted(rbm) = &start.machine else { return Ok(start) };
    let clusters = find_clusters(rows, key)?;
    if clusters.count() == 1 || !rbm.hidden.all(Kind::is_binary) {
        return Ok(start);
    }
    let count = clusters.count().min(rbm.hidden.columns());
    // A spin swings twice as far as a bit.
    let scale = if rbm.hidden.all(Kind::is_signed) { HEAD_START / 2.0 } else { HEAD_START };
    let weight = (clusters.inputs.narrow(0, 0, count)?.broadcast_sub(&start.base)? * scale)?;
    let halfway = (clusters.means().narrow(0, 0, count)?.broadcast_add(start.means())? / 2.0)?;
    let leaning = Rbm {
        hidden_bias: rbm.hidden_bias.slice_scatter0(&(&weight * halfway)?.sum(1)?.neg()?, 0)?,
        weight: rbm.weight.slice_scatter0(&weight, 0)?,
        ..rbm.clone()
    };
    // The visible units keep their mean input.
    let activity = leaning.upward().means(clusters.means())?.mean_keepdim(0)?;
    let visible_bias = (&rbm.visible_bias - multiply(&activity, &leaning.weight)?.squeeze(0)?)?;
    Ok(Gibbs { machine: Machine::Restricted(Rbm { visible_bias, ..leaning }), ..start })
}
