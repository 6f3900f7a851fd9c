//! The name of a mutant, such as `H24A`, `H24A,K32E` or `p.His24Ala`.

use anyhow::{Context, Result, ensure};

const RESIDUES: [(&str, u8); 21] = [
    ("ALA", b'A'),
    ("CYS", b'C'),
    ("ASP", b'D'),
    ("GLU", b'E'),
    ("PHE", b'F'),
    ("GLY", b'G'),
    ("HIS", b'H'),
    ("ILE", b'I'),
    ("LYS", b'K'),
    ("LEU", b'L'),
    ("MET", b'M'),
    ("ASN", b'N'),
    ("PRO", b'P'),
    ("GLN", b'Q'),
    ("ARG", b'R'),
    ("SER", b'S'),
    ("THR", b'T'),
    ("VAL", b'V'),
    ("TRP", b'W'),
    ("TYR", b'Y'),
    ("TER", b'*'),
];
/// Names of the sequence with no change.
const UNCHANGED: [&str; 5] = ["WT", "_WT", "WILDTYPE", "WILD-TYPE", "="];

/// One residue's change.
pub struct Substitution {
    /// Unless the name leaves it out.
    pub old: Option<u8>,
    pub number: i64,
    pub new: u8,
}

impl Substitution {
    /// All those in a mutant's name.
    pub fn all_in(name: &str) -> Result<Vec<Self>> {
        let name = name.trim().to_ascii_uppercase();
        // HGVS may put the protein's accession first.
        let name = name
            .split_once(":P.")
            .filter(|(first, _)| first.contains('_'))
            .map_or(&*name, |it| it.1)
            .replace("P.", "");
        if UNCHANGED.contains(&name.as_str()) {
            return Ok(Vec::new());
        }
        let parts = name.split([',', ':', ';', '+', '/', ' ', '\t', '[', ']', '(', ')']);
        let all =
            parts.filter(|part| !part.is_empty()).map(Self::parse).collect::<Option<Vec<_>>>();
        let all = all.context(
            "write each change as the residue, its number and the new one, such as H24A, and in a table head their column `mutant`",
        )?;
        ensure!(!all.is_empty(), "it has no change");
        Ok(all)
    }

    fn parse(text: &str) -> Option<Self> {
        let start = text.find(|it: char| !it.is_ascii_alphabetic())?;
        let end = text.rfind(|it: char| it.is_ascii_digit())? + 1;
        let old = if start == 0 { None } else { Some(letter(&text[..start])?) };
        let number = text[start..end].parse().ok()?;
        let new = if &text[end..] == "=" { old? } else { letter(&text[end..])? };
        Some(Self { old, number, new })
    }
}

fn letter(residue: &str) -> Option<u8> {
    match residue.as_bytes() {
        &[letter] => Some(letter),
        _ => RESIDUES.iter().find(|it| it.0 == residue).map(|it| it.1),
    }
}
