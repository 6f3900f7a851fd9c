//! Words and figures for people to read.

/// A line on standard error. Unlike `eprintln!`, it survives a closed pipe.
macro_rules! note {
    ($($line:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stderr(), $($line)*);
    }};
}

/// A line of results on standard output, which returns an error where `println!` would panic.
macro_rules! report {
    ($($line:tt)*) => {{
        use std::io::Write as _;
        writeln!(std::io::stdout(), $($line)*)
    }};
}

/// A number to four significant digits, and at least two decimals.
pub fn figure(value: f64) -> String {
    let size = if value == 0.0 { 0.0 } else { value.abs().log10().floor() };
    if (-4.0..7.0).contains(&size) {
        format!("{value:.*}", (3.0 - size).max(2.0) as usize)
    } else {
        format!("{value:.3e}")
    }
}

/// Numbers as `--hidden` takes them.
pub fn sizes(sizes: &[usize]) -> String {
    sizes.iter().map(usize::to_string).collect::<Vec<_>>().join(",")
}

/// A request that makes no sense, as against one that failed. It exits with 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// A user's text as a message shows it: quoted, short and on one line.
pub fn quoted(text: &str) -> String {
    const LONGEST: usize = 40;
    let visible = |letter: char| if letter.is_control() { ' ' } else { letter };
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
