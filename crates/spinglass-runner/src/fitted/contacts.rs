//! The pairs of an alignment's sites that are likeliest to touch.

use anyhow::{Result, ensure};

use super::{Fitted, Job};
use crate::dataset::{CellFormat, Focus};
use crate::output::Grid;
use crate::{Results, report};

impl Fitted {
    /// Nearer sites than this are coupled by the chain itself.
    pub const SEPARATION: usize = report::SEPARATION;

    /// Pairs of residues that are at least `separation` apart, with the most strongly coupled first.
    /// They are numbered as in the focus, which by default is the model's consensus.
    pub fn contacts(&self, focus: Option<&Focus>, separation: usize) -> Result<Results> {
        self.ensure_can(Job::Contacts)?;
        let sites = self.focus(focus)?.sites;
        let mut pairs =
            self.monitor.watching(|| Ok(self.checkpoint.site_couplings(self.key)?))?;
        pairs.sort_by(|a, b| b.2.total_cmp(&a.2));
        let rows = pairs.into_iter().filter_map(|(i, j, value)| {
            let ((first, i), (second, j)) = (sites[i], sites[j]);
            let (i, j) = i.zip(j).filter(|(i, j)| (j - i) as usize >= separation)?;
            Some([i as f64, j as f64, f64::from(value as f32), first.into(), second.into()])
        });
        let cells = Vec::from_iter(rows.flatten());
        let header = ["i", "j", "value", "residue_i", "residue_j"].map(String::from).to_vec();
        let mut grid = Grid::of_numbers(header, cells.len() / 5, None);
        let ascii = (0..128u8).map(|code| char::from(code).to_string());
        grid.outputs[3..].fill(CellFormat::Word(ascii.collect(), ""));
        Ok(Results::new(grid, self.monitor.clone(), move |emit| emit(&cells)))
    }

    /// The given one if it suits the model, and by default the commonest residue at each site.
    pub(super) fn focus(&self, given: Option<&Focus>) -> Result<Focus> {
        let alphabet = self.schema().alphabet().ok_or_else(|| self.lacks(Job::Mutants))?;
        let (letters, sites) = (alphabet.letters().as_bytes(), self.schema().variables().count());
        if let Some(focus) = given {
            let length = focus.sites.len();
            ensure!(
                length == sites,
                "the sequence in ‹focus› has {length} sites where the model has {sites}; give it as it is aligned"
            );
            let is_known =
                |&letter: &u8| alphabet.state(letter).is_some() || alphabet.is_missing(letter);
            if let Some(odd) = focus.sites.iter().map(|it| it.0).find(|it| !is_known(it)) {
                anyhow::bail!(
                    "the sequence in ‹focus› has `{}`, which is not {}",
                    char::from(odd),
                    alphabet.name()
                );
            }
            if focus.is_misnumbered {
                self.monitor.warn("the range in the name of ‹focus› does not fit its residues; if insertions were stripped from it, the numbers after them are too low");
            }
            return Ok(focus.clone());
        }
        let means = self.model().means()?;
        ensure!(
            means.len() >= sites * letters.len(),
            "this model keeps no consensus; give ‹focus›"
        );
        let commonest = |site: &[f32]| {
            let residues = site.iter().zip(letters).take(letters.len() - 1);
            residues.max_by(|a, b| a.0.total_cmp(b.0)).map_or(letters[0], |it| *it.1)
        };
        Ok(Focus::of(means.chunks(letters.len()).take(sites).map(commonest)))
    }
}
