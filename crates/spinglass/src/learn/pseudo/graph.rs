//! A machine in which only some pairs of units are coupled.
//!
//! A unit with no partner is independent of the rest. So only the others are fitted, as a smaller
//! machine, and the time of a fit does not depend on how many such units there are.

use std::collections::BTreeSet;

use candle_core::{Device, Tensor};
use serde::Serialize;

use crate::Result;
use crate::error::require;
use crate::kernel::assign;
use crate::model::{Boltzmann, Clusters, Gibbs, Machine};
use crate::rows::{Batch, Batches, Rows};
use crate::units::Units;

/// The pairs of units that may be coupled. Units are counted from 0.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Graph {
    /// Every two of these.
    Among(BTreeSet<usize>),
    /// Just these, in either order.
    Pairs(BTreeSet<[usize; 2]>),
}

impl Graph {
    /// Every two of these units.
    pub fn complete(units: &Units) -> Self {
        Self::Among((0..units.each().count()).collect())
    }

    /// The units that have a partner.
    pub fn members(&self) -> BTreeSet<usize> {
        match self {
            Self::Among(units) => units.clone(),
            Self::Pairs(pairs) => pairs.iter().flatten().copied().collect(),
        }
    }
}

/// The units of a machine that a [`Graph`] couples to any other.
#[derive(Clone, Debug)]
pub struct Coupled {
    pub units: Units,
    /// For each pair of their columns, 1 if it is coupled and 0 if not, unless all are.
    pub mask: Option<Tensor>,
    columns: Vec<usize>,
    /// The whole machine, without its weights.
    whole: Gibbs,
}

impl Coupled {
    pub fn new(graph: &Graph, whole: &Gibbs, net: &Boltzmann) -> Result<Self> {
        let (all, members) = (Vec::from_iter(net.visible.each()), Vec::from_iter(graph.members()));
        require!(members.len() >= 2, "a machine of order 2 needs at least 2 units");
        require!(members[members.len() - 1] < all.len(), "the graph has a unit that the rows lack");
        let units: Units = members.iter().map(|&unit| all[unit].kind).collect();
        let columns = members.iter().flat_map(|&unit| all[unit].columns.clone()).collect();
        let mask = match graph {
            Graph::Among(_) => None,
            Graph::Pairs(pairs) => {
                let owners = units.unit_of_each_column();
                let is_listed = |(i, j): (usize, usize)| {
                    let (i, j) = (members[owners[i]], members[owners[j]]);
                    f32::from(pairs.contains(&[i, j]) || pairs.contains(&[j, i]))
                };
                Some(Tensor::from_iter(units.column_pairs().map(is_listed), net.bias.device())?)
            }
        };
        let whole = Gibbs { machine: Machine::General(net.outline()?), ..whole.clone() };
        Ok(Self { units, mask, columns, whole })
    }

    pub fn are_all(&self) -> bool {
        self.columns.len() == self.whole.base.elem_count()
    }

    pub fn rows_of<'a>(&'a self, rows: &'a dyn Rows) -> CoupledRows<'a> {
        CoupledRows { coupled: self, rows }
    }

    /// The machine of these units alone.
    pub fn restrict(&self, net: &Boltzmann) -> Result<Gibbs> {
        let weight = self.select(&self.select(&net.weight, 0)?, 1)?;
        let (bias, visible) = (self.select(&net.bias, 0)?, self.units.clone());
        let net = Boltzmann { weight, bias, visible, ..net.clone() };
        Gibbs::new(Machine::General(net), &self.select(self.whole.means(), 0)?)
    }

    /// The whole machine, in which the other units are as in its base.
    pub fn extend(&self, part: Gibbs) -> Result<Gibbs> {
        let (Some(net), false) = (part.machine.as_pairwise(), self.are_all()) else {
            return Ok(part);
        };
        let (Gibbs { base, means, .. }, visible) = (&self.whole, self.whole.machine.visible());
        let by_column = |matrix: &Tensor| spread_matrix(matrix, &self.columns, visible.columns());
        let modes = part
            .modes
            .as_ref()
            .map(|modes| Clusters::new(visible, spread(modes.means(), &self.columns, means)?));
        let net = Boltzmann {
            weight: by_column(&net.weight)?,
            bias: spread(&net.bias.unsqueeze(0)?, &self.columns, base)?.squeeze(0)?,
            visible: visible.clone(),
            ..net.clone()
        };
        Ok(Gibbs {
            machine: Machine::General(net),
            modes: modes.transpose()?,
            standard_errors: part.standard_errors.as_ref().map(by_column).transpose()?,
            ..self.whole.clone()
        })
    }

    fn select(&self, values: &Tensor, axis: usize) -> Result<Tensor> {
        if self.are_all() {
            return Ok(values.clone());
        }
        let columns = Tensor::from_iter(self.columns.iter().map(|&it| it as u32), values.device())?;
        Ok(values.contiguous()?.index_select(&columns, axis)?)
    }
}

/// A copy of `background` for each of the `rows`, with that row's values at these places.
fn spread(rows: &Tensor, places: &[usize], background: &Tensor) -> Result<Tensor> {
    let (background, mut cells) = (background.to_vec1::<f32>()?, Vec::new());
    for row in rows.to_vec2::<f32>()? {
        let start = cells.len();
        cells.extend(&background);
        places.iter().zip(row).for_each(|(place, value)| cells[start + place] = value);
    }
    Ok(Tensor::from_vec(cells, (rows.dim(0)?, background.len()), rows.device())?)
}

/// A square matrix of this `size`, with those of `matrix` as its rows and columns at these places.
fn spread_matrix(matrix: &Tensor, places: &[usize], size: usize) -> Result<Tensor> {
    let mut cells = vec![0f32; size * size];
    for (i, row) in places.iter().zip(matrix.to_vec2::<f32>()?) {
        places.iter().zip(row).for_each(|(j, value)| cells[i * size + j] = value);
    }
    Ok(Tensor::from_vec(cells, (size, size), matrix.device())?)
}

/// Rows with only the columns of the [`Coupled`] units.
pub struct CoupledRows<'a> {
    coupled: &'a Coupled,
    rows: &'a dyn Rows,
}

impl Rows for CoupledRows<'_> {
    fn len(&self) -> usize {
        self.rows.len()
    }

    fn units(&self) -> &Units {
        &self.coupled.units
    }

    fn device(&self) -> &Device {
        self.rows.device()
    }

    fn weights(&self) -> Option<&[f32]> {
        self.rows.weights()
    }

    fn has_missing(&self) -> bool {
        self.rows.has_missing()
    }

    fn fill(&self, batch: &Batch) -> Result<()> {
        if self.coupled.are_all() {
            return self.rows.fill(batch);
        }
        let whole = Batches::new(self.rows, batch.numbers.to_vec(), batch.numbers.len())?;
        assign(&batch.values, &self.coupled.select(&whole.get(0)?.values, 1)?)
    }
}
