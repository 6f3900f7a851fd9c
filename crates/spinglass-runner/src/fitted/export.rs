//! The forms that a model leaves in, beside its own file.

use anyhow::{Result, bail};

use super::{Fitted, Job};
use crate::report::{Subject, page};
use crate::{Destination, Format, Table, Usage, onnx};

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
}
