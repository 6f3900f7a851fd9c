//! What a model file holds, for people and for programs.

use anyhow::Result;
use serde_json::{Map, Value};

use super::Checkpoint;
use crate::history::stopping_point;
use crate::wording::{listed, quoted, sizes};

impl Checkpoint {
    /// Headings, each with a line or a few.
    pub fn summary(&self) -> Vec<(&'static str, String)> {
        let metadata = &self.metadata;
        let ends = metadata.curves.chunk_by(|a, b| a.stage == b.stage).filter_map(<[_]>::last);
        let stages =
            ends.map(|end| format!("{}, epoch {}: {}", end.stage, end.epoch, end.headline()));
        let last_epoch = metadata.curves.last().map(|end| end.epoch);
        let earlier = metadata.saved_point().filter(|saved| Some(saved.epoch) != last_epoch);
        let entries = [
            ("kind", Some(metadata.kind.to_string())),
            ("columns", Some(metadata.columns.summary())),
            ("hidden", Some(sizes(&metadata.hidden))),
            ("labels", Some(listed(metadata.classes.iter().map(|class| quoted(class))))),
            ("parameters", Some(self.model.parameter_count().to_string())),
            (
                "unfinished",
                metadata.progress.map(|at| format!("stopped in {}", stopping_point(&at))),
            ),
            ("training", Some(Vec::from_iter(stages).join("\n"))),
            ("saved", earlier.map(|saved| format!("epoch {}: {}", saved.epoch, saved.headline()))),
            ("result", metadata.outcome.as_ref().map(ToString::to_string)),
        ];
        let shown = |(heading, text): (_, Option<String>)| {
            Some((heading, text.filter(|it| !it.is_empty())?))
        };
        entries.into_iter().filter_map(shown).collect()
    }

    /// The metadata in full, with the number of `parameters` and whether the run has `finished`.
    pub fn to_json(&self) -> Result<Map<String, Value>> {
        let mut fields = self.metadata.to_json()?;
        fields.insert("parameters".into(), self.model.parameter_count().into());
        fields.insert("finished".into(), self.metadata.progress.is_none().into());
        Ok(fields)
    }
}
