//! Files as people save them, read through the library.

mod alignments;
mod arrays;
mod new_rows;
mod output;
mod support;
mod tables;
mod units;
