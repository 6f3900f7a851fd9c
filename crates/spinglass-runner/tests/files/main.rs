//! Files as people save them, read through the library.

mod alignments;
mod arrays;
mod fuzz;
mod guesses;
mod new_rows;
mod output;
mod sparse;
mod support;
mod tables;
mod units;
mod words;
