//! Tiny machines, and their distributions from the energy's definition in plain f64 loops.

use std::collections::BTreeMap;

use candle_core::Tensor;
use spinglass::Key;
use spinglass::model::{Boltzmann, Machine};
use spinglass::rows::TensorRows;
use spinglass::sample::Gibbs;
use spinglass::units::{Kind, Units};

use crate::support::*;

/// A Gaussian unit is integrated on a grid with this step, which is exact to many digits.
const GRID: f64 = 0.5;

/// Every state of some units, with the log of its base measure.
pub fn states(units: &Units) -> Vec<(Vec<f64>, f64)> {
    units.each().fold(vec![(Vec::new(), 0.0)], |so_far, unit| {
        let own: Vec<(Vec<f64>, f64)> = match unit.kind {
            Kind::Bernoulli => vec![(vec![0.0], 0.0), (vec![1.0], 0.0)],
            Kind::Spin => vec![(vec![-1.0], 0.0), (vec![1.0], 0.0)],
            Kind::Categorical(q) => {
                (0..q).map(|on| ((0..q).map(|i| f64::from(i == on)).collect(), 0.0)).collect()
            }
            Kind::Gaussian => (-20..=20)
                .map(|i| f64::from(i) * GRID)
                .map(|x| (vec![x], log_normal(x) + GRID.ln()))
                .collect(),
            // With x = exp(t − exp(−t)), the grid crowds toward the cut.
            Kind::Relu => (-18..=15)
                .map(|i| f64::from(i) * GRID / 3.0)
                .map(|t| (t - (-t).exp(), (1.0 + (-t).exp()) * GRID / 3.0))
                .map(|(log, step)| (vec![log.exp()], log_normal(log.exp()) + log + step.ln()))
                .collect(),
            _ => unreachable!("documents are enumerated in their own file"),
        };
        let join =
            |(a, x): &(Vec<f64>, f64), (b, y): &(Vec<f64>, f64)| ([&a[..], b].concat(), x + y);
        so_far.iter().flat_map(|a| own.iter().map(move |b| join(a, b))).collect()
    })
}

fn log_normal(x: f64) -> f64 {
    -0.5 * (x * x + std::f64::consts::TAU.ln())
}

/// Each visible row with its unnormalised probability.
pub fn weights(machine: &Machine) -> Vec<(Vec<f64>, f64)> {
    let parameters: BTreeMap<_, _> =
        machine.tensors().into_iter().map(|(name, it)| (name, numbers(&it))).collect();
    let dot = |name: &str, values: &[f64]| {
        parameters.get(name).map_or(0.0, |it| it.iter().zip(values).map(|(a, b)| a * b).sum())
    };
    let outer = |a: &[f64], b: &[f64]| {
        a.iter().flat_map(|a| b.iter().map(move |b| a * b)).collect::<Vec<_>>()
    };
    let minus_energy = |v: &[f64], h: &[f64]| match machine {
        Machine::Restricted(_) => {
            dot("visible_bias", v) + dot("hidden_bias", h) + dot("weight", &outer(h, v))
        }
        Machine::General(_) => {
            let y = [v, h].concat();
            dot("bias", &y)
                + dot("weight", &outer(&y, &y)) / 2.0
                + dot("triple", &outer(&y, &outer(&y, &y))) / 6.0
        }
    };
    let hidden = states(match machine {
        Machine::Restricted(rbm) => &rbm.hidden,
        Machine::General(net) => &net.hidden,
    });
    let weight = |v: &[f64], base: f64| {
        hidden.iter().map(|(h, own)| (minus_energy(v, h) + base + own).exp()).sum()
    };
    states(machine.visible()).into_iter().map(|(v, base)| (v.clone(), weight(&v, base))).collect()
}

/// The total weight of the rows that agree with `known`, where NaN agrees with anything.
pub fn mass(weights: &[(Vec<f64>, f64)], known: &[f64]) -> f64 {
    let agrees = |row: &[f64]| row.iter().zip(known).all(|(x, known)| known.is_nan() || x == known);
    weights.iter().filter(|(row, _)| agrees(row)).map(|(_, weight)| weight).sum()
}

