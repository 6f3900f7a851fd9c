//! What the binary formats share: a shape, and then that many values.

use std::io::Read;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use num_traits::AsPrimitive;

use crate::read::DAMAGED;
use crate::read::element::Element;
use crate::wording::counted;
use crate::{Bytes, MOST_COLUMNS, Picture, Values, digits, memory};

/// What a file promises.
pub struct Header {
    pub shape: Vec<u64>,
    pub element: Element,
    /// Whether the first axis runs fastest, as in Fortran.
    pub by_columns: bool,
}

/// The first axis counts rows, and the others are flattened.
#[derive(Clone)]
pub struct Array {
    /// The length of the first axis.
    pub rows: usize,
    /// The values in a row.
    pub columns: usize,
    /// If the other axes are those of an image.
    pub picture: Option<Picture>,
    /// The lengths of all its axes, if it came from a file.
    pub axes: Vec<u64>,
    /// Of each row, if the rows are image files.
    pub names: Option<Vec<String>>,
    /// Of each row, if those files lie in subfolders.
    pub labels: Option<Vec<String>>,
    store: Store,
    /// Where each column starts, if the values are stored by columns.
    column_starts: Option<Vec<usize>>,
}

/// Fills a slice with the values from some place on, wherever and however they are kept.
type Store = Arc<dyn Fn(usize, &mut [f64]) + Send + Sync>;

fn held(values: Values) -> Store {
    Arc::new(move |first, out| values.read(first, out))
}

impl Array {
    /// From values that run row by row.
    pub fn new(columns: usize, values: Values) -> Self {
        Self::plain(values.len() / columns, columns, held(values))
    }

    fn plain(rows: usize, columns: usize, store: Store) -> Self {
        Self {
            rows,
            columns,
            picture: None,
            axes: Vec::new(),
            names: None,
            labels: None,
            store,
            column_starts: None,
        }
    }

    /// Leaves the values where they are, in the last `len` bytes of a file.
    pub fn mapped(header: &Header, bytes: &Bytes, len: usize) -> Result<Self> {
        let (start, Element { size, decode }) = (bytes.len() - len, header.element);
        let bytes = bytes.clone();
        header.holding(len, Arc::new(move |first, out| decode(&bytes[start + first * size..], out)))
    }

    /// Leaves the values where they are, in a program's own memory. They run row by row.
    pub fn lent<T: AsPrimitive<f64>>(
        values: impl AsRef<[T]> + Send + Sync + 'static,
        shape: &[usize],
    ) -> Result<Self> {
        let shape = Vec::from_iter(shape.iter().map(|&size| size as u64));
        let ((rows, columns), found) = (flattened(&shape)?, values.as_ref().len());
        ensure!(found == rows * columns, "it has {found} values, but its shape is {shape:?}");
        let store: Store = Arc::new(move |first, out| {
            out.iter_mut()
                .zip(&values.as_ref()[first..])
                .for_each(|(out, value)| *out = value.as_());
        });
        Ok(Self { picture: Picture::of_axes(&shape[1..]), ..Self::plain(rows, columns, store) })
    }

    /// Storage grows as values arrive, so a false promise in a header costs nothing. Reading on to
    /// the end also makes gzip and zip compare their checksums.
    pub fn streamed(header: &Header, stream: impl Read) -> Result<Self> {
        const CHUNK: usize = 1 << 16;
        let ((rows, columns), Element { size, decode }) =
            (flattened(&header.shape)?, header.element);
        memory::ensure_fits(rows, columns, size)?;
        let mut stream = stream.take((rows * columns * size) as u64 + 1);
        let (mut values, mut len) = (Values::default(), 0);
        let (mut chunk, mut numbers) = (Vec::new(), vec![0.0; CHUNK]);
        while stream.by_ref().take(CHUNK as u64).read_to_end(&mut chunk).context(DAMAGED)? > 0 {
            decode(&chunk, &mut numbers);
            values.extend(&numbers[..chunk.len() / size]);
            len += chunk.len();
            chunk.clear();
        }
        header.holding(len, held(values))
    }

    /// Fills `out` with one whole row.
    pub fn read(&self, row: usize, out: &mut [f64]) {
        let copy = &self.store;
        match &self.column_starts {
            None => copy(row * self.columns, out),
            Some(starts) => {
                starts
                    .iter()
                    .zip(out.chunks_mut(1))
                    .for_each(|(start, out)| copy(start + row, out));
            }
        }
    }

    /// With rows for columns, and without a copy.
    pub fn transposed(&self) -> Result<Self> {
        let (rows, columns) = flattened(&[self.columns as u64, self.rows as u64])?;
        let store = self.store.clone();
        let Some(starts) = self.column_starts.clone() else {
            let column_starts = Some((0..columns).map(|column| column * rows).collect());
            return Ok(Self { column_starts, ..Self::plain(rows, columns, store) });
        };
        let store: Store = Arc::new(move |first, out| store(starts[first / columns], out));
        Ok(Self::plain(rows, columns, store))
    }

    /// Every value in turn.
    pub fn values(&self) -> Vec<f64> {
        let mut values = vec![0.0; self.rows * self.columns];
        values.chunks_mut(self.columns).enumerate().for_each(|(row, out)| self.read(row, out));
        values
    }

    /// The same, as labels. NaN is none.
    pub fn as_labels(&self) -> Result<Vec<String>> {
        let values = self.values();
        ensure!(
            !values.iter().any(|value| value.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64),
            "labels past 2^53 would be rounded in an array; save them as text"
        );
        Ok(values.iter().map(|&value| digits(value)).collect())
    }
}

impl Header {
    /// The array, if `len` bytes are just what was promised.
    fn holding(&self, len: usize, store: Store) -> Result<Array> {
        let ((rows, columns), size) = (flattened(&self.shape)?, self.element.size);
        let (found, promised) = (len / size, counted(rows * columns, "value"));
        ensure!(found >= rows * columns, "found {found} of {promised}: {DAMAGED}");
        ensure!(
            len == rows * columns * size,
            "it holds more than its header promises; save one array to a file"
        );
        Ok(Array {
            picture: Picture::of_axes(&self.shape[1..]),
            axes: self.shape.clone(),
            column_starts: self.by_columns.then(|| self.column_starts()),
            ..Array::plain(rows, columns, store)
        })
    }

    fn column_starts(&self) -> Vec<usize> {
        let (mut starts, mut stride) = (vec![0], self.shape[0] as usize);
        for size in self.shape[1..].iter().map(|&size| size as usize) {
            let along_axis = |start| (0..size).map(move |index| start + index * stride);
            starts = starts.into_iter().flat_map(along_axis).collect();
            stride *= size;
        }
        starts
    }
}

/// The rows and columns of a shape.
pub(crate) fn flattened(shape: &[u64]) -> Result<(usize, usize)> {
    let Some((&rows, rest)) = shape.split_first() else {
        bail!("it holds a single number; save an array with a row for each case");
    };
    let columns = rest.iter().fold(1, |product: u64, &size| product.saturating_mul(size));
    ensure!(rows > 0 && columns > 0, "the array is empty: its shape is {shape:?}");
    ensure!(
        rows <= u32::MAX.into() && columns <= MOST_COLUMNS as u64,
        "it has {rows} rows of {columns} values, past the limits of 2^32 rows and \
             {MOST_COLUMNS} columns; use part of the data, or check that the file is not damaged"
    );
    Ok((rows as usize, columns as usize))
}
