//! Tells the user what was made of the columns.

use spinglass::units::Kind;
use spinglass_data::digits;

use super::{Schema, Variable};
use crate::dataset::Dataset;
use crate::dataset::layout::Form;
use crate::wording::{counted, quoted};

const MOST_LINES: usize = 40;

impl Schema {
    /// A line for each column of numbers of which over a twentieth lies outside its bounds.
    pub(crate) fn overflows(&self, dataset: &Dataset) -> Vec<String> {
        let bounds = Vec::from_iter(self.variables().map(|variable| match variable {
            Variable::Number(number) => number.domain.bounds(),
            _ => [f64::MIN, f64::MAX],
        }));
        let mut counts = vec![0; bounds.len()];
        dataset.scan(|_, inputs| {
            for ((count, [low, high]), value) in counts.iter_mut().zip(&bounds).zip(inputs) {
                *count += usize::from(value < low || value > high);
            }
        });
        let each = self.unit_names().into_iter().zip(bounds).zip(counts);
        let lines = each.filter(|(_, count)| 20 * count > dataset.rows()).map(|((name, [low, high]), count)| {
            format!("{count} values of column {} lie outside the model's range of {low} to {high}, and are learned as its ends; leave out ‹from› to widen it", quoted(&name))
        });
        lines.collect()
    }

    /// A line for each column of numbers with a value that lies far outside its bounds: by a quarter
    /// of their distance, which ordinary new rows seldom do.
    pub(crate) fn far_outside(&self, dataset: &Dataset) -> Vec<String> {
        let each = self.unit_names().into_iter().zip(self.variables()).zip(dataset.ranges());
        let lines = each.filter_map(|((name, variable), given)| {
            let [low, high] = match variable {
                Variable::Number(number) if number.latest.is_none() => number.domain.bounds(),
                Variable::Ordinal(ordinal) => [*ordinal.values.first()?, *ordinal.values.last()?],
                _ => return None,
            };
            let room = (high - low) / 4.0;
            let far = if given.high > high + room { given.high } else { given.low };
            (!given.is_within(low - room, high + room)).then(|| {
                let [far, low, high] = [far, low, high].map(digits);
                format!("{far} in column {} lies far outside the model's range of {low} to {high}, so what is drawn beside it cannot be trusted", quoted(&name))
            })
        });
        lines.collect()
    }

    /// A line for the inputs that the model has no unit for, if there are any.
    pub(crate) fn note_on_withheld(&self) -> Option<String> {
        let each = self.layout.inputs().into_iter().zip(self.variables());
        let columns = Vec::from_iter(each.filter(|(_, it)| it.width() == 0).map(|it| it.0));
        let phrase = self.layout.headings().phrase(Some(&columns).filter(|it| !it.is_empty())?);
        Some(format!(
            "too few people share the values of {phrase}, so the model keeps none of them"
        ))
    }

    /// Whether a table or a flat array is far wider than most data sets of so few rows.
    pub(crate) fn may_be_transposed(&self, dataset: &Dataset, rows: usize) -> bool {
        matches!(self.layout.form, Form::Table | Form::Array)
            && self.layout.picture.is_none()
            && dataset.labels().is_none()
            && dataset.columns() > 20 * rows
    }

    /// Names the columns whose units are not `taken`, and says what else they may be for.
    pub(crate) fn advice_on_columns(&self, is_taken: fn(Kind) -> bool) -> String {
        let each = self.layout.inputs().into_iter().zip(self.variables());
        let others = each.filter(|(_, variable)| variable.kind().is_some_and(|it| !is_taken(it)));
        let others = Vec::from_iter(others.map(|(column, _)| column));
        if others.is_empty() || others.len() == self.variables().count() {
            return String::new();
        }
        let columns = self.layout.headings().phrase(&others);
        format!(
            ", and so not {columns}; leave out such a column with ‹ignore›, \
             or name it in ‹weights› if it counts each row"
        )
    }

    /// A line for each kind of input, and one more if some may be categories.
    pub fn summary(&self) -> String {
        let headings = self.layout.headings();
        let mut kinds: Vec<(String, Vec<usize>)> = Vec::new();
        let mut may_be_codes = Vec::new();
        for (column, variable) in self.layout.inputs().into_iter().zip(self.variables()) {
            let is_date = self.layout.date_format(column).is_some() && variable.width() > 0;
            let description =
                if is_date { "dates or times, as numbers".into() } else { describe(variable) };
            match kinds.iter_mut().take(MOST_LINES).find(|(known, _)| *known == description) {
                Some((_, columns)) => columns.push(column),
                None => kinds.push((description, vec![column])),
            }
            let values = match variable {
                _ if is_date => None,
                Variable::Number(number) => number.domain.values(),
                Variable::Ordinal(ordinal) => Some(ordinal.values.clone()),
                _ => None,
            };
            if values.is_some_and(|all| all.len() > 2 && all.iter().all(|it| it.fract() == 0.0)) {
                may_be_codes.push(column);
            }
        }
        let noun = if self.alphabet().is_some() { "site" } else { "column" };
        let line = |(description, columns): &(String, Vec<usize>)| match kinds.len() {
            1 => format!("{} of {description}", counted(columns.len(), noun)),
            _ => format!("{}: {description}", headings.phrase(columns)),
        };
        let mut lines: Vec<_> = kinds.iter().take(MOST_LINES).map(line).collect();
        let rest: Vec<usize> =
            kinds.iter().skip(MOST_LINES).flat_map(|(_, it)| it).copied().collect();
        if !rest.is_empty() {
            lines.push(format!("{}: as the model file's metadata lists", headings.phrase(&rest)));
        }
        if !may_be_codes.is_empty() {
            let (columns, kind) = match may_be_codes.len() == self.variables().count() {
                true => ("every column".into(), "categorical"),
                false => (headings.phrase(&may_be_codes), "COLUMNS=categorical"),
            };
            lines.push(format!(
                "only a few whole numbers occur in {columns}; if they are codes with no order, use ‹visible {kind}›"
            ));
        }
        if !self.one_hot_groups.is_empty() {
            lines.push(format!(
                "just one bit is on in each of {} of neighbours, which are sampled as categories; ‹visible bernoulli› keeps the bits apart",
                counted(self.one_hot_groups.len(), "group")
            ));
        }
        lines.join("\n")
    }
}

fn describe(variable: &Variable) -> String {
    let values = variable.expected();
    match variable {
        Variable::Bit | Variable::YesNo { .. } | Variable::Tick { .. } | Variable::Grey { .. } => {
            format!("{values}, as Bernoulli units")
        }
        Variable::Binarized { white } => {
            format!("{values}, as bits that are 1 above {}", white / 2.0)
        }
        Variable::Spin => values,
        Variable::Real => "real values, as standardised Gaussian units".into(),
        Variable::Number(number) if number.dequantised => {
            "numbers, as Gaussian units of their normal scores".into()
        }
        Variable::Number(_) => "numbers, as standardised Gaussian units".into(),
        Variable::Ordinal(_) => "numbers with few values, as ordered categorical units".into(),
        Variable::Withheld { .. } => {
            "values that too few people share, which the model does not keep".into()
        }
        _ if variable.pool().is_some() => {
            format!("{values}, as categorical units in which the rare ones are pooled")
        }
        Variable::Code { .. } => "codes, as categorical units".into(),
        Variable::Category { .. } | Variable::Site { .. } => {
            format!("{values}, as categorical units")
        }
        Variable::Count { length } => {
            format!("{values}, as a replicated softmax of {length} words")
        }
    }
}
