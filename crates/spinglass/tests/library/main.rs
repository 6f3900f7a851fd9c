//! The library, held to enumeration, planted models and stock candle operations.

mod networks;
mod pca;
mod support;
mod training;
