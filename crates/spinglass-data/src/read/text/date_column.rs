//! Reads a whole column of dates or times, whose cells together show the order of day and month.

use std::collections::BTreeMap;

use anyhow::{Result, bail};

use super::Sample;
use super::moment::{DAY, DateFormat, Moment};
use crate::{Columns, Origin};

/// The distinct cells that show how a column is written.
const CELLS_FOR_A_FORMAT: usize = 1000;

/// The distinct cells of a column, in one order of day, month and year.
struct Reading {
    order: &'static str,
    seconds: Vec<f64>,
    examples: Vec<Moment>,
    /// The first cell that another order could change.
    doubtful: Option<usize>,
}

impl Columns {
    /// Makes each value of a column its seconds since 1970, and gives the column's format. That of
    /// the training table settles what a later one leaves open.
    pub fn read_dates(&mut self, place: usize, trained: Option<&DateFormat>) -> Result<DateFormat> {
        if let Origin::Frame(frame) = &self.origin
            && let Some(seconds) = frame.fields()[place].moments()
        {
            let has_time = seconds.iter().any(|it| it.rem_euclid(DAY) > 0.0);
            self.all[place].values = seconds.into_iter().collect();
            return Ok(DateFormat::iso(has_time || trained.is_some_and(DateFormat::has_time)));
        }
        let missing = self.missing.clone();
        let words = self.words(place)?;
        let cells =
            Vec::from_iter(words.distinct().map(|it| Some(it).filter(|it| !missing.has_word(it))));
        let reading = match only_reading(&cells, trained) {
            Ok(reading) => reading,
            Err((cell, fault)) => {
                let row = words.places().position(|word| word == cell).unwrap_or_default();
                let text = words.written(row).trim().into();
                let line = self.lines().map_or(row as u32 + 1, |lines| lines[row]);
                let cell = self.describe(place, &Sample { line, text });
                bail!("{cell} {fault}; write dates as 2024-02-29, and times as 13:30")
            }
        };
        self.all[place].values = words.places().map(|word| reading.seconds[word]).collect();
        Ok(format_of(&reading.examples).or(trained.cloned()).unwrap_or(DateFormat::iso(false)))
    }
}

/// Or else the place of a cell that is at fault, and why.
fn only_reading(
    cells: &[Option<&str>],
    trained: Option<&DateFormat>,
) -> Result<Reading, (usize, &'static str)> {
    let (mut readings, mut misfit) = (Vec::<Reading>::new(), 0);
    for order in ["dmy", "mdy", "ymd"] {
        match Reading::new(cells, order) {
            Ok(reading) if reading.doubtful.is_none() => return Ok(reading),
            Ok(reading) => readings.push(reading),
            Err(cell) => misfit = misfit.max(cell),
        }
    }
    let is_trained = |it: &Reading| trained.is_some_and(|old| old.order() == it.order);
    // Days that are taken for years spread over decades.
    if let [others @ .., last] = &readings[..]
        && last.order == "ymd"
        && !readings.iter().any(is_trained)
    {
        let has_year_first = others.iter().all(|other| 2.0 * last.span() < other.span());
        readings.retain(|it| (it.order == "ymd") == has_year_first);
    }
    let Some(first) = readings.first() else { return Err((misfit, "is not a date or a time")) };
    let doubtful = first.doubtful.unwrap_or_default();
    let is_like_first =
        |it: &Reading| !it.seconds.iter().zip(&first.seconds).any(|(a, b)| (a - b).abs() > 0.0);
    // Nobody who parts a date with points puts its month first.
    let has_points = first.examples.iter().any(|it| it.pattern.contains("%d.%m"));
    let chosen = readings.iter().position(is_trained);
    let chosen = chosen.or((has_points || readings.iter().all(is_like_first)).then_some(0));
    Ok(readings.swap_remove(chosen.ok_or((doubtful, "may have its day or its month first"))?))
}

impl Reading {
    /// Or else the place of the first cell that this order does not suit.
    fn new(cells: &[Option<&str>], order: &'static str) -> Result<Self, usize> {
        let mut all = Self { order, seconds: Vec::new(), examples: Vec::new(), doubtful: None };
        for (place, cell) in cells.iter().enumerate() {
            let moment = cell.map(|cell| Moment::parse(cell, order).ok_or(place)).transpose()?;
            all.seconds.push(moment.as_ref().map_or(f64::NAN, |moment| moment.seconds));
            all.doubtful =
                all.doubtful.or(moment.as_ref().filter(|it| it.needs_order).map(|_| place));
            all.examples.extend(moment.filter(|_| place < CELLS_FOR_A_FORMAT));
        }
        Ok(all)
    }

    fn span(&self) -> f64 {
        let [low, high] =
            [f64::min, f64::max].map(|pick| self.seconds.iter().copied().fold(f64::NAN, pick));
        high - low
    }
}

/// The commonest pattern. More fields count for more, since programs leave out a time of 00:00.
fn format_of(examples: &[Moment]) -> Option<DateFormat> {
    let mut counts = BTreeMap::<&str, usize>::new();
    examples.iter().for_each(|it| *counts.entry(&it.pattern).or_default() += 1);
    let (chosen, _) = counts
        .into_iter()
        .max_by_key(|&(it, count)| count << (2 * it.matches('%').count()).min(24))?;
    let alike = examples.iter().filter(|it| it.pattern == chosen);
    let unpadded = String::from_iter(alike.map(|it| it.unpadded.as_str()));
    let fields = "dmHI".chars().filter(|&it| unpadded.contains(if it == 'I' { 'H' } else { it }));
    let unpad =
        |pattern: String, field| pattern.replace(&format!("%{field}"), &format!("%-{field}"));
    Some(DateFormat(fields.fold(chosen.into(), unpad)))
}
