//! The states of a site in an alignment.

use serde::{Deserialize, Serialize};

use crate::dataset::Dataset;

/// Letters for a nucleotide that is not known for sure.
const UNSURE_NUCLEOTIDES: &[u8] = b"NRYSWKMBDHVX?";

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Alphabet {
    Protein,
    Dna,
    Rna,
}

impl Alphabet {
    /// Most of the nucleotide codes are residues too, so the four bases must also prevail.
    pub fn of(dataset: &Dataset) -> Self {
        let mut tally = [0_usize; 256];
        dataset.scan(|_, letters| letters.iter().for_each(|&letter| tally[letter as usize] += 1));
        let count = |set: &[u8]| set.iter().map(|&it| tally[usize::from(it)]).sum::<usize>();
        let residues = tally.iter().sum::<usize>() - count(b"-");
        let is_nucleic = count(b"ACGTU") + count(UNSURE_NUCLEOTIDES) == residues
            && 10 * count(b"ACGTUN") >= 9 * residues;
        match is_nucleic {
            true if count(b"U") > count(b"T") => Self::Rna,
            true => Self::Dna,
            false => Self::Protein,
        }
    }

    pub fn letters(self) -> &'static str {
        match self {
            Self::Protein => "ACDEFGHIKLMNPQRSTVWY-",
            Self::Dna => "ACGT-",
            Self::Rna => "ACGU-",
        }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Protein => "protein",
            Self::Dna => "DNA",
            Self::Rna => "RNA",
        }
    }

    /// A letter's place in the alphabet. T and U stand for each other in DNA and RNA.
    pub fn state(self, letter: u8) -> Option<usize> {
        let letter = match (self, letter) {
            (Self::Dna, b'U') => b'T',
            (Self::Rna, b'T') => b'U',
            _ => letter,
        };
        self.letters().bytes().position(|known| known == letter)
    }

    pub fn is_missing(self, letter: u8) -> bool {
        match self {
            Self::Protein => b"XBZJUO*?".contains(&letter),
            Self::Dna | Self::Rna => UNSURE_NUCLEOTIDES.contains(&letter),
        }
    }

    /// The letter for a missing value.
    pub fn unknown(self) -> &'static str {
        if self == Self::Protein { "X" } else { "N" }
    }
}

/// As many as the sequences have on average, and a quarter of the sites more.
pub fn most_gaps(dataset: &Dataset) -> usize {
    let mut all = 0;
    dataset.scan(|_, letters| all += gaps_in(letters));
    (all / dataset.rows() + dataset.columns() / 4).max(2)
}

/// What a fragment adds to its score. A gap has one way to be written and a residue many, so a run
/// of gaps is likelier than any real sequence. Each is charged as a residue at random would be.
pub fn fragment_charge(letters: &[f64], alphabet: Alphabet, most_gaps: usize) -> f64 {
    let (gaps, each) = (gaps_in(letters), (alphabet.letters().len() as f64).ln());
    if gaps > most_gaps { gaps as f64 * each } else { 0.0 }
}

fn gaps_in(letters: &[f64]) -> usize {
    letters.iter().filter(|&&letter| letter == f64::from(b'-')).count()
}
