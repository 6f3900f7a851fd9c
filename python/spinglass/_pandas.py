"""pandas frames, to columns and back. This is imported only once one is met."""

from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api import types

from . import _cells
from ._cells import Cells, Columns


def columns_of(frame: pd.DataFrame) -> Columns:
    return [(str(label), _cells_of(series)) for label, series in frame.items()]


def as_array(frame: pd.DataFrame) -> NDArray[Any] | None:
    """Its values, if they are all plain numbers."""
    dtypes = set(frame.dtypes)
    return (
        frame.to_numpy()
        if all(isinstance(it, np.dtype) and it.kind in "iuf" for it in dtypes)
        else None
    )


def coded(frame: pd.DataFrame) -> list[str]:
    """The columns whose categories are numbers with no order."""
    return [
        str(label)
        for label, dtype in frame.dtypes.items()
        if isinstance(dtype, pd.CategoricalDtype)
        and not dtype.ordered
        and _cells.are_codes(dtype.categories)
    ]


def template(frame: pd.DataFrame) -> pd.DataFrame:
    """Its names and types, with none of its rows."""
    empty = frame.iloc[:0].reset_index(drop=True).copy()
    for place, (_, series) in enumerate(frame.items()):
        empty.isetitem(place, pd.array([], _type_of(series)))
    return empty


def stored_template(frame: pd.DataFrame, inputs: Container[int]) -> pd.DataFrame:
    """A template with no category that may be one person's."""
    empty = template(frame)
    for place, dtype in enumerate(empty.dtypes):
        if isinstance(dtype, pd.CategoricalDtype):
            counts = frame.iloc[:, place].value_counts().reindex(dtype.categories).to_numpy()
            kept = dtype.categories[_cells.are_kept(counts, len(frame)) & (place in inputs)]
            empty.isetitem(place, pd.Categorical([], kept, dtype.ordered))
    return empty


def index_of(frame: pd.DataFrame, repeats: int) -> pd.Index:
    return frame.index if repeats == 1 else frame.index.repeat(repeats)


def named_index(heading: str, names: list[str]) -> pd.Index:
    return pd.Index(names, name=heading)


def build(columns: Columns, like: pd.DataFrame | None, index: pd.Index | None) -> pd.DataFrame:
    """A frame in which each column has the label and type of its namesake in `like`."""
    namesakes = {} if like is None else {str(it[0]).strip(): it for it in like.dtypes.items()}
    labels, arrays = [], []
    for name, cells in columns:
        label, dtype = namesakes.get(name, (name, None))
        labels.append(label)
        arrays.append(_typed(cells, dtype))
    frame = pd.DataFrame(dict(enumerate(arrays)))
    frame.columns = pd.Index(labels)
    return frame if index is None else frame.set_axis(index)


def filled(frame: pd.DataFrame, before: Columns, after: Columns) -> pd.DataFrame:
    """A copy in which only the cells that differ have been written."""
    result = frame.copy()
    for place, (_, series) in enumerate(frame.items()):
        cells = after[place][1]
        if (changed := _cells.differences(before[place][1], cells)).any():
            new = _typed(cells, _type_of(series))
            if series.dtype in (new.dtype, object):
                values = series.array.copy()
                values[changed] = new.astype(series.dtype).array[changed]
                new = pd.Series(values, dtype=series.dtype)
            result.isetitem(place, new.set_axis(frame.index))
    return result


def _cells_of(series: pd.Series) -> Cells:
    if types.is_complex_dtype(series.dtype):
        raise ValueError(f"Complex data not supported, as in the column {series.name!r}")
    if types.is_numeric_dtype(series.dtype) and not types.is_bool_dtype(series.dtype):
        return np.asarray(series.to_numpy(np.float64, na_value=np.nan))
    if series.dtype == object:
        return _cells.of_objects(series.to_numpy())
    places, values = series.factorize()
    return list(np.array([*map(str, values), None], object)[places])


def _type_of(series: pd.Series) -> Any:
    """`read_csv` makes objects of a column of True, False and missing values."""
    holds_truths = series.dtype == object and types.infer_dtype(series) == "boolean"
    return pd.BooleanDtype() if holds_truths else series.dtype


def _typed(cells: Cells, dtype: Any) -> pd.Series:
    """In that type if it can hold them, and otherwise as floats or strings."""
    plain = pd.Series(cells)
    if dtype is None:
        return plain
    if isinstance(dtype, pd.CategoricalDtype):
        values, added = _cells.as_categories(cells, dtype.categories)
        wider = pd.CategoricalDtype([*dtype.categories, *added], dtype.ordered) if added else dtype
        return pd.Series(values, dtype=object).astype(wider)
    if types.is_bool_dtype(dtype):
        truths = pd.Series(_cells.as_truths(cells), dtype="boolean")
        return truths if truths.hasnans else truths.astype(dtype)
    if types.is_string_dtype(dtype) and not types.is_object_dtype(dtype):
        return pd.Series(_cells.as_words(cells), dtype=dtype)
    if types.is_numeric_dtype(dtype) and isinstance(cells, list):
        return plain
    try:
        with np.errstate(invalid="ignore"):
            typed = plain.astype(dtype)
    except (TypeError, ValueError):
        return plain
    return plain if types.is_integer_dtype(dtype) and (typed != plain).any() else typed
