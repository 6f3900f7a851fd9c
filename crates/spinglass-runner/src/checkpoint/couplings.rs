//! What a machine says about each two of its units.

use anyhow::Context;
use spinglass::measure::{couplings, couplings_without_gaps, linear_couplings, two_states_as_bits};
use spinglass::model::Boltzmann;
use spinglass::{Key, Result};

use super::{Checkpoint, Couplings};
use crate::dataset::Variable;

/// Two units, counted from 0 with the hidden ones last.
#[derive(Clone, Copy)]
pub(crate) struct CoupledPair {
    pub units: [usize; 2],
    /// The signed weight between units of two states, and otherwise the strength of a block.
    pub value: f64,
    /// The signed slope, if both units are ordered or have two states.
    pub linear: Option<f64>,
}

impl Checkpoint {
    /// Each two sites, from 0, with the strength of their coupling. An RBM's are effective ones.
    pub(crate) fn site_couplings(&self, key: Key) -> Result<Vec<(usize, usize, f64)>> {
        let sites = self.metadata.columns.variables().count();
        let Some(machine) = self.model.as_machine() else { return Ok(Vec::new()) };
        let pairs = couplings_without_gaps(&machine.pairwise(key)?)?;
        Ok(pairs.into_iter().filter(|pair| pair.1 < sites).collect())
    }

    /// Every pair of a general machine's units.
    pub(crate) fn coupled_pairs(
        &self,
        Couplings { net, .. }: Couplings,
    ) -> Result<Vec<CoupledPair>> {
        let schema = &self.metadata.columns;
        let pairs = match schema.alphabet() {
            Some(_) => couplings_without_gaps(net)?,
            None => couplings(net)?,
        };
        let values =
            schema.variables().filter(|it| it.width() > 0).map(|variable| match variable {
                Variable::Ordinal(ordinal) => Some(&ordinal.values[..]),
                _ => None,
            });
        let slopes = linear_couplings(net, &self.model.means()?, &Vec::from_iter(values))?;
        let pair = |((i, j, value), linear)| CoupledPair { units: [i, j], value, linear };
        Ok(pairs.into_iter().zip(slopes).map(pair).collect())
    }

    /// Of a general machine's units.
    pub(crate) fn coupled_names(&self) -> Vec<String> {
        let visible = self.metadata.columns.coupled_names().into_iter();
        visible.chain((1..=self.model.code_width()).map(|unit| format!("hidden {unit}"))).collect()
    }

    /// A general machine with each category of two states as one bit, and the names of its visible
    /// columns. Its weights between such bits are those of the couplings file.
    pub fn signed_machine(&self) -> anyhow::Result<(Boltzmann, Vec<String>)> {
        let Couplings { net, .. } = self.model.as_couplings().context("it has no couplings")?;
        let mut names = self.metadata.columns.column_names().into_iter();
        let kept = net.visible.each().flat_map(|unit| {
            let own = names.by_ref().take(unit.columns.len());
            Vec::from_iter(own.skip(usize::from(unit.columns.len() == 2)))
        });
        Ok((two_states_as_bits(net)?, kept.collect()))
    }
}
