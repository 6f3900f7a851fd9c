//! The usual observables of a spin model, beside the data's.

use anyhow::Result;
use candle_core::Tensor;
use spinglass::rows::{Rows, TensorRows, for_each_batch, weighted_mean};

use super::{Figures, Generator};

const NAMES: [[&str; 2]; 3] = [
    ["magnetisation", "magnetisation_data"],
    ["energy", "energy_data"],
    ["specific_heat", "specific_heat_data"],
];

/// For each spin: the mean absolute magnetisation, the mean energy, and β² times the energy's variance.
/// The samples are at `beta`, and `model` and the rows at 1. Rows with a missing value are left out.
pub fn observables(
    model: &dyn Generator,
    beta: f64,
    samples: &Tensor,
    rows: &dyn Rows,
) -> Result<Figures> {
    let spins = rows.units().columns() as f64;
    let of = |rows: &dyn Rows, beta: f64| -> Result<[f64; 3]> {
        let (mut magnetisations, mut energies) = (Vec::new(), Vec::new());
        for_each_batch(rows, |batch| {
            let own = batch.values.mean(1)?.abs()?.to_vec1::<f32>()?;
            energies.extend(model.energies(&batch.values)?.unwrap_or(vec![f64::NAN; own.len()]));
            magnetisations.extend(own.into_iter().map(f64::from));
            Ok(())
        })?;
        let energy = weighted_mean(rows, &energies);
        let variance =
            weighted_mean(rows, &Vec::from_iter(energies.iter().map(|it| (it - energy).powi(2))));
        Ok([weighted_mean(rows, &magnetisations), energy / spins, beta * beta * variance / spins])
    };
    let (ours, theirs) = (
        of(&TensorRows::new(samples.to_device(rows.device())?, rows.units().clone())?, beta)?,
        of(rows, 1.0)?,
    );
    let figures = (0..NAMES.len()).flat_map(|it| NAMES[it].into_iter().zip([ours[it], theirs[it]]));
    Ok(figures.filter(|it| it.1.is_finite()).map(|(name, value)| (name, value.into())).collect())
}
