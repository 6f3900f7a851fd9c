#![allow(unused)]
mod error;
pub mod model;
mod random;
pub mod units;

pub use error::{Error, Result, Stop};
pub use random::Key;
