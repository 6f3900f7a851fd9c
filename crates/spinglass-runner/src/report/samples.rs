//! Rows drawn from the model, and how their correlations follow the data's.

use anyhow::Result;
use maud::{Markup, html};
use spinglass::measure::{Agreement, Moments, agreement_of_real_rows};
use spinglass::rows::{Rows, TensorRows};

use super::Subject;
use super::chart::Chart;
use super::show::{sheet, short};
use crate::output::png::Shades;

const MOST_DOTS: usize = 3000;

pub fn section(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(draws), schema) = (&subject.draws, subject.schema()) else { return Ok(None) };
    if let Some(shades) = Shades::of(schema) {
        return Ok(Some(sheet(
            shades,
            &subject.inputs_of(&draws.rows.narrow(0, 0, 60)?)?,
            12,
            "samples",
        )?));
    }
    let (inputs, names) = (subject.inputs_of(&draws.rows.narrow(0, 0, 10)?)?, schema.unit_names());
    let spell = subject.formatter();
    Ok(Some(html! { .scroll {
        @if schema.has_header() && names.len() <= 40 {
            table {
                tr { @for name in &names { th { (short(name)) } } }
                @for row in inputs.chunks(names.len()) {
                    tr { @for (input, &value) in row.iter().enumerate() { td { (spell(input, value)) } } }
                }
            }
        } @else {
            pre { (subject.lines(&inputs).join("\n")) }
        }
    } }))
}

pub fn correlations(subject: &Subject) -> Result<Option<Markup>> {
    let (Some(draws), Some(data)) = (&subject.draws, &subject.data) else { return Ok(None) };
    let rows = data.for_comparing(subject.checkpoint)?;
    let drawn = TensorRows::new(draws.rows.to_device(rows.device())?, rows.units().clone())?;
    let (ours, theirs) = (Moments::of(&drawn)?.correlations, Moments::of(&rows)?.correlations);
    let r = Agreement::between(&theirs, &ours).r;
    let real = agreement_of_real_rows(&rows, drawn.len(), subject.key)?;
    let mut pairs = Vec::from_iter(
        theirs.iter().zip(&ours).map(|(&x, &y)| [x, y]).filter(|it| !it[0].is_nan()),
    );
    // Most pairs lie in a heap at zero, so the strongest are all shown, and a share of the rest.
    pairs.sort_unstable_by(|a, b| (b[0].abs() + b[1].abs()).total_cmp(&(a[0].abs() + a[1].abs())));
    let (strongest, rest) = pairs.split_at(pairs.len().min(MOST_DOTS / 2));
    let shown =
        strongest.iter().chain(rest.iter().step_by(1 + 2 * rest.len() / MOST_DOTS)).copied();
    let chart = Chart::around(shown.clone().flat_map(|[x, y]| [[x, x], [y, y]]), 0.93);
    let ends = [f64::min, f64::max].map(|pick| [shown.clone().flatten().fold(0.0, pick); 2]);
    let marks = html! {
        (chart.line(&ends, "ideal"))
        @for [x, y] in shown.map(|pair| chart.place(pair)) { circle.pair cx=(x) cy=(y) r="1.8" {} }
    };
    Ok(r.is_finite().then(|| {
        html! {
            p {
                "A dot is the covariance of two scaled columns, in the data and in " (drawn.len())
                " samples. A good model puts the dots near the line. Over all " (pairs.len())
                " pairs, Pearson's r is " (format!("{r:.2}")) "."
                @if let Some(real) = real {
                    " As many real rows would give " (format!("{real:.2}")) "."
                }
            }
            figure.square { (chart.draw(["data", "model"], marks)) }
        }
    }))
}
