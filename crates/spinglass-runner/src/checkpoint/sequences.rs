//! What a model of an alignment says about its sites.

use spinglass::measure::couplings_without_gaps;
use spinglass::{Key, Result};

use super::Checkpoint;
use crate::dataset::TableRows;

impl Checkpoint {
    /// Each two sites, from 0, with the strength of their coupling. An RBM's are effective ones.
    pub(crate) fn site_couplings(&self, key: Key) -> Result<Vec<(usize, usize, f64)>> {
        let (Some(net), sites) =
            (self.model.pairwise(key)?, self.metadata.columns.variables().count())
        else {
            return Ok(Vec::new());
        };
        let pairs = couplings_without_gaps(&net, &self.metadata.means)?;
        Ok(pairs.into_iter().filter(|pair| pair.1 < sites).collect())
    }

    /// Rows as samples should be compared with them: weighted as the training rows were.
    pub(crate) fn comparable(&self, rows: &TableRows) -> anyhow::Result<TableRows> {
        let mut rows = rows.for_likelihood();
        if let Some(identity) =
            self.metadata.reweight.filter(|_| rows.dataset().weights().is_none())
        {
            rows.reweight(identity)?;
        }
        Ok(rows)
    }
}
