//! Narrows `train --help` to the kind of model that is named.

use std::ffi::OsString;

use clap::{Arg, Command};
use spinglass_runner::{Family, Recipe};

use super::flags::RECIPES;
use crate::command::values::{described, one_of};

/// The first kind that a command line names after `train`.
pub fn family_in(words: impl Iterator<Item = OsString>) -> Option<Family> {
    let named = |word: OsString| Family::ALL.iter().copied().find(|it| word == *it.to_string());
    words.skip_while(|word| word != "train").find_map(named)
}

/// The other kinds' flags still parse, so that the runner can say why they do not apply.
pub fn help_for(family: Family, train: Command) -> Command {
    let narrowed = |arg: Arg| match arg.get_id().as_str() {
        option if !family.offers(option, None) => arg.hide(true),
        "kind" => arg.hide(true),
        "hidden" => {
            arg.help(format!("{} [default: chosen from the data]", family.hidden_summary()))
        }
        "recipe" => arg.value_parser(one_of::<Recipe>(described(RECIPES).map(|recipe| {
            let is_offered = family.offers("recipe", Some(recipe.get_name()));
            recipe.hide(!is_offered)
        }))),
        _ => arg,
    };
    train
        .mut_args(narrowed)
        .about(family.summary())
        .override_usage(format!("spinglass train {family} [OPTIONS] <DATA>..."))
        .after_help(format!(
            "Example:\n  spinglass train {family} data.csv --out model.safetensors"
        ))
}
