//! The few plain sentences that a report opens with.

use anyhow::Result;
use candle_core::Tensor;
use spinglass::model::replace_missing;
use spinglass::units::Kind;

use super::Subject;
use super::subject::values;
use crate::history::curves::{ERROR_RATE, FREE_ENERGY, WORDS};
use crate::history::resemblance::{Findings, summary};
use crate::history::{Outcome, stopping_point};
use crate::wording::figure;

/// A unit whose mean activity has a smaller standard deviation over the rows tells them nothing.
const LEAST_STD_DEV: f32 = 0.002;

const FEWEST_ROWS: usize = 20;
/// As a share of the baseline's figure.
const CLEAR_GAIN: f64 = 0.02;

/// What is wrong comes first.
pub fn sentences(subject: &Subject) -> Result<Vec<String>> {
    let metadata = &subject.checkpoint.metadata;
    let unfinished = metadata
        .progress
        .map(|at| format!("The run is unfinished: it stopped in {}.", stopping_point(&at)));
    let no_outcome = "The file does not record how the model did beside a baseline.";
    let baseline = metadata.outcome.as_ref().map_or(no_outcome.into(), |it| baseline(it, subject));
    let no_rows = "Give the report some rows too, to see what the model makes of them.";
    let hint = subject.data.is_none().then(|| no_rows.into());
    let is_beaten = metadata.outcome.as_ref().is_some_and(|it| it.gain() < -CLEAR_GAIN);
    let all = [
        unfinished.map(|it| (true, it)),
        samples(subject).filter(|(is_wrong, _)| *is_wrong),
        Some((is_beaten, baseline)),
        overfitting(subject),
        dead_units(subject)?.map(|it| (false, it)),
        samples(subject).filter(|(is_wrong, _)| !is_wrong),
        mixing(subject).map(|it| (true, it)),
        hint.map(|it| (false, it)),
    ];
    let (wrong, right): (Vec<_>, Vec<_>) = all.into_iter().flatten().partition(|it| it.0);
    Ok(wrong.into_iter().chain(right).map(|(_, sentence)| sentence).collect())
}

/// The given rows may tell another story than training did, and then the verdict tells both.
fn baseline(outcome: &Outcome, subject: &Subject) -> String {
    let judge = |outcome: &Outcome| match outcome.gain() {
        CLEAR_GAIN.. => "beats",
        gain if gain < -CLEAR_GAIN => "is worse than",
        _ => "is about as good as",
    };
    let then = judge(outcome);
    if let Some(&[ours, pca]) = subject.reconstructions.as_ref().map(|it| &it.errors[..])
        && let now = judge(&Outcome { figure: ours, baseline_figure: pca, ..outcome.clone() })
        && now != then
    {
        let (ours, pca) = (figure(ours), figure(pca));
        return format!(
            "On these rows the model {now} a PCA that is fitted to them, with an error of {ours} against {pca}. Training ended otherwise. {outcome}."
        );
    }
    format!("The model {then} its baseline. {outcome}.")
}

