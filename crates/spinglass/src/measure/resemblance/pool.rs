//! Real rows and samples together, and the distribution of each of their units.

use candle_core::{Device, Tensor};

use super::{Feature, Statistic};
use crate::error::require;
use crate::model::{replace_missing, uniform_means};
use crate::rows::{Batches, Rows, effective_rows};
use crate::units::{Kind, Span, Units};
use crate::{Key, Result, streams};

/// In each set, unless the rows are very wide.
const MOST_ROWS: usize = 2500;
const MOST_CELLS: usize = 2_000_000;
/// A state or a tail with a smaller share could not be shown to be wrong.
const RAREST: f64 = 0.01;
/// The levels at which numbers are cut, in all.
const MOST_LEVELS: usize = 2000;

/// The real rows come first.
pub struct Pool {
    pub units: Units,
    /// How many are real, and the number of each of those.
    pub real: usize,
    pub numbers: Vec<u32>,
    /// `[rows, columns]`, on the CPU. Samples have the blanks of real rows, unless they have their own.
    pub rows: Tensor,
    pub columns: Vec<Vec<f32>>,
    samples_had_blanks: bool,
}

impl Pool {
    pub fn new(
        samples: &Tensor,
        rows: &dyn Rows,
        units: &Units,
        round: &dyn Fn(&mut [f32]),
        key: Key,
    ) -> Result<Self> {
        streams! { enum Stream { Rows = 0, Order = 1, States = 2 } }
        let (units, most) = (units.clone(), MOST_CELLS / units.columns());
        let most = most.clamp(500, MOST_ROWS);
        // Only as many are drawn as weighted rows are worth, so that they are about independent.
        let order = key.fold(Stream::Order).permutation(rows.len());
        let weight =
            |row: &u32| rows.weights().map_or(1.0, |weights| weights[*row as usize].into());
        let count = most.min(effective_rows(rows) as usize);
        require!(count >= 4, "there are too few rows to compare samples with");
        let drawn = key.fold(Stream::Rows).resample(order.iter().map(weight), count);
        let numbers = Vec::from_iter(drawn.into_iter().map(|place| order[place as usize]));
        let real =
            Batches::new(rows, numbers.clone(), count)?.get(0)?.values.to_device(&Device::Cpu)?;

        let mut pooled = as_states(&real, &units, key.fold(Stream::States))?;
        pooled.extend(samples.narrow(0, 0, most.min(samples.dim(0)?))?.to_vec2::<f32>()?);
        pooled.iter_mut().for_each(|row| round(row));
        let (real, sampled) = pooled.split_at_mut(count);
        let samples_had_blanks = sampled.iter().flatten().any(|value| value.is_nan());
        for (sample, row) in
            sampled.iter_mut().zip(real.iter().cycle()).filter(|_| !samples_had_blanks)
        {
            sample.iter_mut().zip(row).filter(|it| it.1.is_nan()).for_each(|it| *it.0 = f32::NAN);
        }
        let rows = Tensor::new(pooled, &Device::Cpu)?;
        let columns = rows.t()?.contiguous()?.to_vec2()?;
        Ok(Self { units, real: count, numbers, rows, columns, samples_had_blanks })
    }

    pub fn len(&self) -> usize {
        self.columns[0].len()
    }

    /// The columns of each unit. Each word of a document is taken for a unit, as a number would be.
    pub fn spans(&self) -> Vec<Span> {
        match self.units.document_length() {
            Some(_) => Units::new(Kind::Gaussian, self.columns.len()).each().collect(),
            None => self.units.each().collect(),
        }
    }

    /// Some figure of the real rows' part of a feature, and then of the samples'.
    pub fn of_both(&self, figure: impl Fn(std::ops::Range<usize>) -> f64) -> [f64; 2] {
        [0..self.real, self.real..self.len()].map(figure)
    }

