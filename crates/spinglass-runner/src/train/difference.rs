//! Whether a saved run is the one that is asked for.

use serde_json::Value;

use crate::checkpoint::Metadata;

/// The ways in which two runs are not the same job, with the plainest first.
pub fn differences(saved: &Metadata, wanted: &Metadata) -> Vec<String> {
    match job_difference(saved, wanted) {
        Some(difference) => vec![difference],
        None => in_settings("", &saved.settings.clone().into(), &wanted.settings.clone().into()),
    }
}

fn job_difference(saved: &Metadata, wanted: &Metadata) -> Option<String> {
    if saved.kind != wanted.kind {
        return Some(format!("its kind is {}, not {}", saved.kind, wanted.kind));
    }
    let start = |run: &Metadata| run.settings.get("data").and_then(|it| it.get("from")).cloned();
    if start(saved) != start(wanted) {
        return Some("it had another start, or none, in ‹from›".into());
    }
    if saved.settings.get("data") != wanted.settings.get("data") {
        return Some("it was trained on other data".into());
    }
    if saved.classes != wanted.classes {
        return Some("it was trained on other labels".into());
    }
    if saved.hidden != wanted.hidden {
        return Some(format!(
            "its hidden layer sizes are {:?}, not {:?}",
            saved.hidden, wanted.hidden
        ));
    }
    if saved.columns != wanted.columns {
        return Some("its columns were read as other kinds of unit".into());
    }
    None
}

fn in_settings(path: &str, saved: &Value, wanted: &Value) -> Vec<String> {
    match (saved, wanted) {
        (Value::Object(saved), Value::Object(wanted)) if saved.keys().eq(wanted.keys()) => {
            // Precision follows the device, and a run may move between devices.
            let names = saved.keys().filter(|&name| name != "precision");
            names
                .flat_map(|name| {
                    in_settings(&format!("{path} {name}"), &saved[name], &wanted[name])
                })
                .collect()
        }
        (Value::Array(saved), Value::Array(wanted)) if saved.len() == wanted.len() => saved
            .iter()
            .zip(wanted)
            .flat_map(|(saved, wanted)| in_settings(path, saved, wanted))
            .collect(),
        _ if saved == wanted => Vec::new(),
        _ => vec![format!("its setting{path} is {saved}, not {wanted}")],
    }
}
