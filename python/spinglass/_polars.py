"""Polars frames, to columns and back. This is imported only once one is met."""

from collections import Counter
from collections.abc import Container
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from . import _cells
from ._cells import Cells, Columns


def columns_of(frame: pl.DataFrame) -> Columns:
    return [(series.name, _cells_of(series)) for series in frame]


def as_array(frame: pl.DataFrame) -> NDArray[Any] | None:
    """Its values, if they are all numbers of one type."""
    dtypes = set(frame.dtypes)
    is_plain = len(dtypes) == 1 and dtypes <= {pl.Float64, pl.Float32, pl.Int64, pl.UInt8}
    return frame.to_numpy(order="c") if is_plain else None


def coded(frame: pl.DataFrame) -> list[str]:
    """The columns whose categories are numbers."""
    return [
        series.name
        for series in frame
        if series.dtype in (pl.Categorical, pl.Enum)
        and _cells.are_codes(series.drop_nulls().unique())
    ]


def template(frame: pl.DataFrame) -> pl.DataFrame:
    """Its names and types, with none of its rows."""
    return pl.DataFrame(schema=frame.schema)


def stored_template(frame: pl.DataFrame, inputs: Container[int]) -> pl.DataFrame:
    """A template with no category that may be one person's."""
    schema = dict(frame.schema)
    for place, (name, dtype) in enumerate(frame.schema.items()):
        if isinstance(dtype, pl.Enum):
            counts = Counter(frame[name].to_list())
            are_kept = _cells.are_kept([counts[word] for word in dtype.categories], len(frame))
            schema[name] = pl.Enum(dtype.categories.filter(pl.Series(are_kept & (place in inputs))))
    return pl.DataFrame(schema=schema)


def index_of(frame: pl.DataFrame, repeats: int) -> None:
    return None


def named_index(heading: str, names: list[str]) -> pl.Series:
    return pl.Series(heading, names)


def build(columns: Columns, like: pl.DataFrame | None, index: pl.Series | None) -> pl.DataFrame:
    """A frame in which each column has the name and type of its namesake in `like`."""
    namesakes = {} if like is None else {it[0].strip(): it for it in like.schema.items()}
    built = [] if index is None else [index]
    for name, cells in columns:
        label, dtype = namesakes.get(name, (name, None))
        built.append(_typed(cells, dtype).alias(label))
    return pl.DataFrame(built)


def filled(frame: pl.DataFrame, before: Columns, after: Columns) -> pl.DataFrame:
    """A copy in which only the cells that differ have been written."""
    written = []
    for series, (_, old), (_, cells) in zip(frame, before, after, strict=True):
        if (changed := _cells.differences(old, cells)).any():
            new = _typed(cells, series.dtype).alias(series.name)
            is_alike = new.dtype == series.dtype
            written.append(new.zip_with(pl.Series(changed), series) if is_alike else new)
    return frame.with_columns(written)


def _cells_of(series: pl.Series) -> Cells:
    if series.dtype.is_numeric():
        return np.asarray(series.cast(pl.Float64).to_numpy())
    return [None if value is None else str(value) for value in series.to_list()]


def _typed(cells: Cells, dtype: pl.DataType | None) -> pl.Series:
    """In that type if it can hold them, and otherwise as floats or strings."""
    if isinstance(dtype, pl.Enum):
        values, added = _cells.as_categories(cells, dtype.categories)
        return pl.Series(values, dtype=pl.Enum([*dtype.categories, *added]))
    if isinstance(dtype, pl.Boolean):
        return pl.Series(_cells.as_truths(cells), dtype=dtype)
    if isinstance(dtype, pl.String | pl.Categorical):
        return pl.Series(_cells.as_words(cells), dtype=dtype)
    if isinstance(cells, list):
        return pl.Series(cells, dtype=pl.String)
    plain = pl.Series(cells, nan_to_null=True)
    if dtype is None or not dtype.is_numeric():
        return plain
    typed = plain.cast(dtype, strict=False)
    return typed if dtype.is_float() or typed.cast(pl.Float64).equals(plain) else plain
