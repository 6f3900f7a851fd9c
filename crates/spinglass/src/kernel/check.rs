//! Holds each kernel's fastest body on a device to its reference.

use candle_core::{DType, Device, Tensor};

use super::*;
use crate::Key;
use crate::units::{Kind, Units};

/// How one kernel compared with its reference.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What was checked.
    pub name: &'static str,
    /// The largest difference, as a share of the largest value or of 1.
    pub error: f64,
    /// The most that rounding explains.
    pub tolerance: f64,
}

impl Finding {
    /// Whether the difference is within rounding. NaN is not.
    pub fn passed(&self) -> bool {
        self.error <= self.tolerance
    }
}

/// Runs a kernel on random inputs and returns what it wrote.
type Case = fn(&mut Trial) -> Result<Vec<Tensor>>;

const CASES: &[(&str, Case)] = &[
    ("gather", gather),
    ("product", product),
    ("activate", activate),
    ("loss", loss),
    ("backpropagate", backpropagate),
    ("centre", centre),
    ("column sums", column_sums),
    ("combine", combine),
    ("total", total),
    ("momentum update", momentum_update),
    ("adamw update", adamw_update),
];

/// Compares every kernel on `device` with its reference on the CPU, over many odd shapes.
pub fn check_kernels(device: &Device) -> Result<Vec<Finding>> {
    let check = |&(name, case): &(&'static str, Case)| {
        let mut error = 0.0;
        for seed in 0..48 {
            let trial = |device: &Device, reference| Trial {
                key: Key::new(seed),
                device: device.clone(),
                reference,
            };
            let expected = case(&mut trial(&Device::Cpu, true))?;
            for (ours, expected) in case(&mut trial(device, false))?.iter().zip(&expected) {
                error = worse(error, difference(ours, expected)?);
            }
        }
        Ok(Finding { name, error, tolerance: 1e-5 })
    };
    CASES.iter().map(check).collect()
}

/// The largest difference, as a share of the largest expected value or of 1.
pub(crate) fn difference(ours: &Tensor, expected: &Tensor) -> Result<f64> {
    let flat = |tensor: &Tensor| tensor.flatten_all()?.to_dtype(DType::F64)?.to_vec1::<f64>();
    let (ours, expected) = (flat(ours)?, flat(expected)?);
    let largest = expected.iter().fold(1.0, |largest, x| x.abs().max(largest));
    Ok(ours.iter().zip(&expected).map(|(a, b)| (a - b).abs() / largest).fold(0.0, worse))
}

fn worse(a: f64, b: f64) -> f64 {
    if a.is_nan() || a > b { a } else { b }
}

/// A repeatable source of arguments, and the choice of body.
struct Trial {
    key: Key,
    device: Device,
    reference: bool,
}

impl Trial {
    fn run<K: Kernel>(&self, kernel: K) -> Result<K::Output> {
        if self.reference { kernel.reference() } else { kernel.run() }
    }

    fn key(&mut self) -> Key {
        self.key = self.key.fold(0);
        self.key.fold(1)
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.key().permutation(choices.len())[0] as usize]
    }

    fn either(&mut self) -> bool {
        self.pick(&[false, true])
    }

    /// A length on or beside the edge of some tile.
    fn size(&mut self) -> usize {
        self.pick(&[1, 2, 5, 6, 7, 16, 17, 33, 50, 64, 65, 130, 257, 515])
    }

    fn units(&mut self) -> Units {
        let kinds = [Kind::Bernoulli, Kind::Spin, Kind::Gaussian, Kind::Categorical(5)];
        let runs = (0..self.pick(&[1, 1, 4])).map(|_| (self.pick(&kinds), self.size() % 100));
        runs.flat_map(|(kind, count)| std::iter::repeat_n(kind, count)).collect()
    }

    /// Normal numbers that start part of the way into their storage, as a model's views do.
    fn matrix(&mut self, rows: usize, columns: usize) -> Result<Tensor> {
        Ok(self.vector(rows * columns)?.reshape((rows, columns))?)
    }

    fn vector(&mut self, len: usize) -> Result<Tensor> {
        Ok(self.key().normal((1, len + 3), &self.device)?.flatten_all()?.narrow(0, 3, len)?)
    }

    /// Sometimes transposed, and sometimes mostly zeros.
    fn factor(&mut self, rows: usize, columns: usize) -> Result<Tensor> {
        let transposed = self.either();
        let mut values =
            if transposed { self.matrix(columns, rows)? } else { self.matrix(rows, columns)? };
        if self.either() {
            values = (values - 1.0)?.relu()?;
        }
        Ok(if transposed { values.t()? } else { values })
    }
}

