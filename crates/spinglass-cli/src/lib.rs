pub mod dataset;
pub mod format;
pub mod output;
