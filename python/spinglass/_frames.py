"""Data frames of any library that narwhals knows, to columns and back."""

from collections.abc import Container, Sequence
from importlib import import_module
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from . import _cells, _native
from ._cells import Cells, Changes, Columns, TypedColumns

SECOND = np.timedelta64(1, "s")


class Type(NamedTuple):
    """A column's label and type, in plain values. Pickles hold these fields in this order."""

    label: Any
    # The name of a narwhals type.
    kind: str = "Unknown"
    # That type's arguments, or in pandas its own name for the type or for the categories' type.
    details: Any = None
    categories: list[Any] | None = None


def library_of(X: Any) -> str | None:
    """The module that a frame belongs to, if it is one."""
    if nw.dependencies.is_pandas_dataframe(X):
        return "pandas"
    if nw.dependencies.is_polars_lazyframe(X):
        raise TypeError("a LazyFrame has no rows yet; pass what its `collect` returns")
    return nw.get_native_namespace(X).__name__ if nw.dependencies.is_into_dataframe(X) else None


def as_array(frame: Any, header: list[str] | None) -> NDArray[Any] | None:
    """Its values, if they are all plain numbers under that header."""
    if library_of(frame) == "pandas":
        is_plain = all(isinstance(it, np.dtype) and it.kind in "iuf" for it in set(frame.dtypes))
    else:
        frame = nw.from_native(frame, eager_only=True)
        is_plain = all(it.is_float() or it.is_integer() for it in frame.schema.dtypes())
    return frame.to_numpy() if is_plain and header in (None, [*map(str, frame.columns)]) else None


def columns_of(frame: Any, is_for_training: bool) -> TypedColumns:
    """A new model takes 32-bit floats as from Parquet, and a fitted one as from an array."""
    singles = "single" if is_for_training else "plain"
    return [(str(label), *_typed_cells(it, singles)) for label, it in _series_in(frame)]


def types_of(frame: Any) -> list[Type]:
    return [_type_of(label, series) for label, series in _series_in(frame)]


def storable_types(frame: Any, inputs: Container[int]) -> list[Type]:
    """With no category that may be one person's."""
    types = types_of(frame)
    for place, (_, series) in enumerate(_series_in(frame)):
        if categories := types[place].categories:
            counts = dict(series.value_counts().iter_rows())
            are_kept = _native.storable([counts.get(it, 0) for it in categories], len(series))
            kept = [it for it, is_kept in zip(categories, are_kept, strict=True) if is_kept]
            types[place] = types[place]._replace(categories=kept if place in inputs else [])
    return types


def build(library: str, columns: Columns, like: Sequence[Type] = (), index: Any = None) -> Any:
    """A frame in which each column has the label and type of its namesake."""
    namesakes = {str(it.label).strip(): it for it in like}
    types = [namesakes.get(name, Type(name)) for name, _ in columns]
    built = [_series(library, cells, it) for (_, cells), it in zip(columns, types, strict=True)]
    if library != "pandas":
        return nw.concat([series.to_frame() for series in built], how="horizontal").to_native()
    pandas = import_module("pandas")
    frame = pandas.DataFrame(dict(enumerate(built)))
    frame.columns = pandas.Index([it.label for it in types])
    return frame if index is None else frame.set_axis(index)


def filled(library: str, frame: Any, changes: Changes) -> Any:
    """A copy with those cells written. A column's type widens if it cannot hold them."""
    result = frame.copy() if library == "pandas" else nw.from_native(frame, eager_only=True)
    all_series = _series_in(frame)
    for place, rows, cells in changes:
        label, old = all_series[place]
        new = _series(library, cells, _type_of(label, old))
        if library != "pandas":
            result = result.with_columns(old.cast(new.dtype).scatter(rows.tolist(), new))
            continue
        own = old.to_native().dtype
        is_alike = str(own) in ("object", str(new.dtype)) and str(own) != "category"
        whole = old.to_native().astype(own if is_alike else new.dtype).copy()
        whole.iloc[rows] = new.astype(whole.dtype).array
        result.isetitem(place, whole)
    return result if library == "pandas" else result.to_native()


