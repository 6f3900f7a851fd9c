//! The model file: one safetensors file, with all that is needed to treat new rows as the old.

mod couplings;
mod explain;
mod metadata;
mod migrate;
mod stream;
mod summary;

use std::collections::HashMap;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use safetensors::SafeTensors;
use sha2::{Digest, Sha256};
use spinglass::model::{NamedTensors, Scaling, prefixed};

use crate::dataset::TableRows;
pub use crate::family::{
    Capabilities, Coupled, Couplings, Estimator, Generator, Imputer, Model, Predictor,
};
use crate::output::cells;
use crate::{Destination, Monitor};
pub(crate) use couplings::CoupledPair;
pub(crate) use explain::Explanation;
pub use metadata::{FORMAT_VERSION, Metadata};
use stream::{write_safetensors, write_values};

/// A model with its scaling and its history.
#[derive(Clone)]
pub struct Checkpoint {
    /// The file's header.
    pub metadata: Metadata,
    /// The parameters.
    pub model: Model,
    /// From encoded rows to those that the model takes.
    pub scaling: Scaling,
    /// What a resume needs, named without its `train.`. A finished model has none.
    pub training: HashMap<String, Tensor>,
}

/// Where a run keeps its state until `model` is finished.
pub fn partial_path(model: &Path) -> PathBuf {
    let mut path = model.as_os_str().to_owned();
    path.push(".partial");
    path.into()
}

impl Checkpoint {
    /// Rows as samples should be compared with them: weighted as the training rows were.
    pub(crate) fn comparable(&self, rows: &TableRows) -> Result<TableRows> {
        let mut rows = rows.for_likelihood();
        if let Some(identity) =
            self.metadata.reweight.filter(|_| rows.dataset().weights().is_none())
        {
            rows.reweight(identity)?;
        }
        Ok(rows)
    }

    /// Opens a finished, partial or exported file.
    pub fn load(path: impl AsRef<Path>, device: &Device) -> Result<Self> {
        let path = path.as_ref();
        let partial = partial_path(path);
        ensure!(
            path.exists() || !partial.exists(),
            "{} is unfinished; resume its run, or name {}",
            path.display(),
            partial.display()
        );
        let bytes =
            std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        Self::from_bytes(&bytes, device).with_context(|| path.display().to_string())
    }

    /// The same, with a warning if it is not [intact](Self::is_intact).
    pub fn open(path: &Path, device: &Device, monitor: &dyn Monitor) -> Result<Self> {
        let checkpoint = Self::load(path, device)?;
        if !checkpoint.is_intact() {
            monitor.warn(format!(
                "the parameters in {} are not those that were saved; unless you edited them, it is damaged",
                path.display()
            ));
        }
        Ok(checkpoint)
    }

    /// Whether the parameters match any checksum that was saved with them.
    pub fn is_intact(&self) -> bool {
        self.metadata
            .checksum
            .as_ref()
            .is_none_or(|saved| self.checksum().is_ok_and(|it| it == *saved))
    }

    /// From the bytes of a model file.
    pub fn from_bytes(bytes: &[u8], device: &Device) -> Result<Self> {
        const DAMAGED: &str = "the model is damaged; copy or train it again";
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|cause| {
            anyhow::anyhow!(
                "not a whole safetensors file ({cause}); name a model that spinglass saved"
            )
        })?;
        let metadata = Metadata::from_header(header.metadata().clone().unwrap_or_default())?;
        let (mut parameters, mut training) = (HashMap::new(), HashMap::new());
        for (name, tensor) in candle_core::safetensors::load_buffer(bytes, &Device::Cpu)? {
            let total = tensor.to_dtype(DType::F64)?.sum_all()?.to_scalar::<f64>()?;
            ensure!(total.is_finite(), "{name} holds NaN or infinity, so {DAMAGED}");
            match name.strip_prefix("train.") {
                Some(name) => training.insert(name.to_owned(), tensor),
                None => parameters.insert(name, tensor),
            };
        }
        let tensors = VarBuilder::from_tensors(parameters, DType::F32, device);
        let scaling = Scaling::load(metadata.columns.units().columns(), tensors.pp("scaling"));
        let (scaling, model) = (
            scaling.context(DAMAGED)?,
            metadata.kind.load(&metadata.shape(), tensors).context(DAMAGED)?,
        );
        ensure!(
            scaling.scale.min_all()?.to_scalar::<f32>()? > 0.0,
            "a scale is not above 0, so {DAMAGED}"
        );
        Ok(Self { metadata, model, scaling, training })
    }

    /// Writes the whole file or, if anything fails, leaves the old one as it was.
    pub fn save(&self, destination: &Destination) -> Result<()> {
        destination.write(|file| self.write(file))
    }

    /// The bytes of its model file.
    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.write(&mut bytes)?;
        Ok(bytes)
    }

    /// Writes those bytes, without holding them all.
    pub fn write(&self, out: &mut dyn Write) -> Result<()> {
        let training = self.training.clone().into_iter().collect();
        let tensors = [self.parameters(), prefixed("train", training)].concat();
        let metadata = Metadata {
            means: self.model.means()?,
            checksum: Some(self.checksum()?),
            ..self.metadata.clone()
        };
        write_safetensors(tensors, metadata.to_header()?, out)
    }

    /// The tensors that define the model.
    pub fn parameters(&self) -> NamedTensors {
        let Scaling { offset, scale } = self.scaling.clone();
        let scaling = vec![("offset".into(), offset), ("scale".into(), scale)];
        [self.model.tensors(), prefixed("scaling", scaling)].concat()
    }

    /// Scaled means as rows of values that the inputs can hold. A picture's bits stay grey.
    pub(crate) fn values_for(&self, means: &Tensor) -> Result<Vec<f64>> {
        let (schema, scaling) = (&self.metadata.columns, &self.scaling);
        let columns = cells(&scaling.undo(&means.to_device(scaling.scale.device())?)?)?;
        Ok(schema.decode_means(&columns, &self.std_devs()?, schema.picture().is_some()))
    }

    /// Of each Gaussian unit's noise, which is 1 before the scaling is undone, if the model has any.
    pub(crate) fn std_devs(&self) -> Result<Vec<f64>> {
        cells(&(&self.scaling.scale * f64::from(self.metadata.kind.has_gaussian_noise()))?)
    }

    fn checksum(&self) -> Result<String> {
        let mut hash = Sha256::new();
        self.parameters().iter().try_for_each(|(_, tensor)| write_values(tensor, &mut hash))?;
        Ok(format!("sha256:{:x}", hash.finalize()))
    }

    /// The same model, with nothing about how it was trained.
    pub(crate) fn without_history(self) -> Self {
        let metadata = Metadata {
            hidden: self.model.hidden_sizes(),
            settings: Default::default(),
            curves: Vec::new(),
            outcome: None,
            resemblance: None,
            progress: None,
            trials: Vec::new(),
            ..self.metadata
        };
        Self { metadata, training: HashMap::new(), ..self }
    }
}
