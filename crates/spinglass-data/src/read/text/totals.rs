//! The rows of sums and means that a spreadsheet adds below a table.

use super::cell::Cell;
use super::column::ColumnReader;
use super::dialect::Row;
use super::number::Mark;

const SUMS: [&str; 4] = ["total", "totals", "grand total", "sum"];
const MEANS: [&str; 2] = ["average", "mean"];

/// Holds back rows that are labelled as totals, until it is known whether they come last.
#[derive(Default)]
pub struct Totals {
    held: Vec<Row>,
    /// Whether such a label has turned out to be a value like any other.
    are_data: bool,
}

impl Totals {
    /// Takes the row if it may hold totals.
    pub fn hold(&mut self, row: &Row) -> bool {
        let is_new = |word| self.held.iter().all(|held| label(held).is_none_or(|it| it.1 != word));
        let is_held = !self.are_data && label(row).is_some_and(|(_, word)| is_new(word));
        self.held.extend(is_held.then(|| row.clone()));
        is_held
    }

    /// The rows held so far, which are data since another follows them.
    pub fn release(&mut self) -> Vec<Row> {
        self.are_data |= !self.held.is_empty();
        std::mem::take(&mut self.held)
    }

    /// Those of the last rows that could be data, given the `columns` above them.
    pub fn into_data(mut self, columns: &[ColumnReader], notes: &mut Vec<String>) -> Vec<Row> {
        self.held.retain(|row| {
            let (is_total, line) = (is_total(row, columns), row.line);
            notes.push(match is_total {
                true => format!("line {line} holds totals, so it is not read as data"),
                false => format!("line {line} is read as data; delete it if it holds totals"),
            });
            !is_total
        });
        self.held
    }
}

/// The column of a row's first text, and which label of totals that is.
fn label(row: &Row) -> Option<(usize, &'static str)> {
    let (column, text) = row.cells.iter().enumerate().find(|(_, cell)| !cell.is_empty())?;
    let is_label = |word: &&str| text.trim_end_matches(':').eq_ignore_ascii_case(word);
    Some((column, SUMS.into_iter().chain(MEANS).find(is_label)?))
}

/// Whether its label stands among numbers, or its numbers are what the label says.
fn is_total(row: &Row, columns: &[ColumnReader]) -> bool {
    let Some((at, word)) = label(row) else { return false };
    let is_numbers = |it: &ColumnReader| it.column.known > 0 && it.column.tally.texts == 0;
    let is_mean = MEANS.contains(&word);
    let agrees = |(cell, ColumnReader { column, .. }): (&str, &ColumnReader)| {
        let Cell::Number(number) = Cell::parse(cell) else { return None };
        // What the comma of `1,234` means is not settled until the inputs are chosen.
        if column.tally.first_with(Mark::CommaOrThousands).is_some() {
            return None;
        }
        let sum: f64 = column.values.iter().filter(|value| !value.is_nan()).sum();
        let wanted = if is_mean { sum / (column.known - column.tally.texts) as f64 } else { sum };
        let rounding = 0.501 * 0.1f64.powi(number.style.decimals.into());
        let slack = if is_mean { rounding.min(0.01 * wanted.abs()) } else { 1e-3 * sum.abs() };
        let is_near = |value: f64| (value - wanted).abs() <= slack + 1e-9 * wanted.abs();
        let may_be_thousands = number.mark == Mark::CommaOrThousands;
        Some(is_near(number.value) || (may_be_thousands && is_near(1000.0 * number.value)))
    };
    let checks = Vec::from_iter(row.cells.iter().zip(columns).filter_map(agrees));
    let agreed = checks.iter().filter(|&&agrees| agrees).count();
    // A real row may well lie near a mean, but hardly near a sum.
    let needed = if is_mean { checks.len() } else { checks.len().div_ceil(2) };
    columns.get(at).is_some_and(is_numbers) || agreed >= needed.max(1)
}
