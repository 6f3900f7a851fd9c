//! Training that goes on from a model.

use anyhow::{Result, bail, ensure};

use crate::Usage;
use crate::checkpoint::Checkpoint;
use crate::family::Options;
use crate::wording::sizes;

/// The options, with those that the model has settled. Any that disagree with it are refused.
pub fn settled_by(
    Checkpoint { metadata, model, .. }: &Checkpoint,
    options: &Options,
) -> Result<Options> {
    let (kind, hidden) = (metadata.kind, &metadata.hidden);
    ensure!(
        kind == options.family,
        Usage(format!(
            "the model in ‹from› is {}; train that kind, or leave it out",
            kind.with_article()
        ))
    );
    ensure!(
        metadata.progress.is_none() || model.hidden_sizes() == *hidden,
        "the model in ‹from› stopped before it had all its layers; finish it with ‹resume›"
    );
    ensure!(
        options.graph.is_some()
            || !metadata.settings.contains_key("graph")
            || metadata.columns.alphabet().is_some(),
        Usage("the model in ‹from› couples only some pairs; give its ‹graph› again".into())
    );
    let order = model.as_couplings().map(|it| if it.net.triple.is_some() { 3 } else { 2 });
    let clashes = [
        ("hidden", options.hidden.as_ref().is_some_and(|it| it != hidden)),
        ("hidden_units", options.hidden_units.is_some_and(|it| Some(it) != metadata.hidden_units)),
        ("order", options.order.is_some_and(|it| Some(it) != order)),
        ("visible", !options.visible.is_empty()),
        ("binarize", options.binarize),
        ("size", options.size.is_some()),
    ];
    if let Some((option, _)) = clashes.into_iter().find(|&(_, clashes)| clashes) {
        bail!(Usage(format!(
            "the model in ‹from› keeps its columns and its ‹hidden {}›; leave out ‹{option}›",
            sizes(hidden)
        )));
    }
    Ok(Options {
        hidden: Some(hidden.clone()),
        hidden_units: metadata.hidden_units,
        order,
        ..options.clone()
    })
}
