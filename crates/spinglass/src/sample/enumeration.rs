//! Exact sums and samples over every state that agrees with the observed values.

use candle_core::Tensor;

use super::log_sum_exp;
use crate::kernel::cumulant;
use crate::model::{Boltzmann, Machine};
use crate::progress::{Task, track};
use crate::units::{Span, Units};
use crate::{Key, Result};

/// Values in a block of states, which keeps the block's sums in the cache.
const BLOCK_VALUES: usize = 1 << 19;
/// The states' weights are held in memory to draw from.
const MOST_STATES: f64 = (1u64 << 26) as f64;

pub struct Enumeration<'a> {
    machine: &'a Machine,
    /// A state whose free units are NaN.
    pattern: Vec<f32>,
    free: Vec<Span>,
}

impl<'a> Enumeration<'a> {
    /// `known` may stop short, as a row stops short of the hidden units.
    pub fn new(machine: &'a Machine, known: &[f32]) -> Self {
        let (units, mut pattern) = (machine.state(), known.to_vec());
        pattern.resize(units.columns(), f32::NAN);
        let free = units.each().filter(|unit| pattern[unit.columns.start].is_nan()).collect();
        Self { machine, pattern, free }
    }

    /// Roughly the nanoseconds that it takes, or infinity if it cannot be done.
    pub fn cost(&self) -> f64 {
        if self.len() > MOST_STATES {
            f64::INFINITY
        } else {
            self.len() * self.machine.cost_of_a_state()
        }
    }

    /// The same, for [`log_z`](Self::log_z) alone.
    pub fn cost_of_log_z(&self) -> f64 {
        self.without_widest_category().map_or(self.cost(), |(.., others)| 2.0 * others.cost())
    }

    /// log Σ exp(log weight): the log normaliser of the free units.
    pub fn log_z(&self) -> Result<f64> {
        if let Some((net, category, others)) = self.without_widest_category() {
            return others.log_z_with(net, &category);
        }
        let totals =
            self.map_blocks(|_, log_weights| log_sum_exp(log_weights.iter().map(|&it| it.into())))?;
        Ok(log_sum_exp(totals.into_iter()))
    }

    /// The mean state.
    pub fn means(&self) -> Result<Vec<f32>> {
        let (log_z, mut means) = (self.log_z()?, vec![0.0; self.pattern.len()]);
        self.map_blocks(|states, log_weights| {
            for (state, log_weight) in states.chunks(means.len()).zip(log_weights) {
                let probability = (f64::from(log_weight) - log_z).exp();
                means
                    .iter_mut()
                    .zip(state)
                    .for_each(|(mean, &x)| *mean += probability * f64::from(x));
            }
        })?;
        Ok(means.into_iter().map(|mean| mean as f32).collect())
    }

    /// Independent draws, one after another.
    pub fn draw(&self, count: usize, key: Key) -> Result<Vec<f32>> {
        let mut sums: Vec<f64> = Vec::new();
        self.map_blocks(|_, log_weights| sums.extend(log_weights.into_iter().map(f64::from)))?;
        let (log_z, mut total) = (log_sum_exp(sums.iter().copied()), 0.0);
        for sum in &mut sums {
            total += (*sum - log_z).exp();
            *sum = total;
        }
        let pick = |draw| {
            sums.partition_point(|&sum| sum <= total * key.fine_uniform(draw)).min(sums.len() - 1)
        };
        Ok(self.states((0..count).map(pick)))
    }

    /// Every state, a row for each.
    pub fn all(&self) -> Result<Tensor> {
        let states = self.states(0..self.len() as usize);
        Ok(Tensor::from_vec(
            states,
            (self.len() as usize, self.pattern.len()),
            self.machine.device(),
        )?)
    }

    pub fn len(&self) -> f64 {
        self.free
            .iter()
            .map(|unit| unit.kind.state_count().map_or(f64::INFINITY, |count| count as f64))
            .product()
    }

