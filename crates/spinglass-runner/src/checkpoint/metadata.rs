//! What a model file says about itself.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use candle_core::Tensor;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use spinglass::Key;
use spinglass::learn::Progress;
use spinglass::model::Missingness;
use spinglass::units::Kind;

use super::migrate::rename_settings;
use crate::dataset::Schema;
use crate::family::{Capabilities, Family, Shape, Trial};
use crate::history::{CurvePoint, Outcome, Percentiles, StoredCheck};

const FORMAT: &str = "spinglass";
/// The version of the format that new models have.
pub const FORMAT_VERSION: u64 = 3;

/// Each field is an entry of the safetensors header: JSON, or a bare word.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metadata {
    /// The version of the format that the model was trained in.
    pub format_version: u64,
    /// The family.
    pub kind: Family,
    /// The sizes of the hidden layers, from the data upward.
    pub hidden: Vec<usize>,
    /// An RBM's kind of hidden unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hidden_units: Option<Kind>,
    /// How a table's columns become the model's units.
    pub columns: Schema,
    /// A classifier's labels, in the order of its outputs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
    /// [`Capabilities::means`](super::Capabilities::means), which saving fills in.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub means: Vec<f32>,
    /// How many passes an autoencoder takes to impute. Without it, three.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub filling_passes: Option<usize>,
    /// Which cells of a sample are blank.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missingness: Option<Missingness>,
    /// The scores of ordinary rows, from models that had not seen them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub percentiles: Option<Percentiles>,
    /// The identity at which its sequences were reweighted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reweight: Option<f64>,
    /// How it was trained. Opening a model never depends on these, so they are free to change.
    pub settings: Map<String, Value>,
    /// A point for each epoch of each stage.
    pub curves: Vec<CurvePoint>,
    /// The SHA-256 of the parameters, which saving fills in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checksum: Option<String>,
    /// Only in a finished file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outcome: Option<Outcome>,
    /// How its samples compared with the training rows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub resemblance: Option<StoredCheck>,
    /// Only in a partial file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub progress: Option<Progress>,
    /// Those that were finished, in a partial file of a run that stopped among its trials.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) trials: Vec<Trial>,
}

impl Metadata {
    /// Of a model with no history.
    pub(crate) fn new(kind: Family, hidden: Vec<usize>, columns: Schema) -> Self {
        Self {
            format_version: FORMAT_VERSION,
            kind,
            hidden,
            hidden_units: None,
            columns,
            classes: Vec::new(),
            means: Vec::new(),
            filling_passes: None,
            missingness: None,
            percentiles: None,
            reweight: None,
            settings: Map::new(),
            curves: Vec::new(),
            checksum: None,
            outcome: None,
            resemblance: None,
            progress: None,
            trials: Vec::new(),
        }
    }

    pub(crate) fn shape(&self) -> Shape<'_> {
        Shape {
            visible: self.columns.units(),
            hidden: &self.hidden,
            hidden_units: self.hidden_units,
            classes: self.classes.len(),
            means: &self.means,
            filling_passes: self.filling_passes,
            stopped_in: self.progress.map(|progress| progress.stage),
        }
    }

    /// A model's samples, with blanks as its training rows had them.
    pub(crate) fn with_blanks(
        &self,
        model: &dyn Capabilities,
        samples: Tensor,
        key: Key,
    ) -> Result<Tensor> {
        // Sampling leaves this label of its key free.
        spinglass::streams! { enum Stream { Blanks = 50 } }
        Ok(match self.missingness.as_ref().zip(model.as_generator()) {
            Some((blanks, model)) => {
                model.with_blanks(blanks, samples, key.fold(Stream::Blanks))?
            }
            None => samples,
        })
    }

    /// How the saved model stood: at the main stage's last epoch, or its best if that was saved.
    pub fn saved_point(&self) -> Option<&CurvePoint> {
        let end = self.curves.last()?;
        let is_saved =
            |best: &&_| self.progress.is_none() && self.kind.tolerance().is_exceeded(end, best);
        self.best_point().filter(is_saved).or(Some(end))
    }

    /// Whether the last quarter of the main stage still lowered the held-out loss clearly.
    pub(crate) fn was_still_improving(&self) -> bool {
        let Some(end) = self.saved_point() else { return false };
        let earlier =
            self.curves.iter().rfind(|it| it.stage == end.stage && 4 * it.epoch <= 3 * end.epoch);
        let losses = earlier.and_then(CurvePoint::loss).zip(end.loss());
        !end.held_out.is_empty() && losses.is_some_and(|(earlier, last)| earlier > 1.03 * last)
    }

    /// The main stage's epoch with the lowest loss.
    pub(crate) fn best_point(&self) -> Option<&CurvePoint> {
        let losses = self.curves.iter().filter_map(|point| Some((point.main_loss()?, point)));
        losses.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, point)| point)
    }

    /// The fields, with the format's name.
    pub fn to_json(&self) -> Result<Map<String, Value>> {
        let mut fields: Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        fields.insert("format".into(), FORMAT.into());
        Ok(fields)
    }

    pub(super) fn to_header(&self) -> Result<HashMap<String, String>> {
        let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        Ok(self.to_json()?.into_iter().map(|(name, value)| (name, text(value))).collect())
    }

    pub(super) fn from_header(header: HashMap<String, String>) -> Result<Self> {
        let value = |text: String| serde_json::from_str(&text).unwrap_or(Value::String(text));
        let fields: Value = header.into_iter().map(|(name, text)| (name, value(text))).collect();
        ensure!(
            fields["format"] == FORMAT,
            "this safetensors file is from another program; name a model that spinglass saved"
        );
        let version = fields["format_version"].as_u64().context("the format version is damaged")?;
        ensure!(
            version <= FORMAT_VERSION,
            "the model has format version {version}, later than this build's {FORMAT_VERSION}; upgrade spinglass"
        );
        let mut metadata: Self = serde_json::from_value(fields)
            .context("the metadata is damaged or from a later spinglass")?;
        ensure!(
            metadata.columns.is_sound()
                && metadata.percentiles.as_ref().is_none_or(Percentiles::is_sound)
                && metadata.filling_passes <= Some(100)
                && metadata.progress.is_none_or(|progress| progress.steps_per_epoch > 0),
            "the metadata is damaged; copy or train the model again"
        );
        rename_settings("", &mut metadata.settings);
        Ok(metadata)
    }
}
