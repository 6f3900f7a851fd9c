mod scaling;

pub use scaling::Scaling;
