//! Default lengths of training. Small data needs steps, not epochs.

use std::ops::RangeInclusive;

/// A batch size that gives an epoch at least 25 steps, as far as the range allows.
pub fn batch_size(rows: usize, range: RangeInclusive<usize>) -> usize {
    (rows / 25).clamp(*range.start(), *range.end())
}

/// The epochs that come nearest to this many steps, as far as the range allows.
pub fn epochs(steps: usize, rows: usize, batch_size: usize, range: RangeInclusive<usize>) -> usize {
    let steps_per_epoch = rows.div_ceil(batch_size).max(1);
    ((steps + steps_per_epoch / 2) / steps_per_epoch).clamp(*range.start(), *range.end())
}
