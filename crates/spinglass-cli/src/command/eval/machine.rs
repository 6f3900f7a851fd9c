//! What `eval` says of models that have a normaliser.

use anyhow::{Result, ensure};
use spinglass::Key;
use spinglass::measure::{
    Annealed, Annealing, LONGEST_ANNEALED, LogLikelihood, Method, document_likelihood,
};
use spinglass::model::{Machine, Scaling};
use spinglass::rows::{Rows, are_states, for_each_batch, weighted_mean};
use spinglass::sample::Gibbs;

use super::{Figures, Flags, offer_ais};
use crate::checkpoint::{Checkpoint, Model};
use crate::dataset::TableRows;
use crate::terminal::{Usage, figure};

type Estimator<'a> = &'a dyn Fn(Option<Method>, Annealing, Key) -> spinglass::Result<LogLikelihood>;

pub fn likelihood(
    flags: &Flags,
    checkpoint: &Checkpoint,
    rows: &dyn Rows,
    estimate: Estimator,
    key: Key,
) -> Result<Figures> {
    if checkpoint.metadata.columns.has_grey_levels() || !are_states(rows)? {
        return no_likelihood(
            flags,
            "grey levels have no likelihood under units with two states; train with --binarize to get one",
        );
    }
    let effort = flags.effort(Annealing::default(), rows)?;
    let found = estimate(flags.method(), effort, key).map_err(offer_ais)?;
    let stretch = log_stretch(rows, &checkpoint.scaling)?;
    let mut figures: Figures = vec![("log_likelihood", (found.value - stretch).into())];
    if let Some(Annealed { standard_error, reverse }) = found.annealed {
        figures.extend([
            ("log_likelihood_reverse", (reverse.value - stretch).into()),
            ("standard_error", standard_error.into()),
        ]);
        if found.is_disputed() {
            note!(
                "warning: AIS and reverse AIS disagree by {} nats, so neither can be trusted more closely than that; raise --steps from {}",
                figure((found.value - reverse.value).abs()),
                effort.temperatures
            );
        }
    }
    let method = match (&checkpoint.model, found.annealed) {
        (Model::Dbn(_), _) => "bound",
        (_, Some(_)) => "ais",
        (_, None) => "exact",
    };
    figures.extend([("log_z", found.log_z.into()), ("method", method.into())]);
    Ok(figures)
}

/// Of each document's counts, given its length.
pub fn of_documents(flags: &Flags, model: &Model, rows: &TableRows, key: Key) -> Result<Figures> {
    let lengths = rows.lengths(0..rows.len());
    let Model::Machine(Gibbs { machine: Machine::Restricted(rbm), .. }) = model else {
        return no_likelihood(flags, "for documents, only an rbm has a likelihood");
    };
    if !rows.table().is_whole() || lengths.iter().any(|&length| length > LONGEST_ANNEALED as f32) {
        return no_likelihood(
            flags,
            &format!(
                "a likelihood needs whole counts, and at most {LONGEST_ANNEALED} words in a document"
            ),
        );
    }
    let lengths: Vec<usize> = lengths.into_iter().map(|length| length as usize).collect();
    let effort = flags.effort(Annealing::default(), rows)?;
    let (found, method) =
        document_likelihood(rbm, rows, &lengths, flags.method(), effort, key).map_err(offer_ais)?;
    let mut figures: Figures = vec![("log_likelihood", found.value.into())];
    figures
        .extend((method == Method::Ais).then(|| ("standard_error", found.standard_error.into())));
    figures.push(("method", if method == Method::Ais { "ais" } else { "exact" }.into()));
    Ok(figures)
}

fn no_likelihood(flags: &Flags, reason: &str) -> Result<Figures> {
    ensure!(flags.method.is_none(), Usage(reason.into()));
    note!("There is no log-likelihood: {reason}.");
    Ok(Figures::new())
}

/// The mean of Σ log scale over a row's known values, which takes a density to the data's units.
fn log_stretch(rows: &dyn Rows, scaling: &Scaling) -> Result<f64> {
    let (scales, mut stretches) = (scaling.scale.to_vec1::<f32>()?, Vec::new());
    let logs: Vec<f64> = scales.into_iter().map(|scale| f64::from(scale).ln()).collect();
    for_each_batch(rows, |batch| {
        let of_row = |row: &Vec<f32>| {
            row.iter().zip(&logs).filter(|(x, _)| !x.is_nan()).map(|(_, log)| log).sum::<f64>()
        };
        stretches.extend(batch.values.to_vec2()?.iter().map(of_row));
        Ok(())
    })?;
    Ok(weighted_mean(rows, &stretches))
}