fn overfitting(subject: &Subject) -> Option<(bool, String)> {
    let metadata = &subject.checkpoint.metadata;
    let (end, whose) = match metadata.kind.stand_in() {
        Some(part) => {
            let first_stage = metadata.curves.chunk_by(|a, b| a.stage == b.stage).next()?;
            (first_stage.last()?, format!("its {part}'s"))
        }
        None => (metadata.saved_point()?, "its".into()),
    };
    let both = |name: &str| Some((*end.training.get(name)?, *end.held_out.get(name)?));
    let Some((name, words, (training, held_out))) =
        WORDS.iter().find_map(|&(name, words)| Some((name, words, both(name)?)))
    else {
        return Some((
            false,
            "No rows were held out, so there is no telling whether it overfits.".into(),
        ));
    };
    // Errors are above 0, and likelihoods below.
    let (gap, size) = (held_out.abs() - training.abs(), training.abs());
    let overfits = match (name, training > 0.0) {
        (ERROR_RATE, _) => gap > 0.05,
        (_, true) => gap > 0.5 * size,
        (_, false) => gap > 0.1 * size,
    };
    // Fewer epochs help only if the held-out rows have stopped gaining from more.
    let earlier =
        metadata.curves.iter().rfind(|it| it.stage == end.stage && 4 * it.epoch <= 3 * end.epoch);
    let earlier = earlier.and_then(|point| point.held_out.get(name));
    let judgement = match (earlier.is_some_and(|it| it.abs() > 1.03 * held_out.abs()), overfits) {
        (true, _) => "It was still improving on held-out rows, and may gain from more epochs",
        (_, true) => "It overfits, and may gain from more rows, fewer epochs or smaller layers",
        (_, false) => "It does not overfit much",
    };
    let (training, held_out) = (figure(training), figure(held_out));
    let energy = both(FREE_ENERGY).map_or(String::new(), |(training, held_out)| {
        format!(" The free-energy gap is {:.2}.", held_out - training)
    });
    let sentence = format!(
        "{judgement}: {whose} {words} is {training} on training rows and {held_out} on held-out ones.{energy}"
    );
    Some((overfits, sentence))
}

fn dead_units(subject: &Subject) -> Result<Option<String>> {
    let layers = activities(subject)?;
    let (mut dead, mut all) = (0, 0);
    for layer in layers.iter().filter(|layer| layer.dims()[0] >= FEWEST_ROWS) {
        let std_devs = layer.var(0)?.sqrt()?.to_vec1::<f32>()?;
        dead += std_devs.iter().filter(|&&std_dev| std_dev < LEAST_STD_DEV).count();
        all += std_devs.len();
    }
    Ok(match (dead, all) {
        (_, 0) => None,
        (0, _) => Some(format!("None of its {all} hidden units is dead.")),
        _ => Some(format!(
            "{dead} of its {all} hidden units are dead: they are the same for every row."
        )),
    })
}

/// The means of each hidden layer over some rows, or failing those over the model's own samples.
fn activities(subject: &Subject) -> Result<Vec<Tensor>> {
    let (model, device) = (subject.model(), subject.checkpoint.scaling.scale.device());
    let Some(encoder) = model.encoder() else {
        return Ok(subject.data.iter().filter_map(|data| data.codes.clone()).collect());
    };
    let rows = match (&subject.data, &subject.draws) {
        (Some(data), _) => values(&data.sample(1000))?,
        (None, Some(draws)) => draws.rows.to_device(device)?,
        (None, None) => return Ok(Vec::new()),
    };
    let mut below = replace_missing(&rows, &Tensor::new(&model.means()?[..rows.dim(1)?], device)?)?;
    let mut layers = Vec::new();
    for layer in &encoder.layers {
        below = layer.means(&below)?;
        layers.extend((!layer.units.any(Kind::is_linear)).then(|| below.clone()));
    }
    Ok(layers)
}

/// Against the given rows, or failing those as training found them. It says whether they are wrong.
fn samples(subject: &Subject) -> Option<(bool, String)> {
    let (found, rows) = match &subject.resemblance {
        Some(found) => (found, "of these rows"),
        None => (subject.checkpoint.metadata.resemblance.as_ref()?.current()?, "training rows"),
    };
    let faults = Findings::new(found, subject.schema()).faults().join("; ");
    let details = if faults.is_empty() { faults } else { format!(" In particular, {faults}.") };
    Some((!found.faults.is_empty(), summary(found, rows) + &details))
}

/// Chains that agree may still be wrong together, so only their disagreement says anything.
fn mixing(subject: &Subject) -> Option<String> {
    subject.draws.as_ref()?.poorly_mixed.then(|| {
        "Chains from different starts disagree, so the samples here may give some kinds of row the wrong share.".into()
    })
}
