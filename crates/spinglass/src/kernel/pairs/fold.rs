//! From a square matrix to its [`Pairs`], and back.

use candle_core::{Device, Tensor};

use super::Pairs;
use crate::Result;
use crate::kernel::cuda::Argument::{In, Out, Size};
use crate::kernel::cuda::Gpu;
use crate::kernel::{Kernel, assign, host, zeros};

/// Gives each pair the sum of its two cells.
pub struct Fold<'a> {
    pub out: &'a Tensor,
    pub matrix: &'a Tensor,
    pub pairs: &'a Pairs,
}

impl Kernel for Fold<'_> {
    type Output = ();

    fn device(&self) -> &Device {
        self.out.device()
    }

    fn reference(&self) -> Result<()> {
        let sums = (self.matrix + self.matrix.t()?)?.flatten_all()?;
        assign(self.out, &sums.index_select(&self.pairs.upper_cells()?, 0)?)
    }

    fn cpu(&self) -> Result<()> {
        let matrix = &*host::read::<f32>(self.matrix)?;
        host::write(self.out, |out| {
            self.pairs.for_each(|place, upper, lower| out[place] = matrix[upper] + matrix[lower]);
            Ok(())
        })
    }

    fn cuda(&self, gpu: &Gpu) -> Result<()> {
        let &Pairs { columns, len, .. } = self.pairs;
        let matrix = In(self.matrix, columns * columns);
        let arguments = [Out(self.out, len), matrix, self.pairs.table(), Size(columns)];
        gpu.launch("fold_pairs", columns * columns, &arguments)
    }
}

/// Gives a new matrix, with each pair's value in both its cells, and zeros within a unit.
pub struct Unfold<'a> {
    pub values: &'a Tensor,
    pub pairs: &'a Pairs,
}

impl Kernel for Unfold<'_> {
    type Output = Tensor;

    fn device(&self) -> &Device {
        self.values.device()
    }

    fn reference(&self) -> Result<Tensor> {
        let (n, cells) = (self.pairs.columns, &self.pairs.upper_cells()?);
        let upper =
            zeros(n * n, self.device())?.index_add(cells, self.values, 0)?.reshape((n, n))?;
        Ok((&upper + upper.t()?)?)
    }

    fn cpu(&self) -> Result<Tensor> {
        let (n, values) = (self.pairs.columns, &*host::read::<f32>(self.values)?);
        let mut matrix = vec![0.0; n * n];
        self.pairs.for_each(|place, upper, lower| {
            (matrix[upper], matrix[lower]) = (values[place], values[place])
        });
        Ok(Tensor::from_vec(matrix, (n, n), self.device())?)
    }

    fn cuda(&self, gpu: &Gpu) -> Result<Tensor> {
        let &Pairs { columns, len, .. } = self.pairs;
        let (out, cells) = (zeros((columns, columns), self.device())?, columns * columns);
        let arguments = [Out(&out, cells), In(self.values, len), self.pairs.table(), Size(columns)];
        gpu.launch("unfold_pairs", cells, &arguments)?;
        Ok(out)
    }
}
