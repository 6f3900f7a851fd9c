//! Exact samples from a NADE, and what it expects of a row's units.

mod expect;
mod walk;

use candle_core::{Device, Tensor};

use crate::error::require;
use crate::kernel::zeros;
use crate::model::Nade;
use crate::progress::{Task, track};
use crate::units::{Form, Run};
use crate::{Key, Result, streams};
pub(crate) use walk::Walker;

/// Rows that are drawn at a time, in all the orders together.
const BATCH: usize = 4000;

impl Nade {
    /// The same model, except that sampling raises each unit's probabilities to the power `beta`.
    /// Above 1, samples are more typical and less varied.
    #[must_use]
    pub fn tempered(&self, beta: f64) -> Self {
        let mut net = self.clone();
        net.beta = beta;
        net
    }

    /// New rows, on the CPU.
    pub fn sample(&self, count: usize, key: Key) -> Result<Tensor> {
        require!(count > 0, "ask for at least one row");
        let walker = Walker::new(self)?;
        let parts = track(Task::Sampling, (0..count).step_by(BATCH), |first| {
            let shape = (BATCH.min(count - first), self.coding.owners.len());
            let unknown = (zeros(shape, self.device())? * f64::NAN)?;
            self.complete(&walker, &unknown, key.fold(first))
        })?;
        Ok(Tensor::cat(&parts, 0)?)
    }

    /// The rows, with their missing units drawn jointly, given the known ones.
    pub fn sample_missing(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        Ok(self.complete(&Walker::new(self)?, rows, key)?.to_device(rows.device())?)
    }

    /// Each row takes one of the orders at random, with its known units moved to the front.
    fn complete(&self, walker: &Walker, rows: &Tensor, key: Key) -> Result<Tensor> {
        streams! { enum Stream { Orders = 0, Draws = 1 } }
        let (mut values, choices) = (rows.to_vec2::<f32>()?, key.fold(Stream::Orders));
        let choice = |row: usize| (choices.fine_uniform(row) * self.orders.len() as f64) as usize;
        for (number, order) in self.orders.iter().enumerate() {
            let own = Vec::from_iter((0..values.len()).filter(|&row| choice(row) == number));
            if own.is_empty() {
                continue;
            }
            let given = Tensor::from_iter(own.iter().map(|&row| row as u32), self.device())?;
            let walk = walker.start_given(&rows.contiguous()?.index_select(&given, 0)?)?;
            for unit in order.iter().map(|&unit| unit as usize) {
                let (run, key) = (&walker.units[unit].0, key.fold(Stream::Draws).fold(unit));
                if !own.iter().any(|&row| values[row][run.columns.start].is_nan()) {
                    continue;
                }
                let mut drawn = vec![vec![f32::NAN; run.columns.len()]; own.len()];
                for ((&row, drawn), means) in
                    own.iter().zip(&mut drawn).zip(walk.conditional(unit)?.to_vec2()?)
                {
                    let cells = &mut values[row][run.columns.clone()];
                    if cells[0].is_nan() {
                        draw(
                            run,
                            means,
                            self.beta,
                            [0, 1].map(|n| key.fine_uniform(2 * row + n)),
                            cells,
                        );
                        drawn.copy_from_slice(cells);
                    }
                }
                walk.show(unit, &Tensor::new(drawn, self.device())?)?;
            }
        }
        Ok(Tensor::new(values, &Device::Cpu)?)
    }
}

/// The probability of each state or bin of one unit, from its part of the conditionals.
fn probabilities(unit: &Run, means: Vec<f32>) -> Vec<f32> {
    match binary_states(unit) {
        Some([off, on]) => vec![(on - means[0]) / (on - off), (means[0] - off) / (on - off)],
        None => means,
    }
}

fn binary_states(unit: &Run) -> Option<[f32; 2]> {
    let Form::Discrete(units) = &unit.form else { return None };
    units.spans().next()?.kind.binary_states()
}

/// One uniform number picks a state or a bin, and the other a place in that bin.
fn draw(unit: &Run, means: Vec<f32>, beta: f64, [choice, place]: [f64; 2], cells: &mut [f32]) {
    let shares = probabilities(unit, means);
    let largest = shares.iter().copied().fold(0.0, f32::max);
    let temper = |share: f64| if beta == 1.0 { share } else { share.powf(beta) };
    let totals = Vec::from_iter(shares.iter().scan(0.0, |total, share| {
        *total += temper((share / largest).into());
        Some(*total)
    }));
    let last = totals.len() - 1;
    let state = totals[..last].partition_point(|&total| total <= choice * totals[last]);
    match &unit.form {
        Form::Binned(bins) => cells[0] = bins.score_within(state, place),
        Form::Discrete(units) => units.spans().for_each(|it| _ = it.kind.write_state(state, cells)),
    }
}
