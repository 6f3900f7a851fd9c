//! Choosing a penalty by trials on held-out rows.

/// How a trial did beside the best so far.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It becomes the best.
    Better,
    /// The search goes on without it.
    Level,
    /// The search ends.
    Worse,
}

/// Tries each candidate in turn, until one is worse than the `best`. A trial sees the best so far, and
/// may start from it. Returns whether any was better.
pub fn search<Candidate, Trial, E>(
    best: &mut Trial,
    candidates: impl IntoIterator<Item = Candidate>,
    mut trial: impl FnMut(Candidate, &Trial) -> Result<Trial, E>,
    judge: impl Fn(&Trial, &Trial) -> Verdict,
) -> Result<bool, E> {
    let mut has_improved = false;
    for candidate in candidates {
        let tried = trial(candidate, best)?;
        match judge(&tried, best) {
            Verdict::Better => (*best, has_improved) = (tried, true),
            Verdict::Level => {}
            Verdict::Worse => break,
        }
    }
    Ok(has_improved)
}