    /// In a general machine, the free category with the most states, and the other free units with it
    /// all off. Its inputs give the weights of all its states at once.
    fn without_widest_category(&self) -> Option<(&'a Boltzmann, Span, Self)> {
        let Machine::General(net) = self.machine else { return None };
        let categories = self.free.iter().filter(|unit| unit.kind.is_categorical());
        let (widest, mut pattern) =
            (categories.max_by_key(|it| it.columns.len())?, self.pattern.clone());
        pattern[widest.columns.clone()].fill(0.0);
        Some((net, widest.clone(), Self::new(self.machine, &pattern)))
    }

    /// With a category that is all off here summed out too.
    fn log_z_with(&self, net: &Boltzmann, category: &Span) -> Result<f64> {
        let (units, Span { columns, .. }) = (&Units::new(category.kind, 1), category);
        let totals = self.map_blocks(|states, log_weights| {
            let states = Tensor::from_vec(states, (log_weights.len(), ()), self.machine.device())?;
            let inputs = net.inputs(&states)?.narrow(1, columns.start, columns.len())?.to_vec2()?;
            let each = inputs.into_iter().zip(log_weights);
            let each = each.map(|(mut inputs, own)| f64::from(own) + cumulant(units, &mut inputs));
            Ok(log_sum_exp(Vec::from_iter(each).into_iter()))
        })?;
        Ok(log_sum_exp(totals.into_iter().collect::<Result<Vec<_>>>()?.into_iter()))
    }

    /// The states with these numbers. Each free unit is one digit of a number.
    fn states(&self, numbers: impl Iterator<Item = usize>) -> Vec<f32> {
        let mut states = Vec::new();
        for mut number in numbers {
            let start = states.len();
            states.extend_from_slice(&self.pattern);
            for Span { kind, columns } in &self.free {
                number = kind.write_state(number, &mut states[start..][columns.clone()]);
            }
        }
        states
    }

    /// What `visit` makes of each block of states, and of their log weights.
    fn map_blocks<T>(&self, mut visit: impl FnMut(Vec<f32>, Vec<f32>) -> T) -> Result<Vec<T>> {
        let (len, columns) = (self.len() as usize, self.pattern.len());
        let widest = self
            .machine
            .tensors()
            .iter()
            .map(|(_, it)| it.elem_count() / columns)
            .fold(columns, usize::max);
        let size = BLOCK_VALUES.div_ceil(widest);
        track(Task::Enumerating, (0..len).step_by(size), |first| {
            let states = self.states(first..len.min(first + size));
            let block = Tensor::from_slice(
                &states,
                (states.len() / columns, columns),
                self.machine.device(),
            )?;
            let log_weights = self.machine.log_weights(&block)?.to_vec1()?;
            Ok(visit(states, log_weights))
        })
    }
}

/// The transposed RBM, if its hidden units are the quicker to enumerate. Both have one normaliser.
pub fn smaller_side(machine: &Machine) -> Result<Option<Machine>> {
    let Machine::Restricted(rbm) = machine else { return Ok(None) };
    let transposed = Machine::Restricted(rbm.transposed()?);
    Ok((Enumeration::new(&transposed, &[]).cost() < Enumeration::new(machine, &[]).cost())
        .then_some(transposed))
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;
    use crate::units::Kind;

    #[test]
    fn a_category_summed_by_its_inputs_gives_the_sum_over_every_state() -> Result<()> {
        let kinds = [Kind::Categorical(3), Kind::Spin, Kind::Categorical(9), Kind::Bernoulli];
        let net = Boltzmann::random(
            kinds.into_iter().collect(),
            2,
            false,
            0.7,
            Key::new(0),
            &Device::Cpu,
        )?;
        let machine = Machine::General(net);
        for known in [&[][..], &[0.0, 1.0, 0.0, -1.0]] {
            let enumeration = Enumeration::new(&machine, known);
            let each = machine.log_weights(&enumeration.all()?)?.to_vec1::<f32>()?;
            let expected = log_sum_exp(each.into_iter().map(f64::from));
            assert!((enumeration.log_z()? - expected).abs() < 1e-4);
        }
        Ok(())
    }
}
