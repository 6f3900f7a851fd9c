//! What substitutions do to a sequence's energy.

use std::fmt;

use anyhow::{Context, Result, ensure};
use candle_core::{Device, Tensor};
use spinglass::rows::TensorRows;

use super::{Fitted, Job};
use crate::Results;
use crate::dataset::{Alphabet, Focus, Substitution};
use crate::output::Grid;
use crate::wording::quoted;

const BATCH: usize = 500;

/// Sites, each with its new state.
type Changes = Vec<(usize, usize)>;

impl Fitted {
    /// Each mutant's score less that of the focus, so that a harmful one is above 0. They are every
    /// single substitution, or `only` those listed, such as `H24A` and `H24A,K32E`. A listed one that
    /// cannot be scored, such as a stop or a change outside the model's sites, gets NaN.
    pub fn mutants(&self, focus: Option<&Focus>, only: Option<&[String]>) -> Result<Results> {
        self.ensure_can(Job::Mutants)?;
        let (focus, alphabet) =
            (self.focus(focus)?, self.schema().alphabet().context("no alignment")?);
        let names = only.map_or_else(|| every_single(&focus, alphabet), <[String]>::to_vec);
        ensure!(!names.is_empty(), "there are no mutants to score");
        let mutants = self.scorable(&names, &focus, alphabet)?;
        // An unknown residue would be summed over by sampling, whose noise would hide small changes.
        let mut wild = Vec::new();
        for (site, &(letter, _)) in focus.sites.iter().enumerate() {
            let usual =
                || Result::<_>::Ok(alphabet.state(self.focus(None)?.sites[site].0).unwrap_or(0));
            wild.push(alphabet.state(letter).map_or_else(usual, Ok)?);
        }
        let (fitted, grid) = (
            self.clone(),
            Grid::of_numbers(vec!["energy_change".into()], names.len(), Some(&names)),
        );
        let grid = Grid { names_heading: "mutant".into(), ..grid };
        Ok(Results::new(grid, self.monitor.clone(), move |emit| {
            let states = alphabet.letters().len();
            let own = fitted.scores_of(&wild, &[None], states)?[0];
            mutants.chunks(BATCH).try_for_each(|mutants| {
                let scores = fitted.scores_of(&wild, mutants, states)?.into_iter().zip(mutants);
                let change = |(score, mutant): (f64, &Option<Changes>)| {
                    mutant.as_ref().map_or(f64::NAN, |_| f64::from((score - own) as f32))
                };
                emit(&Vec::from_iter(scores.map(change)))
            })
        }))
    }

    /// The changes of each mutant that can be scored. A note counts the rest.
    fn scorable(
        &self,
        names: &[String],
        focus: &Focus,
        alphabet: Alphabet,
    ) -> Result<Vec<Option<Changes>>> {
        let parse = |name: &String| {
            changes(name, focus, alphabet).with_context(|| format!("the mutant {}", quoted(name)))
        };
        let (mut mutants, mut faults) = (Vec::new(), Vec::new());
        for parsed in names.iter().map(parse) {
            mutants.push(parsed.map_err(|fault| faults.push(fault)).ok());
        }
        let (mut clashes, mut others): (Vec<_>, Vec<_>) =
            faults.into_iter().partition(|fault| fault.is::<OtherResidue>());
        let changed = mutants.iter().flatten().filter(|changes| !changes.is_empty()).count();
        // Under a wrong numbering a few residues still agree by chance, and would get wrong scores.
        if 2 * clashes.len() > changed {
            return Err(clashes.swap_remove(0));
        } else if changed == 0 && !others.is_empty() {
            return Err(others.swap_remove(0));
        }
        for faults in [clashes, others].into_iter().filter(|faults| !faults.is_empty()) {
            let (count, all, first) = (faults.len(), names.len(), &faults[0]);
            self.monitor.note(format!("{count} of the {all} mutants cannot be scored, and are left empty. The first is {first:#}."));
        }
        Ok(mutants)
    }

    fn scores_of(
        &self,
        wild: &[usize],
        mutants: &[Option<Changes>],
        states: usize,
    ) -> Result<Vec<f64>> {
        let width = wild.len() * states;
        let mut cells = vec![0u8; mutants.len() * width];
        for (row, changes) in cells.chunks_mut(width).zip(mutants) {
            let mut sequence = wild.to_vec();
            changes.iter().flatten().for_each(|&(site, state)| sequence[site] = state);
            sequence.iter().enumerate().for_each(|(site, state)| row[site * states + state] = 1);
        }
        let cells = Tensor::from_vec(cells, (mutants.len(), width), &Device::Cpu)?;
        let rows =
            TensorRows::scaled(cells, self.schema().units(), self.checkpoint.scaling.clone())?;
        Ok(self.imputer_for(Job::Mutants)?.scores(&rows, self.key)?)
    }
}

fn every_single(focus: &Focus, alphabet: Alphabet) -> Vec<String> {
    let residues = focus
        .sites
        .iter()
        .filter_map(|&(letter, number)| Some((letter, alphabet.state(letter)?, number?)));
    let names = residues.flat_map(|(letter, state, number)| {
        let others = alphabet
            .letters()
            .chars()
            .enumerate()
            .filter(move |&(it, new)| it != state && new != '-');
        others.map(move |(_, new)| format!("{}{number}{new}", char::from(letter)))
    });
    names.collect()
}

/// The focus's own residue and its number, where a mutant names another.
#[derive(Debug)]
struct OtherResidue(u8, i64);

impl fmt::Display for OtherResidue {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (own, number) = (char::from(self.0), self.1);
        write!(out, "residue {number} of the focus is {own}; check ‹focus› and its numbering")
    }
}

fn changes(name: &str, focus: &Focus, alphabet: Alphabet) -> Result<Changes> {
    let mut changes = Changes::new();
    for Substitution { old, number, new } in Substitution::all_in(name)? {
        let site = focus.sites.iter().position(|it| it.1 == Some(number));
        let site = site
            .with_context(|| format!("the model has no site for residue {number} of the focus"))?;
        let own = focus.sites[site].0;
        let is_own = old.is_none_or(|old| alphabet.state(old) == alphabet.state(own));
        ensure!(is_own, OtherResidue(own, number));
        ensure!(new != b'*', "it is a stop");
        let state = alphabet
            .state(new)
            .with_context(|| format!("`{}` is not {}", char::from(new), alphabet.name()))?;
        ensure!(changes.iter().all(|it| it.0 != site), "it changes residue {number} twice");
        changes.push((site, state));
    }
    Ok(changes)
}
