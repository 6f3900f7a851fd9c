//! Where the networks of a table start, when they are not pretrained.

use candle_core::Tensor;

use crate::kernel::zeros;
use crate::model::{Ensemble, Layer, Network, replace_missing};
use crate::rows::{Batches, Rows, shuffled_visits, smoothed_means};
use crate::units::{Kind, Units};
use crate::{Key, Result};

const TYPICAL_ROWS: usize = 2000;
/// The most steps for one number, and for all of them together.
const MOST_STEPS: [usize; 2] = [12, 512];
/// A step should rest on this many rows.
const ROWS_FOR_A_STEP: usize = 20;
/// The slope at which a logistic unit passes a standardised number on almost straight.
const GENTLE: f32 = 0.5;
/// The same at which it passes on a bit.
const STEEP: f32 = 12.0;

/// A layer that passes on each column, and adds a soft step for each stretch between the quantiles
/// of a real-valued one. With those a network can follow a sharp bend in one column, as trees do
/// (Gorishniy, Rubachev and Babenko 2022). There is none for rows with no real values or too many.
pub fn soft_steps(rows: &dyn Rows) -> Result<Option<Layer>> {
    let (units, width) = (rows.units(), rows.units().columns());
    let reals = units.each().filter(|unit| unit.kind.is_real_valued());
    let reals = Vec::from_iter(reals.map(|unit| unit.columns.start));
    let steps = (MOST_STEPS[1] / reals.len().max(1)).min(MOST_STEPS[0]);
    let steps = steps.min(rows.len() / ROWS_FOR_A_STEP);
    if reals.is_empty() || steps < 2 || width > 2 * MOST_STEPS[1] {
        return Ok(None);
    }
    // Each unit's column, slope and middle.
    let mut features = Vec::from_iter(units.each().flat_map(|unit| {
        let [slope, middle] = match unit.kind.binary_states() {
            _ if unit.kind.is_real_valued() => [GENTLE, 0.0],
            Some([off, on]) => [STEEP / (on - off), (on + off) / 2.0],
            None => [STEEP, 0.5],
        };
        unit.columns.map(move |column| (column, slope, middle))
    }));
    let columns = typical(rows)?.t()?.to_vec2::<f32>()?;
    for column in reals {
        let mut known = Vec::from_iter(columns[column].iter().copied().filter(|it| !it.is_nan()));
        known.sort_unstable_by(f32::total_cmp);
        // The outermost edges stop short of the extremes, which may be one person's.
        let place = |edge: usize| (known.len() * (4 * edge + 1)) / (4 * steps + 2);
        let mut edges = Vec::from_iter((0..=steps).filter_map(|it| known.get(place(it)).copied()));
        edges.dedup_by(|next, kept| *next - *kept < 1e-3);
        let step = |pair: &[f32]| (column, 1.0 / (pair[1] - pair[0]), (pair[0] + pair[1]) / 2.0);
        features.extend(edges.windows(2).map(step));
    }
    let mut weights = vec![0.0; features.len() * width];
    for (own, &(column, slope, _)) in weights.chunks_mut(width).zip(&features) {
        own[column] = slope;
    }
    let biases = features.iter().map(|(_, slope, middle)| -slope * middle);
    Ok(Some(Layer {
        weight: Tensor::from_vec(weights, (features.len(), width), rows.device())?,
        bias: Tensor::from_iter(biases, rows.device())?,
        units: Units::new(Kind::Bernoulli, features.len()),
    }))
}

impl Ensemble {
    /// So many networks with random logistic layers of these `sizes`, whose summed inputs are
    /// standardised on the rows. A head has so many `outputs`, and no weights yet.
    pub fn random(
        rows: &dyn Rows,
        features: Option<Layer>,
        [count, outputs]: [usize; 2],
        sizes: &[usize],
        key: Key,
    ) -> Result<Self> {
        let (means, device) = (smoothed_means(rows, 1e-3)?, rows.device());
        let complete = replace_missing(&typical(rows)?, &means)?;
        let inputs = features.as_ref().map_or(Ok(complete.clone()), |it| it.means(&complete))?;
        let member = |number: usize| {
            let (mut below, mut layers) = (inputs.clone(), Vec::new());
            for (n, &size) in sizes.iter().enumerate() {
                let centre = below.mean_keepdim(0)?;
                let spread = below.broadcast_sub(&centre)?.sqr()?.mean(0)?.sum_all()?;
                let scale = f64::from(1.0 / spread.to_scalar::<f32>()?.sqrt().max(0.1));
                let normal = key.fold(number).fold(n).normal((size, below.dim(1)?), device)?;
                let weight = (normal * scale)?;
                let bias = weight.broadcast_mul(&centre)?.sum(1)?.neg()?;
                layers.push(Layer { weight, bias, units: Units::new(Kind::Bernoulli, size) });
                below = layers[n].means(&below)?;
            }
            let kind = if outputs > 1 { Kind::Categorical(outputs) } else { Kind::Gaussian };
            let (weight, bias) =
                (zeros((outputs, below.dim(1)?), device)?, zeros(outputs, device)?);
            layers.push(Layer { weight, bias, units: Units::new(kind, 1) });
            Ok(Network { layers })
        };
        let members = (0..count).map(member).collect::<Result<_>>()?;
        Ok(Self { features, members, means, origin: 0.0, is_smoothed: false, validation: None })
    }
}

fn typical(rows: &dyn Rows) -> Result<Tensor> {
    let count = TYPICAL_ROWS.min(4 * crate::rows::pass_size(rows));
    Ok(Batches::new(rows, shuffled_visits(rows, Key::new(0)), count)?.get(0)?.values)
}
