//! The forms that a model leaves in, beside its own file.

use anyhow::{Result, bail};
use candle_core::{Device, Tensor};

use super::{Fitted, Job};
use crate::report::{Subject, page};
use crate::{Destination, Format, Results, Table, Usage, onnx};

impl Fitted {
    /// A page of HTML about the model, and about any rows, that needs no network.
    pub fn report(&self, title: &str, table: Option<&Table>) -> Result<String> {
        let rows = table.map(|table| self.rows(table)).transpose()?;
        let monitor = &*self.monitor;
        monitor.watching(|| page(title, &Subject::new(&self.checkpoint, rows, monitor)?))
    }

    /// Writes the form that the extension names: `.safetensors` for the parameters with no training
    /// history, `.onnx`, or `.csv` for [couplings](Self::couplings).
    pub fn export(&self, destination: &Destination) -> Result<()> {
        let name = destination.name();
        let bytes = match name.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("safetensors") => self.checkpoint().clone().without_history().to_bytes()?,
            Some("onnx") => self.to_onnx()?,
            Some("csv") => return self.couplings()?.save_to(destination, Format::Csv),
            _ => bail!(Usage(format!(
                "cannot export to {}; end the name in .safetensors, .onnx or .csv",
                name.display()
            ))),
        };
        destination.write(|file| Ok(file.write_all(&bytes)?))
    }

    /// The feed-forward passes, from rows in their own units, as an ONNX file.
    pub fn to_onnx(&self) -> Result<Vec<u8>> {
        onnx::export(&self.checkpoint)?.ok_or_else(|| self.lacks(Job::Onnx))
    }

    /// A Boltzmann machine's couplings as `i`, `j` and `value`, with units numbered from 1.
    pub fn couplings(&self) -> Result<Results> {
        let model = self.model().as_couplings().ok_or_else(|| self.lacks(Job::Couplings))?;
        if model.has_triples() {
            self.monitor
                .note("These are the couplings of pairs. Export to .safetensors for the triples.");
        }
        let pairs = model.pairs()?.into_iter();
        let cells = pairs.flat_map(|(i, j, value)| [i as f32 + 1.0, j as f32 + 1.0, value as f32]);
        let cells = Tensor::from_iter(cells, &Device::Cpu)?.reshape(((), 3))?;
        Results::of_numbers(&["i", "j", "value"].map(String::from), None, &cells)
    }
}
