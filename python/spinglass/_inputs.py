"""Whatever a user passes as rows, as a table of the runner's."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from . import _cells, _frames
from ._native import Table

# An array, a data frame, a SciPy sparse matrix, a path or a list of paths.
Rows = Any


@dataclass
class Input:
    """A table, with what it takes to give results back in the form that it came in."""

    table: Table
    # The number of columns. A file's is not known until it is read.
    width: int | None = None
    array: NDArray[Any] | None = None
    frame: Any = None
    # The module that the frame belongs to.
    library: str | None = None
    # Whether it is an array with words.
    has_words: bool = False
    floats: str = "float64"

    @property
    def is_file(self) -> bool:
        return self.width is None


def read(X: Rows, headers: Sequence[list[str]] | None = None) -> Input:
    """A fitted model gives its `headers`. An array with words takes the first that is as wide."""
    # scikit-learn's checks take longer than a small model does on a row.
    if type(X) is np.ndarray and X.ndim >= 2 and X.dtype.kind in "biuf" and X.size:
        return _numbers(X)
    if paths := paths_in(X):
        return Input(Table.from_paths(paths))
    if library := _frames.library_of(X):
        columns = _frames.columns_of(X, is_for_training=headers is None)
        return Input(Table.from_columns(columns), len(columns), frame=X, library=library)
    if isinstance(X, np.ma.MaskedArray):
        X = np.ma.filled(X.astype(np.float64 if X.dtype.kind in "biuf" else object), np.nan)
    elif isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        # Left to NumPy, NaN beside a word would become the word "nan".
        X = np.array(X, object)
    X = check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False, allow_nd=True)
    if not isinstance(X, np.ndarray):
        return _sparse(X)
    return _numbers(X) if X.dtype.kind in "biuf" else _objects(X, headers or ())


def paths_in(X: Rows) -> list[str | os.PathLike[str]]:
    if isinstance(X, str | os.PathLike):
        return [X]
    are_paths = isinstance(X, list | tuple) and all(isinstance(it, str | os.PathLike) for it in X)
    return list(X) if are_paths else []


def _numbers(X: NDArray[Any]) -> Input:
    dtype = X.dtype.newbyteorder("=")
    if dtype.kind == "f" and dtype.itemsize not in (4, 8):
        dtype = np.dtype(np.float64)
    lent = np.asarray(X, dtype, order="C")
    if not lent.flags.aligned:
        lent = lent.copy()
    table = Table.from_array(lent.view(np.uint8) if dtype.kind == "b" else lent)
    return Input(table, X.size // len(X), array=X, floats=_floats_for(dtype))


def _sparse(X: Any) -> Input:
    pointers, indices = X.indptr.astype(np.uintp), X.indices[: X.nnz].astype(np.uint32)
    table = Table.from_csr(pointers, indices, X.data[: X.nnz].astype(np.float32), X.shape[1])
    return Input(table, X.shape[1], floats=_floats_for(X.dtype))


def _objects(X: NDArray[Any], headers: Sequence[list[str]]) -> Input:
    flat = X.astype(str if X.dtype.kind == "S" else object).astype(object).reshape(len(X), -1)
    for kind in set(map(type, flat.ravel()[~_cells.are_missing(flat.ravel())])):
        if not issubclass(kind, str | Number | np.bool_):
            raise TypeError(
                "each cell of the X argument must be a string, a number or a missing value, "
                f"not {kind.__name__!r}"
            )
    cells = [_cells.of_objects(column) for column in flat.T]
    if all(isinstance(column, np.ndarray) for column in cells):
        return _numbers(np.column_stack(cells).reshape(X.shape))  # type: ignore[arg-type]
    numbered = [f"column_{number}" for number in range(1, len(cells) + 1)]
    names = next((header for header in headers if len(header) == len(cells)), numbered)
    columns = [(name, "plain", column) for name, column in zip(names, cells, strict=True)]
    return Input(Table.from_columns(columns), len(columns), array=X, has_words=True)


def _floats_for(dtype: np.dtype[Any]) -> str:
    return "float32" if dtype == np.float32 else "float64"
