//! What files of earlier format versions spell in another way.

use serde_json::{Map, Value};

/// The names of settings up to version 2, and today's. `spread` had two meanings.
const RENAMED: [(&str, &str); 8] = [
    ("confabulation", "reconstruction"),
    ("first_beta", "initial_beta"),
    ("gentle_epochs", "low_momentum_epochs"),
    ("hiding", "masking"),
    ("hiss", "preactivation_noise"),
    ("lasting_cost", "constant_weight_cost"),
    ("learns_widths", "learns_std_devs"),
    ("sparsity", "l1_cost"),
];

/// Renames the settings that lie under `parent`, at any depth.
pub fn rename_settings(parent: &str, settings: &mut Map<String, Value>) {
    let spread = ("spread", if parent == "jitter" { "std_dev" } else { "initial_std_dev" });
    for (old, new) in RENAMED.into_iter().chain([spread]) {
        if let Some(value) = settings.remove(old) {
            settings.insert(new.into(), value);
        }
    }
    settings.iter_mut().for_each(|(name, value)| rename_within(name, value));
}

fn rename_within(name: &str, value: &mut Value) {
    match value {
        Value::Object(settings) => rename_settings(name, settings),
        Value::Array(items) => items.iter_mut().for_each(|item| rename_within(name, item)),
        _ => {}
    }
}
