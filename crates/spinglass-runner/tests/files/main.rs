//! Files as people save them, read through the library.

mod alignments;
mod arrays;
mod encodings;
mod foreign;
mod fuzz;
mod guesses;
mod known_cells;
mod new_rows;
mod output;
mod parquet;
mod sparse;
mod support;
mod tables;
mod units;
mod words;
mod workbooks;
