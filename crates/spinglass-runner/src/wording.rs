//! Words and figures for people to read.

pub(crate) use spinglass_data::wording::{counted, listed, quoted};

/// A number to four significant digits, and at least two decimals.
pub fn figure(value: f64) -> String {
    let size = if value == 0.0 { 0.0 } else { value.abs().log10().floor() };
    if (-4.0..7.0).contains(&size) {
        format!("{value:.*}", (3.0 - size).max(2.0) as usize)
    } else {
        format!("{value:.3e}")
    }
}

/// Layer sizes, as in `100,30`.
pub(crate) fn sizes(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}

/// Rewrites each option in a message by `spell`, which gets its name and any value.
///
/// Messages mark options as `‹weight_decay›` or `‹sampler tempering›`, since a flag and a keyword
/// argument are written differently.
pub fn respell(message: &str, spell: impl Fn(&str, Option<&str>) -> String) -> String {
    let is_name = |name: &str| {
        !name.is_empty() && name.bytes().all(|letter| letter.is_ascii_lowercase() || letter == b'_')
    };
    let respelled = |piece: &str| {
        let (option, rest) = piece.split_once('›')?;
        let (name, value) = option.split_once(' ').map_or((option, None), |it| (it.0, Some(it.1)));
        is_name(name).then(|| spell(name, value) + rest)
    };
    let mut pieces = message.split('‹');
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| text + &respelled(piece).unwrap_or(format!("‹{piece}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_respelled_and_other_text_is_kept() {
        let flag = |name: &str, value: Option<&str>| format!("--{name}={}", value.unwrap_or(""));
        assert_eq!(respell("try ‹hidden 5,2› or ‹force›.", flag), "try --hidden=5,2 or --force=.");
        for plain in ["‹Größe›", "a ‹ b", "‹›", &quoted("‹force›")] {
            assert_eq!(respell(plain, flag), plain);
        }
    }
}
