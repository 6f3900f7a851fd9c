//! What may mend the samples of a model that has just been trained.

use spinglass::measure::{Difference, Statistic};

use crate::checkpoint::Metadata;

/// A sentence that fits the clearest fault, if there is one.
pub fn for_fault(
    fault: &Difference,
    metadata: &Metadata,
    is_pseudo: bool,
    is_length_given: bool,
) -> Option<&'static str> {
    let offers = |option| metadata.kind.offers(option, None);
    let is_correlation =
        matches!(fault.statistic, Statistic::Ties(_) | Statistic::Pair(..) | Statistic::Spread);
    let is_too_weak = is_correlation && fault.sampled.abs() < fault.real.abs();
    let is_table = metadata.columns.has_header();
    Some(match fault.statistic {
        _ if is_pseudo => {
            "Samples are better without ‹objective pseudo›, which is meant for couplings."
        }
        _ if is_correlation && is_table && metadata.settings.contains_key("graph") => {
            "Pairs that ‹graph› leaves out may be coupled too."
        }
        _ if metadata.was_still_improving() => {
            "It was still improving on held-out rows, so more ‹epochs› may mend that."
        }
        _ if is_too_weak && is_length_given => {
            "Its correlations are too weak, which more ‹epochs› may mend."
        }
        _ if is_too_weak => {
            "Its correlations are too weak, which a lower ‹weight_decay› or a larger ‹hidden› may mend."
        }
        Statistic::Group(Some(_)) if offers("sampler") => {
            "The weights of a machine's modes are partly chance, so another ‹seed› or more ‹chains› may mend that."
        }
        _ if is_table && offers("chains") => "A nade follows the columns of a table more closely.",
        _ => return None,
    })
}
