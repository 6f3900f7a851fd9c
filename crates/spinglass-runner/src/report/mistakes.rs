//! Where a classifier goes wrong.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::{Markup, html};
use spinglass::rows::for_each_batch;

use super::Subject;
use super::show::{sheet, short};
use crate::output::png::Shades;

const SHOWN: usize = 10;

struct Mistake<'a> {
    row: u32,
    truth: &'a str,
    named: &'a str,
    chance: f32,
}

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(net), Some(data)) = (subject.model().as_predictor(), &subject.data) else {
        return Ok(None);
    };
    let (rows, classes) = (data.sample(data.affordable), &subject.checkpoint.metadata.classes);
    let Some(labels) = rows.dataset().labels() else { return Ok(None) };
    let (truths, mut mistakes) = (labels.among(classes), Vec::new());
    for_each_batch(&rows, |batch| {
        let chances = net.probabilities(&batch.values)?;
        let named =
            chances.argmax(1)?.to_vec1::<u32>()?.into_iter().zip(chances.max(1)?.to_vec1()?);
        for (place, (named, chance)) in batch.numbers.iter().map(|&it| it as usize).zip(named) {
            if let Some(truth) = labels.of(place).filter(|_| truths[place] != Some(named)) {
                mistakes.push(Mistake {
                    row: data.order[place],
                    truth,
                    named: &classes[named as usize],
                    chance,
                });
            }
        }
        Ok(())
    })?;
    let mut confusions = BTreeMap::new();
    mistakes.iter().for_each(|it| *confusions.entry((it.truth, it.named)).or_insert(0) += 1);
    let mut confusions = Vec::from_iter(confusions);
    confusions.sort_by_key(|&(_, count)| -count);
    mistakes.sort_by(|a, b| b.chance.total_cmp(&a.chance));
    let (labelled, shades) = (labels.labelled_rows().len(), Shades::of(subject.schema()));
    Ok(Some(html! {
        p { "It misclassifies " (mistakes.len()) " of " (labelled) " labelled rows." }
        @if !mistakes.is_empty() {
            .scroll { table {
                tr { th { "Label" } th { "Predicted" } th { "Rows" } }
                @for ((truth, named), count) in confusions.iter().take(SHOWN) {
                    tr { td { (short(truth)) } td { (short(named)) } td { (count) } }
                }
            } }
            p { "These are the mistakes that it is surest of. Some may be wrong labels." }
            .scroll { table {
                tr { th { "Row" } th { "Label" } th { "Predicted" } th { "Probability" } th {} }
                @for Mistake { row, truth, named, chance } in mistakes.iter().take(SHOWN) {
                    @let inputs = subject.given(&data.rows.select(&[*row]));
                    tr {
                        td { (short(&data.name(*row))) } td { (short(truth)) } td { (short(named)) }
                        td { (format!("{chance:.2}")) }
                        @match shades {
                            Some(shades) => td { (sheet(shades, &inputs, 1, "the row")?) },
                            None => td.wide { (subject.lines(&inputs)[0]) },
                        }
                    }
                }
            } }
        }
    }))
}
