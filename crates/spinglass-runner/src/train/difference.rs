//! Whether a saved run is the one that is asked for.

use serde_json::Value;

use crate::checkpoint::Metadata;

/// The first way in which two runs are not the same job.
pub fn difference(saved: &Metadata, wanted: &Metadata) -> Option<String> {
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
    setting_difference("", &saved.settings.clone().into(), &wanted.settings.clone().into())
}

fn setting_difference(path: &str, saved: &Value, wanted: &Value) -> Option<String> {
    match (saved, wanted) {
        (Value::Object(saved), Value::Object(wanted)) if saved.keys().eq(wanted.keys()) => {
            // Precision follows the device, and a run may move between devices.
            let mut names = saved.keys().filter(|&name| name != "precision");
            names.find_map(|name| {
                setting_difference(&format!("{path} {name}"), &saved[name], &wanted[name])
            })
        }
        (Value::Array(saved), Value::Array(wanted)) if saved.len() == wanted.len() => saved
            .iter()
            .zip(wanted)
            .find_map(|(saved, wanted)| setting_difference(path, saved, wanted)),
        _ => (saved != wanted).then(|| format!("its setting{path} is {saved}, not {wanted}")),
    }
}
