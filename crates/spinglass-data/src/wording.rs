//! Pieces of messages. An option is marked as in `‹header no›`, for a front end to respell.

/// A user's text as a message shows it: quoted, short and on one line.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    let visible = |letter: char| match letter {
        '‹' => '<',
        '›' => '>',
        _ if letter.is_control() => ' ',
        _ => letter,
    };
    let shown: String = text.chars().take(LONGEST).map(visible).collect();
    let ellipsis = if text.chars().nth(LONGEST).is_some() { "…" } else { "" };
    format!("`{shown}{ellipsis}`")
}

/// The first few items, parted by commas, and a count of the rest.
pub fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut items = items.into_iter();
    let shown = items.by_ref().take(6).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}

/// "1 row", "2 rows".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
