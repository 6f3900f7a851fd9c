//! The rows of a run: read, encoded, split and placed on the device.

use anyhow::Result;
use serde_json::{Map, Value, json};
use spinglass::Key;
use spinglass::learn::thresholds::FEWEST_ROWS_TO_HOLD_OUT;
use spinglass::model::Scaling;
use spinglass::rows::{Rows, shuffled_visits};

use super::supervised::suits_folds;
use super::{Model, Options, Reweight};
use crate::Monitor;
use crate::checkpoint::Checkpoint;
use crate::dataset::{Dataset, Labels, Schema, Table, TableRows};
use crate::device::DeviceChoice;
use crate::history::Outcome;

spinglass::streams! { pub enum RunStream { Data = 0, Training = 1 } }
spinglass::streams! { enum Stream { Split = 0, Sample = 1 } }

/// Enough rows to watch progress on.
const SAMPLE_ROWS: usize = 1000;

/// The rows on which each epoch is measured.
pub struct Samples {
    pub training: TableRows,
    pub held_out: Option<TableRows>,
}

pub struct TrainingData {
    pub rows: TableRows,
    pub samples: Samples,
    /// Of all the rows, whether held out or not.
    pub labels: Option<Labels>,
    pub schema: Schema,
    pub scaling: Scaling,
    /// What a resume must find unchanged.
    pub identity: Value,
    pub holdout: f64,
    pub is_cross_validated: bool,
    pub reweight: Option<f64>,
    /// The model that training goes on from, if it does, and its classes.
    pub start: Option<Model>,
    pub classes: Vec<String>,
}

impl TrainingData {
    pub fn read(
        table: &Table,
        options: &Options,
        earlier: Option<&Checkpoint>,
        key: Key,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        if options.device == DeviceChoice::Cuda {
            // A GPU that is missing should not have to wait for the rows to be read.
            options.device.open(monitor)?;
        }
        let dataset = match earlier {
            Some(earlier) => {
                let dataset = earlier.metadata.columns.inputs_of(table, monitor)?;
                earlier.metadata.columns.ensure_same_label(&dataset)?;
                dataset
            }
            None => table.dataset(&options.for_schema(), monitor)?,
        };
        dataset.tell_notes(monitor);
        let data = Self::of(dataset, options, earlier, key, monitor)?;
        let dataset = data.rows.dataset();
        if earlier.is_none()
            && data.schema.may_be_transposed(dataset, data.len())
            && !table.is_transposed()
        {
            monitor.warn(format!(
                "there are only {} rows for {} columns; if each column is a case, add ‹transpose›",
                data.len(),
                dataset.columns()
            ));
        }
        Ok(data)
    }

    pub fn of(
        mut dataset: Dataset,
        options: &Options,
        earlier: Option<&Checkpoint>,
        key: Key,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let is_usual = dataset.is_alignment() && dataset.weights().is_none();
        let usual = || is_usual.then(|| dataset.suited_identity())?;
        let reweight = options.reweight.map_or_else(usual, Reweight::identity);
        if let Some(identity) = reweight {
            let effective = dataset.reweight(identity)?;
            monitor.note(format!(
                "After ‹reweight {identity}›, the effective number of rows is {effective:.0}."
            ));
        }
        let (schema, scaling) = match earlier {
            Some(Checkpoint { metadata, scaling, .. }) => {
                metadata
                    .columns
                    .overflows(&dataset)
                    .into_iter()
                    .for_each(|line| monitor.warn(line));
                (metadata.columns.clone(), scaling.clone())
            }
            None => {
                Schema::infer_for(options.family.about().purpose, &dataset, &options.for_schema())?
            }
        };
        let cells = dataset.rows() * scaling.scale.elem_count();
        let hidden = options.hidden.as_deref().unwrap_or_default();
        let device = &options.device.open_for_training(cells, hidden, monitor)?;
        // A copy on that device, which also gives it a checksum.
        let start =
            earlier.map(|it| Checkpoint::from_bytes(&it.to_bytes()?, device)).transpose()?;
        let (scaling, labels) = (scaling.to_device(device)?, dataset.labels().cloned());
        let mut identity = json!({ "rows": dataset.rows(), "sha256": dataset.fingerprint() });
        if dataset.weights().is_some() {
            identity["unweighted"] = dataset.clone().unweighted().fingerprint().into();
        }
        if let Some(start) = &start {
            identity["from"] = start.metadata.checksum.clone().unwrap_or_default().into();
        }
        if let Some(people) = dataset.people() {
            identity["people"] = people.into();
            let column =
                dataset.group_label().map_or("‹group›".into(), |it| format!("column {it}"));
            monitor.note(format!("By {column}, the rows belong to {people} people or cases, who each count once. If it is an ordinary category, name it in ‹visible COLUMN=categorical›."));
        }
        // The model in ‹from› may have seen every fold.
        let has_folds = earlier.is_none() && suits_folds(options, &schema, &dataset);
        let holdout = options
            .holdout
            .unwrap_or_else(|| if has_folds { 0.0 } else { default_holdout(&dataset) });
        let [training, held_out] = dataset.split(holdout, key.fold(Stream::Split));
        monitor.note(format!(
            "{} rows, {}.\n{}",
            dataset.rows(),
            match has_folds && held_out.is_empty() {
                true => "cross-validated".into(),
                false => format!("{} held out", held_out.len()),
            },
            schema.summary()
        ));

        schema.note_on_withheld().filter(|_| earlier.is_none()).inspect(|it| monitor.left_out(it));

        let all = schema.stream(dataset, &scaling)?.for_training();
        if start.is_some() {
            all.notes().iter().for_each(|line| monitor.note(line));
        }
        let rows = all.select(&training);
        let mut sample = shuffled_visits(&rows, key.fold(Stream::Sample));
        sample.truncate(SAMPLE_ROWS);
        let samples = Samples {
            training: rows.select(&sample).unweighted(),
            held_out: (!held_out.is_empty()).then(|| all.select(&held_out)),
        };
        let (start, classes) =
            start.map(|it| (Some(it.model), it.metadata.classes)).unwrap_or_default();
        Ok(Self {
            rows,
            samples,
            labels,
            schema,
            scaling,
            identity,
            holdout,
            is_cross_validated: has_folds && held_out.is_empty(),
            reweight,
            start,
            classes,
        })
    }

