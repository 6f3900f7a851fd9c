//! The net, and what it says of one configuration.

use std::collections::HashMap;

use crate::error::require;
use crate::{Error, Key, Result};

/// Binary units, each on with probability σ(its bias + the weights from its parents that are on).
///
/// Units are numbered with parents before children, and a configuration has a `bool` for each.
#[derive(Clone, Debug)]
pub struct BeliefNet {
    names: Vec<String>,
    pub(super) bias: Vec<f64>,
    /// Strictly triangular: `weight[child][parent]`, and `None` where there is no edge.
    pub(super) weight: Vec<Vec<Option<f64>>>,
}

impl BeliefNet {
    /// From (name, bias) and (parent, child, weight), in any order. A cycle is an error.
    pub fn new(units: &[(&str, f64)], edges: &[(&str, &str, f64)]) -> Result<Self> {
        let mut parents: HashMap<&str, Vec<&str>> = HashMap::new();
        for &(name, bias) in units {
            require!(bias.is_finite(), "the bias of {name} is not a finite number");
            require!(parents.insert(name, Vec::new()).is_none(), "two units are called {name}");
        }
        for &(parent, child, weight) in edges {
            require!(
                weight.is_finite(),
                "the weight from {parent} to {child} is not a finite number"
            );
            let known = parents.contains_key(parent);
            let own = parents
                .get_mut(child)
                .filter(|_| known)
                .ok_or_else(|| no_unit(if known { child } else { parent }))?;
            require!(!own.contains(&parent), "there are two edges from {parent} to {child}");
            own.push(parent);
        }
        let numbers = number_parents_first(units, &parents)?;
        let mut net = Self {
            names: vec![String::new(); units.len()],
            bias: vec![0.0; units.len()],
            weight: (0..units.len()).map(|child| vec![None; child]).collect(),
        };
        for &(name, bias) in units {
            (net.names[numbers[name]], net.bias[numbers[name]]) = (name.into(), bias);
        }
        for &(parent, child, weight) in edges {
            net.weight[numbers[child]][numbers[parent]] = Some(weight);
        }
        Ok(net)
    }

    /// In the order of the units' numbers.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of the unit with this name.
    pub fn unit(&self, name: &str) -> Result<usize> {
        self.names.iter().position(|own| own == name).ok_or_else(|| no_unit(name))
    }

    /// A unit's bias.
    pub fn bias(&self, unit: usize) -> f64 {
        self.bias[unit]
    }

    /// The weight of an edge, if there is one.
    pub fn weight(&self, parent: usize, child: usize) -> Option<f64> {
        *self.weight[child].get(parent)?
    }

    /// For each unit, its state if it is among those seen.
    pub fn evidence(&self, seen: &[(&str, bool)]) -> Result<Vec<Option<bool>>> {
        let mut evidence = vec![None; self.names.len()];
        for &(name, state) in seen {
            evidence[self.unit(name)?] = Some(state);
        }
        Ok(evidence)
    }

    /// An exact draw, parents before children.
    pub fn sample(&self, key: Key) -> Vec<bool> {
        self.sample_keeping(&vec![None; self.names.len()], key)
    }

    /// −log P(configuration): the nats that it takes to send each unit given its parents.
    pub fn cost(&self, state: &[bool]) -> f64 {
        (0..state.len()).map(|unit| unit_cost(self.input(state, unit), state[unit])).sum()
    }

    /// Draws each unit given its parents, but for those that the evidence sets.
    pub(super) fn sample_keeping(&self, evidence: &[Option<bool>], key: Key) -> Vec<bool> {
        let mut state = Vec::new();
        for (unit, seen) in evidence.iter().enumerate() {
            state.push(
                seen.unwrap_or_else(|| key.fine_uniform(unit) < sigmoid(self.input(&state, unit))),
            );
        }
        state
    }

    pub(super) fn input(&self, state: &[bool], unit: usize) -> f64 {
        let from_parents =
            self.weight[unit].iter().zip(state).filter_map(|(&weight, &on)| weight.filter(|_| on));
        self.bias[unit] + from_parents.sum::<f64>()
    }
}

pub(super) fn sigmoid(x: f64) -> f64 {
    1.0 / (1.0 + (-x).exp())
}

/// −log P(a unit's state | its input).
pub(super) fn unit_cost(input: f64, on: bool) -> f64 {
    let against = if on { -input } else { input };
    against.max(0.0) + (-against.abs()).exp().ln_1p()
}

fn no_unit(name: &str) -> Error {
    Error::Invalid(format!("there is no unit called {name}"))
}

/// Keeps the given order as far as the edges allow.
fn number_parents_first<'a>(
    units: &[(&'a str, f64)],
    parents: &HashMap<&str, Vec<&'a str>>,
) -> Result<HashMap<&'a str, usize>> {
    let mut numbers = HashMap::new();
    for &(name, _) in units {
        // From a unit up through ancestors that have no number yet.
        let mut path = vec![name];
        while let Some(&unit) = path.last().filter(|_| !numbers.contains_key(name)) {
            let Some(&parent) = parents[unit].iter().find(|&parent| !numbers.contains_key(parent))
            else {
                numbers.insert(unit, numbers.len());
                path.pop();
                continue;
            };
            if let Some(start) = path.iter().position(|&earlier| earlier == parent) {
                let cycle: Vec<&str> = path[start..].iter().rev().copied().collect();
                return Err(Error::Invalid(format!(
                    "the edges form a cycle: {parent} → {}",
                    cycle.join(" → ")
                )));
            }
            path.push(parent);
        }
    }
    Ok(numbers)
}
