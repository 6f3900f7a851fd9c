//! What the values of flags may be.

/// The most that `--epochs`, `--steps` and their like may be.
const MOST: u64 = 100_000_000;

pub fn count(least: u64) -> clap::builder::RangedU64ValueParser<usize> {
    (least..=MOST).into()
}

/// One of the library's enums, by the name that it has in a model file.
pub fn word<T: serde::de::DeserializeOwned>(text: &str) -> Result<T, serde_json::Error> {
    serde_json::from_value(text.into())
}

pub fn fraction(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|x| (0.0..1.0).contains(x))
        .ok_or("expected at least 0 and less than 1")
}

pub fn positive(text: &str) -> Result<f32, &'static str> {
    not_negative(text).ok().filter(|&x| x > 0.0).ok_or("expected a number above 0")
}

pub fn not_negative(text: &str) -> Result<f32, &'static str> {
    text.parse()
        .ok()
        .filter(|x| (0.0..f32::INFINITY).contains(x))
        .ok_or("expected a number from 0 up")
}

pub fn share(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|&x| x > 0.0 && x <= 1.0)
        .ok_or("expected a share up to 1, such as 0.8")
}

/// Past a thousand everything is frozen already, and the sums could overflow.
pub fn inverse_temperature(text: &str) -> Result<f32, &'static str> {
    positive(text)
        .ok()
        .filter(|&beta| beta <= 1000.0)
        .ok_or("expected a number above 0, up to 1000")
}