    /// How many people have each of these labels, whether they are held out or not.
    pub fn people_with_each(&self, classes: &[String]) -> Vec<usize> {
        let mut counts = vec![0; classes.len()];
        for dataset in
            [&self.rows].into_iter().chain(&self.samples.held_out).map(TableRows::dataset)
        {
            let own = dataset.labels().map(|it| it.people_with(classes, |row| dataset.person(row)));
            counts.iter_mut().zip(own.unwrap_or_default()).for_each(|(count, own)| *count += own);
        }
        counts
    }

    /// With those that are held out.
    fn len(&self) -> usize {
        self.rows.len() + self.samples.held_out.as_ref().map_or(0, Rows::len)
    }

    /// How many there are in a row. A category is one.
    pub fn inputs(&self) -> usize {
        self.rows.dataset().columns()
    }

    /// Moves to the device the rows that fit in `room` bytes. The rest go a batch at a time.
    pub fn upload(&mut self, mut room: f64, monitor: &dyn Monitor) -> Result<()> {
        let Samples { training, held_out } = &mut self.samples;
        for rows in [&mut self.rows, training].into_iter().chain(held_out) {
            let bytes = rows.bytes() as f64;
            if bytes <= room {
                rows.upload()?;
                room -= bytes;
            } else {
                monitor.note(format!(
                    "{} rows do not fit on the GPU, and go to it a batch at a time.",
                    rows.len()
                ));
            }
        }
        Ok(())
    }

    /// Whether the rows would fit on any device.
    fn are_few(&self) -> bool {
        self.rows.bytes() <= TableRows::FEW_BYTES
    }

    /// Encodes the rows once and for all, if that is slow and they are few enough.
    pub fn keep_if_slow_to_encode(&mut self) -> Result<()> {
        match self.rows.is_slow_to_encode() && self.are_few() {
            true => self.upload(f64::INFINITY, &()),
            false => Ok(()),
        }
    }

    /// The number of weights below each of these hidden layers.
    pub fn weights_of<'a>(&self, hidden: &'a [usize]) -> impl Iterator<Item = f64> + use<'a> {
        let below = std::iter::once(self.rows.units().columns()).chain(hidden.iter().copied());
        below.zip(hidden).map(|(below, &above)| below as f64 * above as f64)
    }

    /// The rows that the closing figure is for: those held out, or else a sample of the rest.
    pub fn judged_on(&self) -> &TableRows {
        self.samples.held_out.as_ref().unwrap_or(&self.samples.training)
    }

    /// An error on those rows, or a likelihood: the model's, and then the baseline's.
    pub fn outcome(&self, measure: &str, figures: [f64; 2], baseline: &str) -> Outcome {
        Outcome {
            held_out: self.samples.held_out.is_some(),
            measure: measure.into(),
            lower_is_better: measure.contains("error") || measure.contains("loss"),
            figure: figures[0],
            baseline: baseline.into(),
            baseline_figure: figures[1],
        }
    }
}

/// The training and held-out rows of a data set, if a model with these settings was trained on it.
pub fn split_as_trained(dataset: &Dataset, settings: &Map<String, Value>) -> Option<[Vec<u32>; 2]> {
    let (identity, seed) = (settings.get("data")?, settings.get("seed")?.as_u64()?);
    let fingerprint = identity.get("unweighted").or(identity.get("sha256"))?;
    let (holdout, key) = (settings.get("holdout")?.as_f64()?, Key::new(seed).fold(RunStream::Data));
    (*fingerprint == dataset.clone().unweighted().fingerprint())
        .then(|| dataset.split(holdout, key.fold(Stream::Split)))
}

fn default_holdout(dataset: &Dataset) -> f64 {
    // A few heavy rows, such as the patterns of a histogram, cannot be spared either.
    let effective_rows = dataset.weights().map_or(dataset.rows() as f64, |weights| {
        let sum_of =
            |power| weights.iter().map(|&weight| f64::from(weight).powi(power)).sum::<f64>();
        sum_of(1).powi(2) / sum_of(2)
    });
    if effective_rows < FEWEST_ROWS_TO_HOLD_OUT as f64 {
        0.0
    } else {
        (SAMPLE_ROWS as f64 / dataset.rows() as f64).min(0.1)
    }
}