/// The largest miss in any ⟨x⟩ or ⟨xy⟩ of some rows.
pub fn moment_gap(machine: &Machine, rows: &Tensor) -> f64 {
    let (weights, rows) = (weights(machine), rows.pad_with_zeros(1, 0, 1).unwrap());
    let (len, n) = rows.dims2().unwrap();
    let (total, rows) = (mass(&weights, &[]), numbers(&rows));
    let at = |row: &[f64], i: usize| if i + 1 < n { row[i] } else { 1.0 };
    let gaps = (0..n * n).map(|cell| {
        let product = |row: &[f64]| at(row, cell / n) * at(row, cell % n);
        let exact: f64 = weights.iter().map(|(row, weight)| product(row) * weight / total).sum();
        (rows.chunks(n).map(product).sum::<f64>() / len as f64 - exact).abs() / exact.abs().max(1.0)
    });
    gaps.max_by(f64::total_cmp).unwrap()
}

pub fn general(visible: Units, hidden: usize, third_order: bool, std_dev: f64) -> Machine {
    let mut net =
        Boltzmann::random(visible, hidden, third_order, std_dev, Key::new(0), CPU).unwrap();
    let n = net.bias.elem_count();
    net.bias = (normal(1, 1, n).squeeze(0).unwrap() * 0.3).unwrap();
    if third_order {
        let (unit, noise) = (net.units().unit_of_each_column(), numbers(&normal(2, n * n, n)));
        let cells = (0..n * n * n).map(|cell| {
            let mut at = [cell % n, cell / n % n, cell / n / n];
            at.sort_unstable();
            let apart = unit[at[0]] != unit[at[1]] && unit[at[1]] != unit[at[2]];
            if apart { 0.3 * noise[(at[0] * n + at[1]) * n + at[2]] as f32 } else { 0.0 }
        });
        net.triple = Some(Tensor::from_vec(cells.collect(), (n, n, n), CPU).unwrap());
    }
    Machine::General(net)
}

/// One machine for each kind of unit on each side, with a base that is far from it.
pub fn zoo() -> Vec<Gibbs> {
    use Kind::*;
    let rbm = |visible: Units, kind, count, std_dev| {
        Machine::Restricted(random_rbm(3, visible, Units::new(kind, count), std_dev))
    };
    let mixed: Units = [Bernoulli, Categorical(3), Spin, Bernoulli].into_iter().collect();
    let machines = [
        rbm(Units::new(Bernoulli, 7), Bernoulli, 4, 1.5),
        rbm(Units::new(Spin, 4), Spin, 6, 0.6),
        rbm(Units::new(Categorical(4), 3), Bernoulli, 3, 1.0),
        rbm(Units::new(Gaussian, 2), Bernoulli, 3, 0.8),
        rbm(mixed.clone(), Gaussian, 2, 0.6),
        rbm(Units::new(Gaussian, 2), Gaussian, 1, 0.3),
        rbm(mixed.clone(), Relu, 2, 0.7),
        general(Units::new(Spin, 6), 0, false, 0.5),
        general(Units::new(Categorical(3), 4), 0, false, 0.8),
        general(Units::new(Bernoulli, 5), 3, false, 1.5),
        general(mixed, 2, true, 0.5),
    ];
    let with_base = |machine: Machine| {
        let means = machine.visible().mean(&normal(4, 1, machine.visible().columns())).unwrap();
        Gibbs::new(machine, &means.squeeze(0).unwrap()).unwrap()
    };
    machines.map(with_base).to_vec()
}

pub fn as_rows(gibbs: &Gibbs, values: &Tensor) -> TensorRows {
    TensorRows::new(values.clone(), gibbs.machine.visible().clone()).unwrap()
}

/// The same rows, with each unit missing with this probability.
pub fn with_missing(units: &Units, rows: &Tensor, chance: f32) -> Tensor {
    let owners =
        Tensor::from_iter(units.unit_of_each_column().into_iter().map(|unit| unit as u32), CPU)
            .unwrap();
    let uniform =
        Key::new(9).uniform(rows.dims2().unwrap(), CPU).unwrap().index_select(&owners, 1).unwrap();
    uniform.lt(chance).unwrap().where_cond(&(rows * f64::NAN).unwrap(), rows).unwrap()
}
