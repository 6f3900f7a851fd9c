//! Every size of data at which a default jumps, with the evidence for it. All other defaults are
//! constants, continuous functions of the data's size, or choices on held-out rows. Limits that only
//! bound a search's time stay beside that search.

use std::ops::RangeInclusive;

/// With fewer rows none is held out. A tenth of these is 20, whose mean loss has a standard error of a
/// fifth of one row's spread, and more than that would choose epochs and penalties by chance.
pub const FEWEST_ROWS_TO_HOLD_OUT: usize = 200;

/// A table with this many labels is cross-validated. Fewer cannot fill the folds. With more, a thousand
/// held-out rows are a small loss, and one network takes a fifth of the time.
pub const ROWS_FOR_FOLDS: RangeInclusive<usize> = 10..=20_000;

/// An autoencoder on a complete table of more inputs does not practise imputing. That adds about 2% to
/// its error, and among so many inputs the others make up for a missing one without it.
pub const MOST_INPUTS_TO_MASK: usize = 256;

/// From this width, networks get the layers that Hinton and Salakhutdinov published for 784 pixels, so
/// that their results are the defaults' to beat.
pub const WIDTH_FOR_PUBLISHED_LAYERS: usize = 500;

/// An RBM with this many hidden units is only nudged once it is transposed into the next layer. On
/// binarized MNIST the usual penalty and rate lose more of that start than they regain.
pub(crate) const HIDDEN_UNITS_WORTH_KEEPING: usize = 100;

/// With fewer rows an autoencoder's batches are too small to pay for SOAP's rotations. In the same time it
/// is then a little better than AdamW on `digits`, and has twice the error on rows along a smooth curve.
pub(crate) const FEWEST_ROWS_FOR_SOAP: usize = 12_500;

/// A belief net's best recipe starts hot only on this many rows. Heat helps on MNIST and is level on
/// NLTCS, but on the 1,797 `digits` the weight penalties wear down even strong causes.
pub(crate) const FEWEST_ROWS_TO_ANNEAL: usize = 10_000;
