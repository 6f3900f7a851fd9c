//! What a NADE expects of each unit, and how far a row departs from that.

use candle_core::{Device, Tensor};

use super::Walker;
use crate::Result;
use crate::kernel::read_in_place;
use crate::model::Nade;
use crate::units::{Form, Run};

impl Nade {
    /// The rows, with each missing value replaced by its mean given the known ones, in one pass.
    /// For a real-valued column that is the normal score of its mean in its own units.
    pub fn fill(&self, rows: &Tensor) -> Result<Tensor> {
        let conditionals = self.conditionals(rows)?.to_device(&Device::Cpu)?;
        let (conditionals, mut values) =
            (read_in_place::<f32>(&conditionals)?, rows.to_vec2::<f32>()?);
        for (row, states) in values.iter_mut().zip(conditionals.chunks(self.coding.states())) {
            for run in &self.coding.runs {
                let (cells, states) = (&mut row[run.columns.clone()], &states[run.states.clone()]);
                for (column, cell) in cells.iter_mut().enumerate().filter(|(_, it)| it.is_nan()) {
                    *cell = mean(run, states, column);
                }
            }
        }
        Ok(Tensor::new(values, rows.device())?)
    }

    /// Predicts each unit from all the other known ones in its row. This gives the means, as
    /// [`fill`](Self::fill) does, and each unit's surprise: −log of the probability of a state no
    /// likelier than its own. That is in the unit's first column, and is NaN for a missing unit.
    pub fn leave_one_out(&self, rows: &Tensor) -> Result<(Tensor, Vec<Vec<f32>>)> {
        let walker = Walker::new(self)?;
        let walk = walker.start_given(rows)?;
        let given_the_others = |unit| {
            let cells = walker.cells(rows, unit)?;
            walk.hide(unit, &cells)?;
            let conditional = walk.conditional(unit)?;
            walk.show(unit, &cells).map(|()| conditional)
        };
        let each = (0..walker.units.len()).map(given_the_others).collect::<Result<Vec<_>>>()?;
        let (mut means, mut surprises) = (rows.to_vec2::<f32>()?, Vec::new());
        for (row, conditionals) in means.iter_mut().zip(Tensor::cat(&each, 1)?.to_vec2::<f32>()?) {
            let mut own = vec![0.0; row.len()];
            for (run, _) in &walker.units {
                let (cells, states) =
                    (&mut row[run.columns.clone()], &conditionals[run.states.clone()]);
                own[run.columns.start] = surprise(run, states, cells);
                cells
                    .iter_mut()
                    .enumerate()
                    .for_each(|(column, it)| *it = mean(run, states, column));
            }
            surprises.push(own);
        }
        Ok((Tensor::new(means, rows.device())?, surprises))
    }
}

fn mean(run: &Run, states: &[f32], column: usize) -> f32 {
    match &run.form {
        Form::Discrete(_) => states[column],
        Form::Binned(bins) => bins.score_of_mean(states),
    }
}

fn surprise(unit: &Run, states: &[f32], cells: &[f32]) -> f32 {
    let (state, excess) = match (&unit.form, unit.binary_states()) {
        _ if cells[0].is_nan() => return f32::NAN,
        (Form::Binned(bins), _) => (bins.of(cells[0]), bins.excess(cells[0]) as f32),
        (_, Some([off, on])) => (usize::from(2.0 * cells[0] > off + on), 0.0),
        _ => (cells.iter().position(|&cell| cell > 0.5).unwrap_or(0), 0.0),
    };
    let shares = unit.probabilities(states);
    let tail: f32 = shares.iter().filter(|&&share| share <= shares[state]).sum();
    excess - tail.clamp(f32::MIN_POSITIVE, 1.0).ln()
}
