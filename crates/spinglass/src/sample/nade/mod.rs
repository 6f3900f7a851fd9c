//! Exact samples from a NADE, and what it expects of a row's units.

mod expect;
mod walk;

use candle_core::{Device, Tensor};

use crate::error::require;
use crate::model::Nade;
use crate::progress::{Task, track};
use crate::{Key, Result, streams};
pub(crate) use walk::Walker;

streams! { enum Stream { Orders = 0, Draws = 1 } }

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
            let (count, columns) = (BATCH.min(count - first), self.coding.owners.len());
            self.complete(&walker, vec![vec![f32::NAN; columns]; count], key.fold(first))
        })?;
        Ok(Tensor::cat(&parts, 0)?)
    }

    /// The rows, with their missing units drawn jointly, given the known ones.
    pub fn sample_missing(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        Ok(self.complete(&Walker::new(self)?, rows.to_vec2()?, key)?.to_device(rows.device())?)
    }

    /// Each row takes one of the orders at random, with its known units moved to the front.
    fn complete(&self, walker: &Walker, mut rows: Vec<Vec<f32>>, key: Key) -> Result<Tensor> {
        let (choices, draws) = (key.fold(Stream::Orders), key.fold(Stream::Draws));
        let choice = |row: usize| (choices.fine_uniform(row) * self.orders.len() as f64) as usize;
        let (mut numbers, mut parts) = (Vec::new(), Vec::new());
        for (number, order) in self.orders.iter().enumerate() {
            let own = Vec::from_iter((0..rows.len()).filter(|&row| choice(row) == number));
            if !own.is_empty() {
                parts.push(self.draw_in_order(walker, order, &rows, &own, draws)?);
                numbers.extend(own);
            }
        }
        require!(!parts.is_empty(), "there are no rows");
        // Only now is there a wait for the device.
        for (row, mut drawn) in numbers.into_iter().zip(Tensor::cat(&parts, 0)?.to_vec2::<f32>()?) {
            for (column, bins) in self.coding.bins().filter(|it| rows[row][it.0].is_nan()) {
                let place =
                    draws.fold(self.coding.owners[column] as usize).fine_uniform(2 * row + 1);
                drawn[column] = bins.score_within(bins.of(drawn[column]), place);
            }
            rows[row] = drawn;
        }
        Ok(Tensor::new(rows, &Device::Cpu)?)
    }

    /// The rows of these numbers, with a state or a bin drawn for each missing unit.
    fn draw_in_order(
        &self,
        walker: &Walker,
        order: &[u32],
        rows: &[Vec<f32>],
        numbers: &[usize],
        key: Key,
    ) -> Result<Tensor> {
        let given = Vec::from_iter(numbers.iter().map(|&row| &rows[row][..]));
        let is_wanted =
            |&unit: &usize| given.iter().any(|row| row[self.coding.firsts[unit] as usize].is_nan());
        let units = Vec::from_iter(order.iter().map(|&unit| unit as usize).filter(is_wanted));
        let drawn = Tensor::from_vec(given.concat(), (given.len(), ()), self.device())?;
        if units.is_empty() {
            return Ok(drawn);
        }
        let keys = units.iter().map(|&unit| key.fold(unit));
        let uniforms =
            keys.flat_map(|key| numbers.iter().map(move |row| key.fine_uniform(2 * row)));
        let uniforms = Tensor::from_iter(uniforms, self.device())?.reshape((units.len(), ()))?;
        let walk = walker.start_given(&drawn)?;
        for (turn, unit) in units.into_iter().enumerate() {
            walk.draw(unit, &drawn, &uniforms.get(turn)?)?;
        }
        Ok(drawn)
    }
}
