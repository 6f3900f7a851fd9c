//! Rows as the user gave them, before any model has looked at them.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use num_traits::AsPrimitive;
use spinglass_data::{Array, Column, ColumnType, Frame, Hints, Sparse};

use super::ReadOptions;
use super::file::File;
use super::source::{Source, source_path};

/// Rows from files or from memory. Clones share the rows.
///
/// Which columns are inputs, and of what kind, is decided when a model is trained on the table or
/// applied to it. So that is also when a file's faults are found.
#[derive(Clone)]
pub struct Table {
    pub(super) sources: Vec<Source>,
    pub(super) options: ReadOptions,
    pub(super) labels: Option<Vec<String>>,
    pub(super) weights: Option<Vec<f32>>,
    pub(super) row_names: Option<Vec<String>>,
}

impl Table {
    /// A file in any of the command's formats, `FILE.npz:NAME`, a folder of images, a built-in name
    /// such as `digits:test`, or `-` for standard input. A file must not be changed while the table is in use.
    pub fn read(source: impl AsRef<Path>) -> Result<Self> {
        Self::read_all([source])
    }

    /// Several of those, stacked.
    pub fn read_all(sources: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self> {
        let sources = sources.into_iter().map(|source| Source::open(source.as_ref()));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        ensure!(!sources.is_empty(), "no data is named; give a file");
        Ok(Self::of(sources))
    }

    /// Named columns, which give the model that the same table would as a CSV file.
    pub fn from_columns(
        columns: impl IntoIterator<Item = (impl Into<String>, Column)>,
    ) -> Result<Self> {
        let plain = columns.into_iter().map(|(name, column)| (name, ColumnType::Plain, column));
        Self::from_typed_columns(plain)
    }

    /// The same with a type for each, which give the model that they would as a Parquet file.
    pub fn from_typed_columns(
        columns: impl IntoIterator<Item = (impl Into<String>, ColumnType, Column)>,
    ) -> Result<Self> {
        let columns =
            columns.into_iter().map(|(name, kind, cells)| (name.into(), kind, cells)).collect();
        Ok(Self::of(vec![Source::of_columns(Frame::of_columns(columns).context("the table")?)]))
    }

    /// Numbers in row-major order, which are not copied, and give the model that the same array
    /// would as a `.npy` file. The first axis counts rows, and NaN is a missing value.
    pub fn from_array<T: AsPrimitive<f64>>(
        values: impl AsRef<[T]> + Send + Sync + 'static,
        shape: &[usize],
    ) -> Result<Self> {
        Ok(Self::of(vec![Source::of_array(Array::lent(values, shape).context("the array")?)]))
    }

    /// A compressed sparse row matrix, by SciPy's `indptr`, `indices` and `data`. It gives the
    /// model that the same matrix would as an svmlight file, so whole numbers are word counts.
    pub fn from_csr<T: AsPrimitive<f32>>(
        row_pointers: &[usize],
        column_indices: &[u32],
        values: &[T],
        columns: usize,
    ) -> Result<Self> {
        let (indices, count) = (column_indices.len(), values.len());
        ensure!(indices == count, "the sparse matrix has {indices} indices for {count} values");
        let entries = column_indices.iter().zip(values).map(|(&index, value)| (index, value.as_()));
        let sparse = Sparse::from_csr(row_pointers.to_vec(), entries.collect(), columns);
        Ok(Self::of(vec![Source::of_sparse(sparse.context("the sparse matrix")?)]))
    }

    fn of(sources: Vec<Source>) -> Self {
        let options = ReadOptions::default();
        Self { sources, options, labels: None, weights: None, row_names: None }
    }

    /// Says how to read it, and which of its columns are not inputs.
    pub fn with_options(self, options: ReadOptions) -> Self {
        Self { options, ..self }
    }

    /// A label for each row, in place of any that the table has. An empty one is missing, and so is NaN.
    pub fn with_labels(self, labels: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { labels: Some(labels.into_iter().map(|it| it.to_string()).collect()), ..self }
    }

    /// How many times each row counts.
    pub fn with_weights(self, weights: impl IntoIterator<Item = f32>) -> Self {
        Self { weights: Some(weights.into_iter().collect()), ..self }
    }

    /// A name for each row, which results carry.
    pub fn with_row_names(self, names: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { row_names: Some(names.into_iter().map(|it| it.to_string()).collect()), ..self }
    }

    /// Every file or folder that its rows, labels or weights may come from.
    pub fn files(&self) -> Vec<PathBuf> {
        let own = self.sources.iter().filter_map(|source| source.path().map(Path::to_owned));
        let others = self.options.labels.iter().chain(&self.options.weights);
        own.chain(others.filter_map(|source| source_path(source))).collect()
    }

    /// The first source's cells under each of these headings, in any letter case, if it has them.
    pub(crate) fn cells_under<const N: usize>(
        &self,
        headings: [&str; N],
    ) -> Result<[Option<Vec<String>>; N]> {
        let mut file = self.first_file()?;
        let mut columns = std::array::from_fn(|_| None);
        for (cells, heading) in columns.iter_mut().zip(headings) {
            *cells =
                file.column_under(heading).map(|column| file.contents.cells(column)).transpose()?;
        }
        Ok(columns)
    }

    /// Its numbers under these headings, row by row, if it has them all.
    pub(crate) fn numbers_under(&self, headings: &[&str]) -> Result<Option<Vec<f64>>> {
        let mut file = self.first_file()?;
        let columns: Option<Vec<_>> = headings.iter().map(|it| file.column_under(it)).collect();
        columns.map(|columns| Ok(file.contents.numbers(&columns)?.iter().collect())).transpose()
    }

    pub(super) fn first_file(&self) -> Result<File> {
        File::read(&self.sources[0], Hints::default(), &())
    }

    pub(crate) fn is_transposed(&self) -> bool {
        self.options.transpose
    }

    /// What messages call it.
    pub(crate) fn name(&self) -> String {
        Vec::from_iter(self.sources.iter().map(|source| source.name.as_str())).join(", ")
    }
}

impl fmt::Debug for Table {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "Table({})", self.name())
    }
}
