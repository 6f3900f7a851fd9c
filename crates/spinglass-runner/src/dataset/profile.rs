//! Aligns one sequence to the sites of a family, by Gotoh's algorithm on their frequencies.

use super::Alphabet;

/// This share of each site's residues is taken to be at random, which allows for unseen ones.
const SMOOTHING: f32 = 0.1;
/// The log probabilities of starting a gap in either sequence, and of going on with it.
const OPEN: f32 = -4.5;
const EXTEND: f32 = -0.4;

pub struct Profile {
    alphabet: Alphabet,
    /// For each site and letter, its log odds against chance. The gap's is its log probability.
    scores: Vec<Vec<f32>>,
}

/// What the last step of an alignment did.
const MATCH: usize = 0;
const INSERTION: usize = 1;
const DELETION: usize = 2;

impl Profile {
    /// `means` has the share of each letter at each site.
    pub fn new(alphabet: Alphabet, means: &[f32]) -> Self {
        let (gap, sites) = (alphabet.letters().len() - 1, means.chunks(alphabet.letters().len()));
        let totals =
            Vec::from_iter((0..gap).map(|it| sites.clone().map(|site| site[it]).sum::<f32>()));
        let all: f32 = totals.iter().sum();
        let scores = sites.map(|site| {
            let odds = site.iter().zip(&totals).map(|(share, total)| share * all / total);
            let odds = odds.map(|odds| (1.0 - SMOOTHING) * odds + SMOOTHING * (1.0 - site[gap]));
            odds.chain([site[gap]]).map(f32::ln).collect()
        });
        Self { alphabet, scores: scores.collect() }
    }

    /// The log odds that letters which are aligned already belong to the family.
    pub fn score(&self, letters: &[u8]) -> f32 {
        let residues = letters.iter().enumerate().filter(|it| *it.1 != b'-');
        residues.map(|(site, &letter)| self.of_letter(site, letter)).sum()
    }

    /// For each site, the place of its residue if it has one. There is no alignment unless the best is
    /// better than chance would find. Residues before and after the sites cost nothing.
    pub fn align(&self, residues: &[u8]) -> Option<Vec<Option<usize>>> {
        let (sites, len, never) = (self.scores.len(), residues.len(), f32::NEG_INFINITY);
        // For each number of residues and each last step, the best score. `earlier` has the step before.
        let (mut scores, mut earlier) = (vec![[0.0, never, never]; len + 1], Vec::new());
        for (site, own) in self.scores.iter().enumerate() {
            let (gap, mut row) = (own[own.len() - 1], Vec::<[f32; 3]>::new());
            for used in 0..=len {
                // A fragment lacks its first or last sites without any event.
                let open = if used == 0 || used == len { EXTEND } else { OPEN };
                let (open, extend) = (gap.max(open), gap.max(EXTEND));
                let mut steps = [(never, 0), (never, 0), best(scores[used], [open, never, extend])];
                if let Some(last) = used.checked_sub(1) {
                    steps[MATCH] = best(scores[last], [self.of_letter(site, residues[last]); 3]);
                    steps[INSERTION] = best(row[last], [OPEN, EXTEND, never]);
                }
                row.push(steps.map(|(score, _)| score));
                earlier.push(steps.map(|(_, step)| step as u8));
            }
            scores = row;
        }
        let ends = scores.iter().enumerate().map(|(used, &it)| (best(it, [0.0; 3]), used));
        let ((score, mut step), mut used) = ends.max_by(|a, b| a.0.0.total_cmp(&b.0.0))?;
        let mut places = Vec::new();
        while places.len() < sites {
            let before = earlier[(sites - places.len() - 1) * (len + 1) + used][step];
            used -= usize::from(step != DELETION);
            places.extend((step != INSERTION).then_some((step == MATCH).then_some(used)));
            step = before.into();
        }
        places.reverse();
        (score > ((sites * len.max(1)) as f32).ln()).then_some(places)
    }

    /// An unknown residue is as likely as by chance.
    fn of_letter(&self, site: usize, letter: u8) -> f32 {
        self.alphabet.state(letter).map_or(0.0, |state| self.scores[site][state])
    }
}

/// The highest of the `scores` with its addend, and the step that has it.
fn best(scores: [f32; 3], addends: [f32; 3]) -> (f32, usize) {
    let sums = [MATCH, INSERTION, DELETION].map(|step| (scores[step] + addends[step], step));
    sums.into_iter().fold(sums[MATCH], |best, it| if it.0 > best.0 { it } else { best })
}
