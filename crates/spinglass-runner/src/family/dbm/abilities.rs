//! What a trained deep Boltzmann machine can do. Mostly it asks the RBM between its even and odd layers.

use candle_core::Tensor;
use spinglass::measure::{dbm_free_energies, dbm_likelihood, needs_importance_sampling};
use spinglass::model::{Boltzmann, DeepBoltzmann, NamedTensors, Network};
use spinglass::rows::Rows;
use spinglass::sample::Draws;
use spinglass::{Key, Result};

use crate::family::machine::PASSES_TO_SAMPLE;
use crate::family::{
    Capabilities, CodePass, Coupled, Couplings, Evaluator, Figures, Generator, Imputer,
};

impl Capabilities for DeepBoltzmann {
    fn tensors(&self) -> NamedTensors {
        DeepBoltzmann::tensors(self)
    }

    fn parameter_count(&self) -> usize {
        let widths = [&[self.visible().columns()], self.sizes()].concat();
        widths[0] + widths.windows(2).map(|pair| (pair[0] + 1) * pair[1]).sum::<usize>()
    }

    fn hidden_sizes(&self) -> Vec<usize> {
        self.sizes().to_vec()
    }

    fn means(&self) -> Result<Vec<f32>> {
        Capabilities::means(self.joint())
    }

    fn std_devs(&self) -> Option<&Tensor> {
        DeepBoltzmann::std_devs(self)
    }

    fn encode(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        DeepBoltzmann::encode(self, rows, key)
    }

    fn as_code_pass(&self) -> Option<&dyn CodePass> {
        Some(self)
    }

    fn decoder(&self) -> Result<Option<Network>> {
        Ok(self.decoder.clone().map(|layer| Network { layers: vec![layer] }))
    }

    fn filters(&self) -> Result<Option<Tensor>> {
        Ok(Some(self.layers()?.swap_remove(0).weight))
    }

    fn as_imputer(&self) -> Option<&dyn Imputer> {
        Some(self)
    }

    fn as_generator(&self) -> Option<&dyn Generator> {
        Some(self)
    }

    fn as_machine(&self) -> Option<&dyn Coupled> {
        Some(self)
    }
}

impl Coupled for DeepBoltzmann {
    fn couplings(&self) -> Option<Couplings<'_>> {
        None
    }

    /// Those that the first hidden layer amounts to, given the second.
    fn pairwise(&self, key: Key) -> Result<Boltzmann> {
        let (all, columns) = (self.joint().pairwise(key)?, self.visible().columns());
        Ok(Boltzmann {
            weight: self.observed_part(&all.weight.narrow(0, 0, columns)?)?,
            bias: all.bias.narrow(0, 0, columns)?,
            visible: self.visible().clone(),
            ..all
        })
    }
}

impl Imputer for DeepBoltzmann {
    fn scores(&self, rows: &dyn Rows, key: Key) -> Result<Vec<f64>> {
        Ok(dbm_free_energies(self, rows, key)?.to_vec1()?)
    }

    fn expect_missing(&self, known: &Tensor, key: Key) -> Result<Tensor> {
        self.fill(known, key)
    }

    fn expect_all(&self, rows: &Tensor, key: Key) -> Result<Tensor> {
        self.reconstruct(rows, key)
    }

    fn passes_per_row(&self, has_missing: bool) -> usize {
        if has_missing { PASSES_TO_SAMPLE } else { 4 * Self::MEAN_FIELD_ROUNDS }
    }
}

impl Generator for DeepBoltzmann {
    fn at(&self, beta: f64) -> Result<Box<dyn Generator>> {
        Ok(Box::new(self.with_joint(self.joint().at(beta)?)?))
    }

    fn swept_parameters(&self) -> Option<usize> {
        self.joint().swept_parameters()
    }

    fn sample(&self, count: usize, sweeps: Option<usize>, key: Key) -> Result<Draws> {
        let draws = Generator::sample(self.joint(), count, sweeps, key)?;
        Ok(Draws { rows: self.observed_part(&draws.rows)?, ..draws })
    }

    fn sample_through(&self, temperatures: usize, count: usize, key: Key) -> Result<Draws> {
        let draws = self.joint().sample_through(temperatures, count, key)?;
        Ok(Draws { rows: self.observed_part(&draws.rows)?, ..draws })
    }

    fn sample_missing(&self, known: &Tensor, sweeps: Option<usize>, key: Key) -> Result<Tensor> {
        let joint = self.joint();
        self.observed_part(&joint.sample_missing(&joint.padded(known)?, sweeps, key)?)
    }

    fn in_field(&self, field: &Tensor) -> Result<Option<Box<dyn Generator>>> {
        let mut joint = self.joint().clone();
        let field = field.pad_with_zeros(0, 0, joint.means().elem_count() - field.elem_count())?;
        joint.machine = joint.machine.with_visible_field(&field)?;
        Ok(Some(Box::new(self.with_joint(joint)?)))
    }

    fn likelihood(&self, evaluator: &Evaluator) -> anyhow::Result<Figures> {
        let Evaluator { rows, key, .. } = *evaluator;
        let annealed = if needs_importance_sampling(self)? { "importance" } else { "ais" };
        evaluator.normalised(["exact", annealed], |method, annealing| {
            dbm_likelihood(self, rows, method, annealing, key)
        })
    }
}
