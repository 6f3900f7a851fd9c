//! The couplings file.

use anyhow::Result;
use candle_core::Tensor;
use spinglass::measure::two_states_as_bits;

use super::{Fitted, Job};
use crate::Results;
use crate::checkpoint::CoupledPair;
use crate::dataset::CellFormat;
use crate::output::Grid;
use spinglass::units::Kind;

const KINDS: [&str; 4] = ["bernoulli", "spin", "categorical", "mixed"];

impl Fitted {
    /// A Boltzmann machine's couplings as `i`, `j` and `value`, with units numbered from 1, and then
    /// its fields as rows with i = j. Further columns have the units' names and kind, and any standard
    /// error or slope.
    pub fn couplings(&self) -> Result<Results> {
        let model = self.model().as_couplings().ok_or_else(|| self.lacks(Job::Couplings))?;
        if model.net.triple.is_some() {
            self.monitor
                .note("These are the couplings of pairs. Export to .safetensors for the triples.");
        }
        let (net, has_slopes) =
            (two_states_as_bits(model.net)?, self.schema().has_ordered_categories());
        let errors = model.standard_errors.map(Tensor::to_vec2::<f32>).transpose()?;
        let (units, biases) = (net.units(), net.bias.to_vec1()?);
        let kinds = Vec::from_iter(units.each().map(|unit| kind_number(unit.kind)));
        let fields = units.each().enumerate().map(|(i, unit)| CoupledPair {
            units: [i, i],
            value: field(&biases[unit.columns]),
            linear: None,
        });
        let (mut cells, single) = (Vec::new(), |value: f64| f64::from(value as f32));
        for pair in self.checkpoint.coupled_pairs(model)?.into_iter().chain(fields) {
            let [i, j] = pair.units;
            let kind = if kinds[i] == kinds[j] { kinds[i] } else { KINDS.len() - 1 };
            cells.extend([i as f64 + 1.0, j as f64 + 1.0, single(pair.value)]);
            cells.extend([i, j, kind].map(|place| place as f64));
            // Fields have none, and nor have pairs that were held at zero.
            let error = |errors: &Vec<Vec<f32>>| {
                if errors[i][j] > 0.0 { errors[i][j].into() } else { f64::NAN }
            };
            cells.extend(errors.as_ref().map(error));
            cells.extend(has_slopes.then(|| pair.linear.map_or(f64::NAN, single)));
        }
        let further = [errors.map(|_| "standard_error"), has_slopes.then_some("linear")];
        let header = ["i", "j", "value", "name_i", "name_j", "units"].into_iter();
        let header = Vec::from_iter(header.chain(further.into_iter().flatten()).map(String::from));
        let mut grid = Grid::of_numbers(header.clone(), cells.len() / header.len(), None);
        grid.outputs[3..5].fill(CellFormat::Word(self.checkpoint.coupled_names().into(), ""));
        grid.outputs[5] = CellFormat::Word(KINDS.map(String::from).into(), "");
        Ok(Results::new(grid, self.monitor.clone(), move |emit| emit(&cells)))
    }
}

fn kind_number(kind: Kind) -> usize {
    if kind.is_binary() { kind.is_signed().into() } else { 2 }
}

/// A category has a bias for each state, and its field is their norm in the zero-sum gauge.
fn field(biases: &[f32]) -> f64 {
    let mean = biases.iter().sum::<f32>() / biases.len() as f32;
    match biases {
        &[bias] => bias.into(),
        _ => biases.iter().map(|bias| (bias - mean).powi(2)).sum::<f32>().sqrt().into(),
    }
}
