//! A layer's units, as `Layer` in units.cuh reads them.

use candle_core::{Device, Tensor};

use super::{Argument, BLOCK, WARP};
use crate::Result;
use crate::error::require;
use crate::kernel::units::cuda_number;
use crate::units::{Span, Units};

#[derive(Clone)]
pub struct UnitTable {
    entries: Tensor,
    pub units: usize,
    /// The threads that share a unit.
    pub team: usize,
}

impl UnitTable {
    pub(super) fn new(units: &Units, device: &Device) -> Result<Self> {
        require!(
            units.document_length().is_some() || units.all(|kind| kind.document_length().is_none()),
            "on a GPU, word counts cannot share a layer with other units"
        );
        let entry = |Span { kind, columns }| {
            [cuda_number(kind), columns.start as u32, columns.len() as u32, kind.draws() as u32]
        };
        let (entries, count) = (units.each().flat_map(entry), units.each().count());
        let team = team_for(count, units.columns());
        Ok(Self { entries: Tensor::from_iter(entries, device)?, units: count, team })
    }

    pub fn entries(&self) -> Argument<'_> {
        Argument::InU32(&self.entries, 4 * self.units)
    }

    /// The grid that `with_own_unit` expects for so many rows.
    pub fn threads(&self, rows: usize) -> usize {
        rows * self.units * self.team
    }
}

/// A thread would take long over the columns of a wide unit, and its neighbours would read far apart.
pub(super) fn team_for(units: usize, columns: usize) -> usize {
    match units {
        _ if columns < 2 * units => 1,
        1 if columns > BLOCK => BLOCK,
        _ => WARP,
    }
}
