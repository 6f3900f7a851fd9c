//! Sums an RBM over a row's missing values, by annealing only what the known ones leave open.
//!
//! The known values just add to the hidden biases. That leaves a small RBM of the missing units and the
//! hidden ones, whose hidden units can start out near their posterior, so a short run is enough.

use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;

use super::ais::mean_weight;
use crate::kernel::multiply;
use crate::model::{Gibbs, Machine, Rbm, replace_missing};
use crate::progress::{Task, track, unwatched};
use crate::sample::{pick, row_streams};
use crate::units::{Kind, Units};
use crate::{Key, Result, streams};

/// One vector of chains.
const RUNS: usize = 16;
/// For any row, for each of its missing units, and at most.
const LEAST_TEMPERATURES: usize = 40;
const TEMPERATURES_FOR_A_UNIT: usize = 8;
const MOST_TEMPERATURES: usize = 500;
/// Discrete units start out uniform here. Beyond so many, the data's means make a better start.
const MOST_DISCRETE: usize = 50;
const ROWS_BETWEEN_REPORTS: usize = 64;

/// Whether [`log_weights`] suits a row of these units.
pub fn suits(units: &Units, row: &[f32]) -> bool {
    let discrete =
        units.each().filter(|it| it.kind.is_discrete() && row[it.columns.start].is_nan());
    units.document_length().is_none() && discrete.count() <= MOST_DISCRETE
}

/// Each row's log weight, with its missing values summed out. `typical` is a row of visible means.
/// The machines are too small for a GPU, so each is annealed on one thread of the CPU.
pub fn log_weights(rbm: &Rbm, typical: &Tensor, known: &Tensor, key: Key) -> Result<Vec<f64>> {
    let (up, units) = (rbm.upward(), &rbm.visible);
    let expected = rbm.reconstruct(&replace_missing(known, typical)?)?;
    let is_linear = Tensor::new(units.by_column(|it| f32::from(it.is_linear())), known.device())?;
    // A missing Gaussian unit is measured from its expected value, so that it too starts out in place.
    let (is_missing, zeros) = (known.ne(known)?, known.zeros_like()?);
    let shifts = is_missing.where_cond(&expected.broadcast_mul(&is_linear)?, &zeros)?;
    let fixed = is_missing.where_cond(&shifts, known)?;
    let bases = is_missing.where_cond(&(shifts.sqr()? * -0.5)?, &units.log_bases(&fixed)?)?;
    let constants =
        (fixed.broadcast_mul(&rbm.visible_bias)? + bases)?.to_dtype(DType::F64)?.sum(1)?;
    let hidden_inputs = |rows: &Tensor| -> Result<Tensor> {
        Ok(multiply(rows, &up.weight.t()?)?.broadcast_add(&up.bias)?.to_device(&Device::Cpu)?)
    };
    let rows = Conditioned {
        rbm,
        weight: rbm.weight.t()?.contiguous()?.to_device(&Device::Cpu)?,
        known: known.to_vec2()?,
        visible_biases: rbm.visible_bias.broadcast_sub(&shifts)?.to_device(&Device::Cpu)?,
        hidden_biases: hidden_inputs(&fixed)?,
        hidden_starts: hidden_inputs(&is_missing.where_cond(&expected, known)?)?,
    };
    let each =
        row_streams(known, 1)?.to_vec1::<u32>()?.into_iter().zip(constants.to_vec1::<f64>()?);
    let each = Vec::from_iter(each.enumerate());
    let parts = track(Task::Annealing, each.chunks(ROWS_BETWEEN_REPORTS), |part| {
        let log_weights = part.par_iter().map(|&(row, (stream, constant))| {
            Ok(constant + unwatched(|| rows.log_z(row, key.fold(stream)))?)
        });
        log_weights.collect::<Result<Vec<f64>>>()
    })?;
    Ok(parts.concat())
}

