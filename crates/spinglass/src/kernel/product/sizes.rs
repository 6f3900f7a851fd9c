//! The pieces that a product is cut into.

/// Columns in a panel: one cache line, and one to four vector registers.
pub const PANEL: usize = 16;
/// Panels in a full strip.
pub const PANELS: usize = 4;
pub const STRIP: usize = PANEL * PANELS;

/// Terms packed at a time, so that a strip stays in the second-level cache.
pub const DEPTH: usize = 512;

pub type Line = [f32; PANEL];
