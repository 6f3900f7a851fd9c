//! What substitutions do to a sequence's energy.

use anyhow::{Context, Result, bail, ensure};
use candle_core::{Device, Tensor};
use spinglass::rows::TensorRows;

use super::{Fitted, Job};
use crate::Results;
use crate::dataset::{Alphabet, Focus};
use crate::output::Grid;
use crate::wording::quoted;

const BATCH: usize = 500;

/// Sites, each with its new state.
type Changes = Vec<(usize, usize)>;

impl Fitted {
    /// Each mutant's score less that of the focus, so that a harmful one is above 0. They are every
    /// single substitution, or `only` those listed, such as `H24A` and `H24A,K32E`.
    pub fn mutants(&self, focus: Option<&Focus>, only: Option<&[String]>) -> Result<Results> {
        self.ensure_can(Job::Mutants)?;
        let (focus, alphabet) =
            (self.focus(focus)?, self.schema().alphabet().context("no alignment")?);
        let names = only.map_or_else(|| every_single(&focus, alphabet), <[String]>::to_vec);
        ensure!(!names.is_empty(), "there are no mutants to score");
        let parse = |name: &String| {
            changes(name, &focus, alphabet).with_context(|| format!("the mutant {}", quoted(name)))
        };
        let mutants = names.iter().map(parse).collect::<Result<Vec<_>>>()?;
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
            let own = fitted.scores_of(&wild, &[Vec::new()], states)?[0];
            mutants.chunks(BATCH).try_for_each(|mutants| {
                let scores = fitted.scores_of(&wild, mutants, states)?.into_iter();
                emit(&Vec::from_iter(scores.map(|score| f64::from((score - own) as f32))))
            })
        }))
    }

    fn scores_of(&self, wild: &[usize], mutants: &[Changes], states: usize) -> Result<Vec<f64>> {
        let width = wild.len() * states;
        let mut cells = vec![0u8; mutants.len() * width];
        for (row, changes) in cells.chunks_mut(width).zip(mutants) {
            let mut sequence = wild.to_vec();
            changes.iter().for_each(|&(site, state)| sequence[site] = state);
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

fn changes(name: &str, focus: &Focus, alphabet: Alphabet) -> Result<Changes> {
    let mut changes = Changes::new();
    if name.eq_ignore_ascii_case("wt") {
        return Ok(changes);
    }
    for part in name.split([',', ':', ';', '+', '/', ' ', '\t']).filter(|part| !part.is_empty()) {
        let part = part.to_ascii_uppercase();
        let parsed = match part.as_bytes() {
            [old, digits @ .., new] if !new.is_ascii_digit() => {
                String::from_utf8_lossy(digits).parse::<i64>().ok().map(|it| (*old, it, *new))
            }
            _ => None,
        };
        let (old, number, new) = parsed.context(
            "write each change as the residue, its number and the new one, such as H24A, and in a table head their column `mutant`",
        )?;
        let site = focus.sites.iter().position(|it| it.1 == Some(number));
        let site = site
            .with_context(|| format!("the model has no site for residue {number} of the focus"))?;
        let own = focus.sites[site].0;
        if alphabet.state(old) != alphabet.state(own) {
            bail!(
                "residue {number} of the focus is {}; check ‹focus› and its numbering",
                char::from(own)
            );
        }
        let state = alphabet
            .state(new)
            .with_context(|| format!("`{}` is not {}", char::from(new), alphabet.name()))?;
        ensure!(changes.iter().all(|it| it.0 != site), "it changes residue {number} twice");
        changes.push((site, state));
    }
    ensure!(!changes.is_empty(), "it has no change");
    Ok(changes)
}