fn gather(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (stored, rows, columns) = (trial.size(), trial.size(), trial.size());
    let source = (trial.matrix(stored + 1, columns)?.abs()? * 40.0)?;
    let source = &source.to_dtype(trial.pick(&[DType::U8, DType::F32]))?.narrow(0, 1, stored)?;
    let numbers = trial.key().permutation(rows + 2).into_iter().map(|n| n % stored as u32);
    let numbers = &Tensor::from_iter(numbers, &trial.device)?.narrow(0, 2, rows)?;
    let (offset, scale) = (&trial.vector(columns)?, &trial.vector(columns)?.exp()?);
    let out = trial.matrix(rows, columns)?;
    trial.run(Gather { out: &out, source, numbers, offset, scale })?;
    Ok(vec![out])
}

fn product(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, depth, columns) = (trial.size(), trial.size(), trial.size());
    let (left, right) = (&trial.factor(rows, depth)?, &trial.factor(depth, columns)?);
    let (out, accumulate) = (trial.matrix(rows, columns)?, trial.either());
    trial.run(Product {
        out: &out,
        left,
        right,
        scale: -0.5,
        accumulate,
        precision: Precision::F32,
    })?;
    Ok(vec![out])
}

fn activate(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), &trial.units());
    let columns = units.columns();
    let (values, states) = (trial.matrix(rows, columns)?, trial.matrix(rows, columns)?);
    let bias = &(trial.vector(columns)? * trial.pick(&[1.0, 100.0]))?;
    let (centre, key) = (trial.vector(columns)?, trial.key());
    let (draw, centre) =
        (trial.either().then_some((&states, key)), trial.either().then_some(&centre));
    trial.run(Activate { values: &values, bias, units, draw, centre })?;
    Ok(vec![values, states])
}

fn loss(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, units) = (trial.size(), &trial.units());
    let columns = units.columns();
    let (values, losses) = (trial.matrix(rows, columns)?, trial.matrix(rows, columns)?);
    let bias = &(trial.vector(columns)? * trial.pick(&[1.0, 100.0]))?;
    let targets = &units.mean(&trial.matrix(rows, columns)?)?;
    let wanted = trial.either().then_some(&losses);
    trial.run(Loss { values: &values, bias, units, targets, scale: 0.5, losses: wanted })?;
    Ok(vec![values, losses])
}

fn backpropagate(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, columns) = (trial.size(), trial.size());
    let (deltas, outputs) = (trial.matrix(rows, columns)?, &trial.matrix(rows, columns)?);
    let centre = &trial.vector(columns)?;
    trial.run(Backpropagate { deltas: &deltas, outputs, centre })?;
    Ok(vec![deltas])
}

fn centre(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, columns) = (trial.size(), trial.size());
    let (out, values) = (trial.matrix(rows, columns)?, &trial.matrix(rows, columns)?);
    let centre = &trial.vector(columns)?;
    trial.run(Centre { out: &out, values, centre })?;
    Ok(vec![out])
}

fn column_sums(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (rows, columns, keep) = (trial.size(), trial.size(), trial.pick(&[0.0, 0.9]));
    let (out, values) = (trial.vector(columns)?, &trial.matrix(rows, columns)?);
    trial.run(ColumnSums { out: &out, keep, scale: -0.5, values })?;
    Ok(vec![out])
}

fn combine(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let (len, keep) = (trial.size() * trial.size(), trial.pick(&[0.0, 0.9]));
    let (out, values) = (trial.vector(len)?, &trial.vector(len)?);
    trial.run(Combine { out: &out, keep, scale: -0.5, values })?;
    Ok(vec![out])
}

fn total(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let len = trial.size() * trial.size();
    let (values, times) = (&trial.vector(len)?, trial.vector(len)?);
    let times = trial.either().then_some(&times);
    Ok(vec![Tensor::new(trial.run(Total { values, times })?, &Device::Cpu)?])
}

fn momentum_update(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let weights = trial.size() * trial.size();
    let len = weights + trial.size();
    let (values, velocity, gradient) =
        (trial.vector(len)?, trial.vector(len)?, &trial.vector(len)?);
    let (rate, momentum, decay) = (0.1, 0.9, 0.2);
    trial.run(MomentumUpdate {
        values: &values,
        weights,
        gradient,
        velocity: &velocity,
        rate,
        momentum,
        decay,
    })?;
    Ok(vec![values, velocity])
}

fn adamw_update(trial: &mut Trial) -> Result<Vec<Tensor>> {
    let weights = trial.size() * trial.size();
    let len = weights + trial.size();
    let (values, gradient) = (trial.vector(len)?, &trial.vector(len)?);
    let (first, second) = (trial.vector(len)?, trial.vector(len)?.exp()?);
    let (moments, step) = ([&first, &second], trial.pick(&[0, 3, 5000]));
    trial.run(AdamwUpdate {
        values: &values,
        weights,
        gradient,
        moments,
        step,
        rate: 0.1,
        decay: 0.2,
    })?;
    Ok(vec![values, first, second])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_bodies_match_their_references() -> Result<()> {
        for finding in check_kernels(&Device::Cpu)? {
            assert!(finding.passed(), "{finding:?}");
        }
        Ok(())
    }
}