def _series_in(frame: Any) -> list[tuple[Any, Any]]:
    # pandas allows labels that repeat, and narwhals does not.
    if library_of(frame) == "pandas":
        return [(label, nw.from_native(it, series_only=True)) for label, it in frame.items()]
    return [(it.name, it) for it in nw.from_native(frame, eager_only=True).iter_columns()]


def _typed_cells(series: Any, singles: str) -> tuple[str, Cells]:
    dtype = series.dtype
    if dtype.is_nested():
        return "plain", [None if cell is None else str(cell) for cell in series.to_list()]
    if dtype.is_numeric() or dtype == nw.Boolean:
        kind = "boolean" if dtype == nw.Boolean else singles if dtype == nw.Float32 else "plain"
        return kind, np.asarray(series.cast(nw.Float64).to_numpy(), np.float64)
    values = np.asarray(series.to_numpy())
    if values.dtype.kind == "c":
        raise ValueError(f"Complex data not supported, as in the column {series.name!r}")
    if values.dtype.kind == "m":
        return "duration", values / SECOND
    if values.dtype.kind == "M":
        return "timestamp", (values - np.datetime64(0, "s")) / SECOND
    objects = values.astype(object)
    # pyarrow puts some value in the place of a category's null.
    objects[series.is_null().to_numpy()] = None
    cells = _cells.of_objects(objects)
    # Numbers with an order stay numbers.
    is_category = dtype == nw.Categorical or (dtype == nw.Enum and isinstance(cells, list))
    return "category" if is_category else "plain", cells


def _type_of(label: Any, series: Any) -> Type:
    dtype, native = series.dtype, series.to_native()
    kind = type(dtype).__name__
    if not nw.dependencies.is_pandas_series(native):
        names = [
            it for it in ("time_unit", "time_zone", "precision", "scale") if hasattr(dtype, it)
        ]
        categories = list(dtype.categories) if kind == "Enum" else None
        return Type(label, kind, {name: getattr(dtype, name) for name in names}, categories)
    if kind in ("Categorical", "Enum"):
        return Type(label, kind, str(native.cat.categories.dtype), native.cat.categories.tolist())
    if native.dtype != object:
        return Type(label, kind, str(native.dtype))
    # `read_csv` makes objects of a column of True, False and missing values.
    holds_truths = import_module("pandas").api.types.infer_dtype(native) == "boolean"
    return Type(label, "Boolean", "boolean") if holds_truths else Type(label, "Object", "object")


def _series(library: str, cells: Cells, like: Type) -> Any:
    """In that type if it can hold them, and otherwise as floats or strings."""
    values: Any = cells
    kind, details, categories = like[1:]
    if categories is not None:
        values, added = _cells.as_categories(cells, categories)
        categories, details = [*categories, *added], None if added else details
    elif kind == "Boolean":
        values = _native.truths(_cells.as_words(cells))
    elif kind in ("String", "Categorical"):
        values = _cells.as_words(cells)
    elif kind == "Duration" and not isinstance(cells, list):
        values = np.round(cells * 1e6).astype("timedelta64[us]")
    elif "Int" in kind and not _cells.fits(cells, np.iinfo(kind.lower().replace("128", "64"))):
        kind, details = "Unknown", None

    if library == "pandas":
        pandas = import_module("pandas")
        if categories is not None:
            details = pandas.CategoricalDtype(pandas.Index(categories, details), kind == "Enum")
        elif kind == "Boolean" and None in values:
            details = "boolean"
        try:
            return pandas.Series(values).astype(details) if details else pandas.Series(values)
        except (TypeError, ValueError, ImportError):
            return pandas.Series(cells)

    plain = nw.new_series(like.label, values, backend=import_module(library))
    plain = plain.fill_nan(None) if plain.dtype.is_float() else plain
    if kind == "Enum":
        return plain.cast(nw.Enum(categories or []))
    is_numeric = kind.startswith(("Int", "UInt", "Float", "Decimal", "Duration"))
    if kind in ("Boolean", "String", "Categorical") or (is_numeric and not isinstance(cells, list)):
        return plain.cast(getattr(nw, kind)(**details))
    return plain
