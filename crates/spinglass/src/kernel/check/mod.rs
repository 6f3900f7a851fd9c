//! Holds each kernel's fastest body on a device to its reference.

mod cases;
mod nade;
mod pairs;
mod sampling;
mod trial;

use candle_core::{DType, Device, Tensor};

use crate::error::require;
use crate::{Key, Result};
use cases::{CASES, Case};
use trial::Trial;

/// How one computation compared with what it should give.
#[derive(Debug)]
pub struct Finding {
    /// What was checked.
    pub name: &'static str,
    /// The largest difference, as a share of the largest value or of 1, or why there is none.
    pub difference: Result<f64>,
    /// The most that rounding explains.
    pub tolerance: f64,
}

impl Finding {
    /// Whether it ran, and the difference is within rounding. NaN is not.
    pub fn passed(&self) -> bool {
        self.difference.as_ref().is_ok_and(|&difference| difference <= self.tolerance)
    }
}

/// Compares every kernel on `device` with its reference on the CPU, over many odd shapes.
pub fn check_kernels(device: &Device) -> Vec<Finding> {
    let finding =
        |&(name, case)| Finding { name, difference: try_out(case, device), tolerance: 1e-5 };
    CASES.iter().map(finding).collect()
}

fn try_out(case: Case, device: &Device) -> Result<f64> {
    (0..48).map(Key::new).try_fold(0.0, |worst, key| {
        let expected = case(&mut Trial { key, device: Device::Cpu, reference: true })?;
        let ours = case(&mut Trial { key, device: device.clone(), reference: false })?;
        Ok(worse(worst, worst_difference(&ours, &expected)?))
    })
}

/// The largest [`difference`] between two lists of tensors.
pub(crate) fn worst_difference(ours: &[Tensor], expected: &[Tensor]) -> Result<f64> {
    let shapes =
        |tensors: &[Tensor]| tensors.iter().map(Tensor::shape).cloned().collect::<Vec<_>>();
    require!(shapes(ours) == shapes(expected), "the results have other shapes");
    let mut pairs = ours.iter().zip(expected);
    pairs.try_fold(0.0, |worst, (ours, expected)| Ok(worse(worst, difference(ours, expected)?)))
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cpu_bodies_match_their_references() {
        for finding in check_kernels(&Device::Cpu) {
            assert!(finding.passed(), "{finding:?}");
        }
    }
}
