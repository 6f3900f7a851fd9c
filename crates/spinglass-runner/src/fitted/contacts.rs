//! The pairs of an alignment's sites that are likeliest to touch.

use anyhow::{Context, Result, bail, ensure};

use super::{Fitted, Job};
use crate::dataset::{Alphabet, CellFormat, Focus, Profile};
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

    /// The strengths of all pairs of the focus's residues, with a row and a column for each residue.
    pub fn contact_matrix(&self, focus: Option<&Focus>) -> Result<Results> {
        self.ensure_can(Job::Contacts)?;
        let (sites, mut header) = (self.focus(focus)?.sites, Vec::new());
        let places = Vec::from_iter(sites.iter().map(|&(letter, number)| {
            header.push(format!("{}{}", char::from(letter), number?));
            Some(header.len() - 1)
        }));
        let (len, mut cells) = (header.len(), vec![0.0; header.len().pow(2)]);
        for (i, j, value) in
            self.monitor.watching(|| Ok(self.checkpoint.site_couplings(self.key)?))?
        {
            if let Some((i, j)) = places[i].zip(places[j]) {
                [i * len + j, j * len + i]
                    .into_iter()
                    .for_each(|it| cells[it] = (value as f32).into());
            }
        }
        let grid = Grid::of_numbers(header, len, None);
        Ok(Results::new(grid, self.monitor.clone(), move |emit| emit(&cells)))
    }

    /// The given one on the model's sites, and by default the commonest residue at each site.
    pub(super) fn focus(&self, given: Option<&Focus>) -> Result<Focus> {
        let alphabet = self.schema().alphabet().ok_or_else(|| self.lacks(Job::Mutants))?;
        let (letters, means) = (alphabet.letters().as_bytes(), self.model().means()?);
        let means = means.get(..self.schema().model_columns());
        if let Some(focus) = given {
            return self.placed(focus, alphabet, means.map(|means| Profile::new(alphabet, means)));
        }
        let commonest = |site: &[f32]| {
            let residues = site.iter().zip(letters).take(letters.len() - 1);
            residues.max_by(|a, b| a.0.total_cmp(b.0)).map_or(letters[0], |it| *it.1)
        };
        let means = means.context("this model keeps no consensus; give ‹focus›")?;
        Ok(Focus::of(means.chunks(letters.len()).map(commonest)))
    }

    fn placed(&self, focus: &Focus, alphabet: Alphabet, profile: Option<Profile>) -> Result<Focus> {
        let (letters, sites) = (focus.letters(), self.schema().variables().count());
        let is_known =
            |&letter: &u8| alphabet.state(letter).is_some() || alphabet.is_missing(letter);
        if let Some(&odd) = letters.iter().find(|it| !is_known(it)) {
            bail!(
                "the sequence in ‹focus› has `{}`, which is not {}",
                char::from(odd),
                alphabet.name()
            );
        }
        if focus.is_misnumbered {
            self.monitor.warn("the range in the name of ‹focus› does not fit its residues; if insertions were stripped from it, the numbers after them are too low");
        }
        // A bare sequence may happen to be as long as the alignment is.
        let profile = profile.filter(|it| letters.len() != sites || it.score(&letters) < 0.0);
        if let Some(aligned) = profile.as_ref().and_then(|profile| focus.aligned_to(profile)) {
            let numbers = Vec::from_iter(aligned.sites.iter().filter_map(|it| it.1));
            let (count, first, last) = (numbers.len(), numbers[0], numbers[numbers.len() - 1]);
            self.monitor.note(format!(
                "Aligned ‹focus› to the model: {count} of its residues, from {first} to {last}, lie on the {sites} sites."
            ));
            return Ok(aligned);
        }
        ensure!(
            letters.len() == sites,
            "the sequence in ‹focus› has {} sites where the model has {sites}, and is too unlike the family to be aligned to it; give it as it is aligned",
            letters.len()
        );
        if profile.is_some() {
            self.monitor.warn(
                "the sequence in ‹focus› is unlike the family; check that it is one of its members",
            );
        }
        Ok(focus.clone())
    }
}