    /// From a 0, a 1 or NaN for each row.
    pub fn share(&self, statistic: Statistic, values: Vec<f32>) -> Feature {
        Feature { statistic, figures: self.of_both(|rows| mean(&values[rows])), values }
    }

    pub fn distributions(&self) -> Vec<Feature> {
        let levels = (MOST_LEVELS / self.columns.len()).clamp(3, 19);
        let mut features = Vec::new();
        for (unit, Span { kind, columns }) in self.spans().into_iter().enumerate() {
            let own = &self.columns[columns];
            let mut add = |statistic, values: Vec<f32>| {
                features.extend(is_common(&values).then(|| self.share(statistic, values)));
            };
            if self.samples_had_blanks {
                add(Statistic::Blanks(unit), own[0].iter().map(|it| it.is_nan().into()).collect());
            }
            if kind.is_real_valued() {
                quantiles(&own[0], levels)
                    .into_iter()
                    .for_each(|it| add(Statistic::Above(unit), above(&own[0], it)));
                continue;
            }
            for (state, column) in own.iter().enumerate() {
                // A bit or a spin has one column, for its second state.
                add(
                    Statistic::State(unit, if kind.is_binary() { 1 } else { state }),
                    above(column, 0.0),
                );
            }
            // The states of a short scale are in order, and a shift adds up over them.
            if kind.is_categorical() && (4..=10).contains(&own.len()) {
                let place = |row: usize| {
                    own.iter().zip(0..).map(|(it, state)| it[row] * state as f32).sum()
                };
                let places = Vec::from_iter((0..self.len()).map(place));
                (1..own.len() - 2)
                    .for_each(|it| add(Statistic::Above(unit), above(&places, it as f32)));
            }
        }
        features
    }
}

/// Grey levels and scaled documents are means, and the model's samples are drawn from such means.
fn as_states(rows: &Tensor, units: &Units, key: Key) -> Result<Vec<Vec<f32>>> {
    let means = replace_missing(rows, &uniform_means(units, &Device::Cpu)?)?;
    let (mut rows, drawn) = (rows.to_vec2::<f32>()?, units.sample(&means, key)?.to_vec2::<f32>()?);
    let are_means = units.by_column(|kind| !kind.is_real_valued());
    for (row, drawn) in rows.iter_mut().zip(drawn) {
        for ((value, drawn), &is_mean) in row.iter_mut().zip(drawn).zip(&are_means) {
            *value = if is_mean && !value.is_nan() { drawn } else { *value };
        }
    }
    Ok(rows)
}

pub fn above(values: &[f32], level: f32) -> Vec<f32> {
    values
        .iter()
        .map(|&value| if value.is_nan() { value } else { (value > level).into() })
        .collect()
}

pub fn is_common(marks: &[f32]) -> bool {
    (RAREST..=1.0 - RAREST).contains(&mean(marks))
}

pub fn sorted(values: &[f32]) -> Vec<f32> {
    let mut known = Vec::from_iter(values.iter().copied().filter(|value| !value.is_nan()));
    known.sort_unstable_by(f32::total_cmp);
    known
}

/// Up to `count` different levels, which cut the known values into equal parts.
fn quantiles(values: &[f32], count: usize) -> Vec<f32> {
    let sorted = sorted(values);
    let levels = (1..=count).filter_map(|part| sorted.get(part * sorted.len() / (count + 1)));
    let mut levels = Vec::from_iter(levels.copied());
    levels.dedup();
    levels
}

/// Of the known values.
pub fn mean(values: &[f32]) -> f64 {
    let known = values.iter().filter(|value| !value.is_nan());
    let (sum, count) =
        known.fold((0.0, 0.0), |(sum, count), &it| (sum + f64::from(it), count + 1.0));
    sum / count
}

/// With 0 for a missing value.
pub fn centred(values: &[f32]) -> Vec<f32> {
    let mean = mean(values) as f32;
    values.iter().map(|&value| if value.is_nan() { 0.0 } else { value - mean }).collect()
}
