//! The penalty on couplings.
//!
//! In some data a few pairs of units are strongly coupled and the rest hardly at all. A ridge that
//! holds the many to zero shrinks the few, so under a sparse prior each pair's block of couplings J costs
//! κ log(1 + ‖J‖²/δ²): a ridge for a weak block, and next to nothing more for a strong one.

use std::ops::Range;

use candle_core::{DType, Device, Tensor};

use super::{Pairs, Unfold};
use crate::Result;
use crate::kernel::cuda::Argument::{Float, In, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::weight_cost::KNEE;
use crate::kernel::{Kernel, assign, blend, host};

/// κ is ½ for a pair of bits, and grows by this share of that with each further free coupling in a block.
const KAPPA_FOR_EACH_COUPLING: f32 = 1.0 / 8.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prior {
    /// The L2 penalty on weak couplings, beside the mean log-likelihood.
    pub cost: f32,
    /// The effective number of rows.
    pub rows: f32,
    pub is_sparse: bool,
    pub l1_cost: f32,
}

/// Adds the prior's slope to the gradient of a pseudo-likelihood.
///
/// A coupling's ridge is the L2 penalty that has the same slope there. It counts twice, since each
/// coupling is in two of the conditionals.
pub struct Penalise<'a> {
    pub gradient: &'a Tensor,
    /// Receives twice the sum of each pair's ridge and the product of its columns' variances.
    pub curvatures: &'a Tensor,
    pub couplings: &'a Tensor,
    pub variances: &'a Tensor,
    pub pairs: &'a Pairs,
    pub prior: Prior,
}

fn kappa(first: &Range<usize>, second: &Range<usize>) -> f32 {
    let free = (first.len().max(2) - 1) * (second.len().max(2) - 1);
    0.5 * (1.0 + KAPPA_FOR_EACH_COUPLING * (free - 1) as f32)
}

impl Kernel for Penalise<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.gradient.device()
    }

    fn reference(&self) -> Result<()> {
        let (&Self { couplings, pairs, prior, .. }, device) = (self, self.device());
        let spans = Vec::from_iter(pairs.units.each().map(|unit| unit.columns));
        let owners = pairs.units.unit_of_each_column().into_iter().map(|unit| unit as u32);
        let owners = Tensor::from_iter(owners, device)?;
        let members = Tensor::eye(spans.len(), DType::F32, device)?.index_select(&owners, 0)?;
        let squares = Unfold { values: couplings, pairs }.reference()?.sqr()?;
        let squares = members.t()?.matmul(&squares)?.matmul(&members)?;
        let kappas = spans.iter().flat_map(|first| spans.iter().map(|second| kappa(first, second)));
        let kappas = Tensor::from_iter(kappas, device)?.reshape(squares.shape())?;
        let easing = if prior.is_sparse { prior.cost * prior.rows / 2.0 } else { 0.0 };
        let ridges = (f64::from(prior.cost) / (squares / kappas)?.affine(easing.into(), 1.0)?)?;

        let cells = pairs.upper_cells()?;
        let of_pairs = |matrix: Tensor| matrix.flatten_all()?.index_select(&cells, 0);
        let ridges = of_pairs(members.matmul(&ridges)?.matmul(&members.t()?)?)?;
        let ridges = (ridges + (f64::from(prior.l1_cost) / couplings.abs()?.maximum(KNEE)?)?)?;
        let products = of_pairs(self.variances.unsqueeze(1)?.broadcast_mul(self.variances)?)?;
        assign(self.curvatures, &((products + &ridges)? * 2.0)?)?;
        blend(self.gradient, 1.0, ((ridges * 2.0)? * couplings)?)
    }

    fn cpu(&self) -> Result<()> {
        let (couplings, variances) = (host::read(self.couplings)?, host::read(self.variances)?);
        let (couplings, variances): (&[f32], &[f32]) = (&couplings, &variances);
        let (pairs, Prior { cost, rows, is_sparse, l1_cost }) = (self.pairs, self.prior);
        host::write_all([self.gradient, self.curvatures], |[gradient, curvatures]| {
            // These hold the ridges at first.
            curvatures.fill(cost);
            let spans = Vec::from_iter(pairs.units.each().map(|unit| unit.columns));
            for (number, first) in spans.iter().enumerate().filter(|_| is_sparse) {
                for second in &spans[number + 1..] {
                    let block = || first.clone().map(|column| pairs.places(column, second));
                    let square =
                        |row: Range<usize>| couplings[row].iter().map(|it| it * it).sum::<f32>();
                    let square: f32 = block().map(square).sum();
                    let ridge = cost / (1.0 + square * cost * rows / (2.0 * kappa(first, second)));
                    block().for_each(|row| curvatures[row].fill(ridge));
                }
            }
            for (column, partners) in pairs.rows() {
                let (own, places) = (variances[column], pairs.places(column, &partners));
                let outputs =
                    gradient[places.clone()].iter_mut().zip(&mut curvatures[places.clone()]);
                let inputs = couplings[places].iter().zip(&variances[partners]);
                for ((slope, curvature), (coupling, other)) in outputs.zip(inputs) {
                    let ridge = *curvature + l1_cost / coupling.abs().max(KNEE);
                    *slope += 2.0 * ridge * coupling;
                    *curvature = 2.0 * (own * other + ridge);
                }
            }
            Ok(())
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let (&Pairs { columns, len, .. }, prior) = (self.pairs, self.prior);
        let units = gpu.kept.table(&self.pairs.units)?;
        let arguments = [
            Out(self.gradient, len),
            Out(self.curvatures, len),
            In(self.couplings, len),
            In(self.variances, columns),
            self.pairs.table(),
            units.entries(),
            Size(units.units),
            Size(units.team),
            Float(prior.cost),
            Float(if prior.is_sparse { prior.rows } else { 0.0 }),
            Float(KAPPA_FOR_EACH_COUPLING),
            Float(prior.l1_cost),
            Float(KNEE),
        ];
        gpu.launch("penalise", units.threads(units.units), &arguments)
    }
}