/// An RBM given each of some rows.
struct Conditioned<'a> {
    rbm: &'a Rbm,
    /// `[visible, hidden]`.
    weight: Tensor,
    known: Vec<Vec<f32>>,
    visible_biases: Tensor,
    hidden_biases: Tensor,
    /// The hidden units' inputs with each missing value at its expectation.
    hidden_starts: Tensor,
}

impl Conditioned<'_> {
    fn log_z(&self, row: usize, key: Key) -> Result<f64> {
        streams! { enum Stream { Start = 0, Annealing = 1 } }
        let missing =
            self.rbm.visible.each().filter(|it| self.known[row][it.columns.start].is_nan());
        let (kinds, columns): (Vec<Kind>, Vec<_>) = missing.map(|it| (it.kind, it.columns)).unzip();
        let columns = Vec::from_iter(columns.into_iter().flatten().map(|column| column as u32));
        let temperatures = LEAST_TEMPERATURES + TEMPERATURES_FOR_A_UNIT * kinds.len();
        // The sides are swapped, since only the visible one has a base to start from.
        let swapped = Machine::Restricted(Rbm {
            weight: pick(&self.weight, &columns)?,
            visible_bias: self.hidden_biases.get(row)?,
            hidden_bias: pick(&self.visible_biases.get(row)?, &columns)?,
            visible: self.rbm.hidden.clone(),
            hidden: kinds.into_iter().collect(),
        });
        let gibbs = Gibbs { base: self.hidden_starts.get(row)?, ..Gibbs::uniform(swapped)? };
        let (chains, key) =
            (gibbs.start(RUNS, key.fold(Stream::Start))?, key.fold(Stream::Annealing));
        let gains = gibbs.anneal(&chains, 0.0, 1.0, temperatures.min(MOST_TEMPERATURES), key)?;
        Ok(gibbs.base_log_z()? + mean_weight(&gains).value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::cuda::test_devices;
    use crate::sample::Mixture;

    #[test]
    fn rows_of_every_kind_come_within_a_tenth_of_a_nat_of_a_sum_over_hidden_states() -> Result<()> {
        test_devices().iter().try_for_each(compare_with_mixture)
    }

    fn compare_with_mixture(device: &Device) -> Result<()> {
        let key = Key::new(0);
        let kinds =
            [Kind::Gaussian, Kind::Bernoulli, Kind::Gaussian, Kind::Spin, Kind::Categorical(3)];
        let units: Units = kinds.into_iter().cycle().take(40).collect();
        for hidden in [Kind::Bernoulli, Kind::Spin] {
            let mut rbm = Rbm::random(units.clone(), Units::new(hidden, 10), 0.3, key, device)?;
            rbm.visible_bias = key.fold(0).normal((1, units.columns()), device)?.squeeze(0)?;
            let states = rbm.hidden.sample(
                &rbm.hidden.mean(&Tensor::zeros((30, 10), DType::F32, device)?)?,
                key.fold(1),
            )?;
            let rows = rbm.downward()?.sample(&states, key.fold(2))?;
            // The root of a negative number marks about a quarter of the units as missing.
            let marks = ((key.fold(3).uniform((30, 40), device)? - 0.25)?.sqrt()? * 0.0)?;
            let owners = Tensor::from_iter(
                units.unit_of_each_column().into_iter().map(|it| it as u32),
                device,
            )?;
            let known = (&rows + marks.index_select(&owners, 1)?)?;
            let ours = log_weights(&rbm, &rows.mean(0)?, &known, key.fold(4))?;
            let exact = Mixture::of_rbm(&rbm)?.posterior(&known)?.log_weights;
            let squares: f64 =
                ours.iter().zip(exact).map(|(ours, exact)| (ours - exact).powi(2)).sum();
            assert!((squares / 30.0).sqrt() < 0.1, "{hidden:?}: {}", (squares / 30.0).sqrt());
        }
        Ok(())
    }
}
