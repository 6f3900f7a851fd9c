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
