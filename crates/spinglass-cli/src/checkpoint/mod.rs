//! The model file: one safetensors file, with all that is needed to treat new rows as the old.

mod apply;
pub(crate) mod measures;
mod metadata;
mod model;
mod outcome;
mod unseen;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use safetensors::{SafeTensors, View};
use sha2::{Digest, Sha256};
use spinglass::model::{NamedTensors, Scaling, prefixed};

use crate::Destination;
pub(crate) use apply::quick_explainer;
pub use measures::{CurvePoint, Measures};
pub use metadata::Metadata;
pub(crate) use metadata::stopping_point;
pub use model::{Model, ModelKind};
pub use outcome::Outcome;

/// A model with its scaling and its history.
#[derive(Clone)]
pub struct Checkpoint {
    pub metadata: Metadata,
    pub model: Model,
    pub scaling: Scaling,
    /// What a resume needs, named without its `train.`. A finished model has none.
    pub training: HashMap<String, Tensor>,
}

/// Where a run keeps its state until `model` is finished.
pub(crate) fn partial_path(model: &Path) -> PathBuf {
    let mut path = model.as_os_str().to_owned();
    path.push(".partial");
    path.into()
}

impl Checkpoint {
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
        let checkpoint = Self::parse(&bytes, device).with_context(|| path.display().to_string())?;
        if let Some(saved) = &checkpoint.metadata.checksum
            && *saved != checkpoint.checksum()
        {
            note!(
                "warning: the parameters in {} are not those that were saved; unless you edited them, it is damaged",
                path.display()
            );
        }
        Ok(checkpoint)
    }

    fn parse(bytes: &[u8], device: &Device) -> Result<Self> {
        const DAMAGED: &str = "the model is damaged; copy or train it again";
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(|cause| {
            anyhow::anyhow!(
                "not a whole safetensors file ({cause}); name a model from `spinglass train`"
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
        let (scaling, model) =
            (scaling.context(DAMAGED)?, Model::load(&metadata, tensors).context(DAMAGED)?);
        ensure!(
            scaling.scale.min_all()?.to_scalar::<f32>()? > 0.0,
            "a scale is not above 0, so {DAMAGED}"
        );
        Ok(Self { metadata, model, scaling, training })
    }

    /// Writes the whole file or, if anything fails, leaves the old one as it was.
    pub fn save(&self, destination: &Destination) -> Result<()> {
        let training = self.training.clone().into_iter().collect();
        let tensors = [self.parameters(), prefixed("train", training)].concat();
        let metadata = Metadata {
            means: self.model.means()?,
            checksum: Some(self.checksum()),
            ..self.metadata.clone()
        };
        let bytes = safetensors::serialize(tensors, Some(metadata.to_header()?))?;
        destination.write(|file| Ok(file.write_all(&bytes)?))
    }

    /// The tensors that define the model.
    pub fn parameters(&self) -> NamedTensors {
        let Scaling { offset, scale } = self.scaling.clone();
        let scaling = vec![("offset".into(), offset), ("scale".into(), scale)];
        [self.model.tensors(), prefixed("scaling", scaling)].concat()
    }

    fn checksum(&self) -> String {
        let mut hash = Sha256::new();
        self.parameters().iter().for_each(|(_, tensor)| hash.update(tensor.data()));
        format!("sha256:{:x}", hash.finalize())
    }

    /// The same model, with nothing about how it was trained.
    pub fn without_history(self) -> Self {
        let metadata = Metadata {
            hidden: self.metadata.hidden[..self.metadata.depth()].to_vec(),
            settings: Default::default(),
            curves: Vec::new(),
            outcome: None,
            progress: None,
            ..self.metadata
        };
        Self { metadata, training: HashMap::new(), ..self }
    }
}
