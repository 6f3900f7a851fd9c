//! Sweeps in one launch, for a small machine or few chains, which would otherwise wait on launches.

use super::{CHAINS_AT_ONCE, Side};
use crate::Result;
use crate::kernel::cuda::Argument::{Float, In, Null, Out, Size};
use crate::kernel::cuda::{Gpu, LARGEST_BLOCK, WARP};
use crate::kernel::{Sweeps, ops};

pub fn sweep(gpu: &Gpu, [hidden, visible]: &[Side; 2], sweeps: Sweeps) -> Result<()> {
    let (states, len) = (&sweeps.chains.states, sweeps.chains.states.dim(0)?);
    let mut arguments =
        vec![Out(states, states.elem_count()), sweeps.excess.map_or(Null, |it| Out(it, len))];
    let prepare =
        |side: &Side| Result::Ok((ops::contiguous(&side.weight)?, gpu.kept.table(side.units)?));
    let prepared = [prepare(visible)?, prepare(hidden)?];
    for (side, (weight, table)) in [visible, hidden].into_iter().zip(&prepared) {
        let columns = side.units.columns();
        arguments.extend([In(weight, weight.elem_count()), In(side.bias, columns)]);
        arguments.extend([table.entries(), Size(table.units), Size(columns)]);
    }
    arguments.extend([Size(sweeps.count), Float(sweeps.beta_step)]);
    arguments.extend(sweeps.heat(0, sweeps.key, true));
    let (hidden_columns, visible_columns) = hidden.weight.dims2()?;
    let widest = hidden_columns.max(visible_columns);
    // States and inputs for both sides, and the fresh states of either with the list of their changes.
    let room = 2 * (hidden_columns + visible_columns) + 3 * widest;
    // Only many threads hide each other's waits, whether they belong to one chain or to several.
    let wanted = prepared.iter().map(|(_, table)| table.threads(1)).fold(widest, usize::max);
    let most =
        (LARGEST_BLOCK / len.div_ceil(CHAINS_AT_ONCE).max(1).next_power_of_two()).max(4 * WARP);
    gpu.launch_with_room("sweep_by_changes", len, wanted.min(most), room, &arguments)
}
