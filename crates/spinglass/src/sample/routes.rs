//! The cheapest way to sum over what each row leaves free.

use candle_core::Tensor;

use super::{Enumeration, Mixture};
use crate::Result;
use crate::model::Machine;

/// Row numbers. A row that is a whole state is in no list.
pub struct Routes {
    /// Those whose missing values, with a general machine's hidden units, can be enumerated.
    pub enumerated: Vec<u32>,
    /// Those for which an RBM's hidden states are fewer.
    pub mixed: Vec<u32>,
    /// Those that cost more than the budget either way.
    pub sampled: Vec<u32>,
    /// Roughly the nanoseconds that each row takes by its cheaper exact way.
    pub costs: Vec<f64>,
}

impl Routes {
    /// `cost` is that of what the caller asks of an enumeration. It and `budget` are in nanoseconds for
    /// one row.
    pub fn plan<'a>(
        machine: &'a Machine,
        rows: &[Vec<f32>],
        cost: fn(&Enumeration<'a>) -> f64,
        budget: f64,
    ) -> Result<Self> {
        let by_mixture = match machine {
            Machine::Restricted(rbm) => {
                let states = Enumeration::new(&Machine::Restricted(rbm.transposed()?), &[]).len();
                Mixture::cost(states, rbm.hidden.columns(), rbm.visible.columns())
            }
            Machine::General(_) => f64::INFINITY,
        };
        let mut routes = Self {
            enumerated: Vec::new(),
            mixed: Vec::new(),
            sampled: Vec::new(),
            costs: vec![0.0; rows.len()],
        };
        for (number, row) in rows.iter().enumerate() {
            if machine.rows_are_states() && !row.iter().any(|value| value.is_nan()) {
                continue;
            }
            let by_enumeration = cost(&Enumeration::new(machine, row));
            routes.costs[number] = by_enumeration.min(by_mixture);
            match routes.costs[number] {
                cost if cost > budget => &mut routes.sampled,
                cost if cost == by_enumeration => &mut routes.enumerated,
                _ => &mut routes.mixed,
            }
            .push(number as u32);
        }
        if !routes.sampled.is_empty() {
            machine.ensure_normalisable()?;
        }
        Ok(routes)
    }

    /// The machine as a mixture with the rows that take that route, if any do.
    pub fn mixture(&self, machine: &Machine, known: &Tensor) -> Result<Option<(Mixture, Tensor)>> {
        match machine {
            Machine::Restricted(rbm) if !self.mixed.is_empty() => {
                Ok(Some((Mixture::of_rbm(rbm)?, pick(known, &self.mixed)?)))
            }
            _ => Ok(None),
        }
    }
}

/// The rows with these numbers.
pub fn pick(rows: &Tensor, numbers: &[u32]) -> Result<Tensor> {
    Ok(rows.contiguous()?.index_select(&Tensor::new(numbers, rows.device())?, 0)?)
}
