//! The sequence that contacts and mutants are numbered by.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use spinglass_data::{Alignment, Hints, Table as Contents};

use super::Profile;
use super::source::Source;
use crate::wording::quoted;

/// One aligned sequence, with its own numbering of residues.
#[derive(Clone, Debug)]
pub struct Focus {
    /// For each site, its letter, and its residue number unless it is a gap.
    pub(crate) sites: Vec<(u8, Option<i64>)>,
    file: Option<PathBuf>,
    /// Whether its name ends its range at another number than its last residue has.
    pub(crate) is_misnumbered: bool,
}

impl Focus {
    /// The first sequence of `FILE`, or the named one of `FILE:NAME`. A name such as `s0/101-120`
    /// gives the first residue's number, and inserted residues count too.
    pub fn read(source: &str) -> Result<Self> {
        let cuts =
            source.match_indices(':').map(|(at, _)| (&source[..at], Some(&source[at + 1..])));
        let mut readings = [(source, None)].into_iter().chain(cuts);
        let (path, name) = readings.find(|it| Path::new(it.0).is_file()).unwrap_or((source, None));
        let source = Source::open(Path::new(path))?;
        let contents = source.read(Hints::default(), &mut Vec::new(), &());
        let Contents::Alignment(alignment) = contents.with_context(|| path.to_owned())? else {
            bail!("{path}: it is not an alignment; give ‹focus› a FASTA, A3M or Stockholm file");
        };
        let row =
            name.map_or(Ok(0), |name| find(&alignment, name)).with_context(|| path.to_owned())?;
        let range = range_in(&alignment.names[row]);
        let mut next = range.map_or(1, |[first, _]| first);
        let letters = alignment.letters[row * alignment.sites..][..alignment.sites].iter();
        let sites = letters.enumerate().map(|(site, &letter)| {
            next +=
                alignment.insertions[row].iter().filter(|&&it| it as usize == site).count() as i64;
            let number = (letter != b'-').then_some(next);
            next += i64::from(letter != b'-');
            (letter, number)
        });
        let sites = sites.collect();
        let trailing =
            alignment.insertions[row].iter().filter(|&&it| it as usize == alignment.sites).count();
        let is_misnumbered = range.is_some_and(|[_, last]| last != next + trailing as i64 - 1);
        Ok(Self { sites, is_misnumbered, file: source.path().map(Path::to_owned) })
    }

    /// Letters with no gaps, numbered from 1.
    pub(crate) fn of(letters: impl Iterator<Item = u8>) -> Self {
        Self { sites: letters.zip((1..).map(Some)).collect(), file: None, is_misnumbered: false }
    }

    pub(crate) fn letters(&self) -> Vec<u8> {
        self.sites.iter().map(|&(letter, _)| letter).collect()
    }

    /// Its residues on the sites of a family, with the numbers that they have, if it is of that family.
    pub(crate) fn aligned_to(&self, profile: &Profile) -> Option<Self> {
        let residues = Vec::from_iter(self.sites.iter().filter(|it| it.1.is_some()).copied());
        let places = profile.align(&Vec::from_iter(residues.iter().map(|it| it.0)))?.into_iter();
        let sites = places.map(|place| place.map_or((b'-', None), |place| residues[place]));
        Some(Self { sites: sites.collect(), ..self.clone() })
    }

    /// What it was read from.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }
}

/// By its whole name, its first word, or that without its range.
fn find(alignment: &Alignment, wanted: &str) -> Result<usize> {
    let forms: [fn(&str) -> &str; 3] =
        [|name| name, first_word, |name| first_word(name).rsplit_once('/').map_or(name, |it| it.0)];
    let found =
        forms.iter().find_map(|form| alignment.names.iter().position(|name| form(name) == wanted));
    let first = quoted(first_word(&alignment.names[0]));
    found.with_context(|| format!("no sequence is named {}; the first is {first}", quoted(wanted)))
}

fn first_word(name: &str) -> &str {
    name.split_whitespace().next().unwrap_or_default()
}

fn range_in(name: &str) -> Option<[i64; 2]> {
    let (first, last) = first_word(name).rsplit_once('/')?.1.split_once('-')?;
    Some([first.parse::<u32>().ok()?, last.parse().ok()?].map(i64::from))
}
