"""Data frames of any library that narwhals knows, to columns and back."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from importlib import import_module
from itertools import compress
from typing import Any, NamedTuple

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from . import _cells, _native
from ._cells import Cells, Changes, Columns, TypedColumns

SECOND = np.timedelta64(1, "s")
MOMENTS: dict[str, Any] = {"Date": date, "Datetime": datetime, "Time": time}
ARGUMENTS = ("time_unit", "time_zone", "precision", "scale")


class Type(NamedTuple):
    """A column's label and type. Pickles hold these fields in this order."""

    label: Any
    # The name of a narwhals type.
    kind: str = "Unknown"
    # That type's arguments, or in pandas its own type or that of the categories.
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


def storable_types(frame: Any, inputs: Mapping[int, list[Any] | None]) -> list[Type]:
    """With no category that may be one person's, and no string type that needs pyarrow."""
    types = []
    for place, (label, series) in enumerate(_series_in(frame)):
        own = _type_of(label, series)
        if own.categories:
            counts = Counter(series.to_list())
            if (stored := inputs.get(place)) is not None:
                # The model counts people, and what it has left out is as rare as one row.
                keys = set(map(_cells.key, stored))
                counts = Counter(
                    {it: n if _cells.key(it) in keys else 1 for it, n in counts.items()}
                )
            are_kept = _native.storable([counts[it] for it in own.categories], len(series))
            kept = compress(own.categories, are_kept) if place in inputs else []
            own = own._replace(categories=list(kept))
        is_string = str(own.details) in ("str", "string")
        types.append(own._replace(details=str(own.details)) if is_string else own)
    return types


def build(library: str, columns: Columns, like: Sequence[Type] = (), index: Any = None) -> Any:
    """A frame in which each column has the label and type of its namesake."""
    namesakes = defaultdict(list)
    for it in reversed(like):
        namesakes[str(it.label).strip()].append(it)
    types = [(namesakes[name] or [Type(name)]).pop() for name, _ in columns]
    built = [_series(library, cells, it) for (_, cells), it in zip(columns, types, strict=True)]
    if library != "pandas":
        return nw.concat([series.to_frame() for series in built], how="horizontal").to_native()
    pandas = import_module("pandas")
    frame = pandas.DataFrame(dict(enumerate(built)))
    frame.columns = pandas.Index([it.label for it in types])
    return frame if index is None else frame.set_axis(index)


def repeated(frame: Any, repeats: int) -> Any:
    rows = np.arange(frame.shape[0]).repeat(repeats)
    if library_of(frame) == "pandas":
        return frame.iloc[rows]
    return nw.from_native(frame, eager_only=True)[rows].to_native()


def selected(library: str, frame: Any, places: list[int], more: dict[str, Any]) -> Any:
    """The columns at these places, and then some more."""
    if library == "pandas":
        return frame.iloc[:, places].assign(**more)
    added = [nw.new_series(*it, backend=import_module(library)) for it in more.items()]
    return nw.from_native(frame, eager_only=True)[:, places].with_columns(added).to_native()


def filled(library: str, frame: Any, changes: Changes, like: Sequence[Type]) -> Any:
    """A copy with those cells written. Seconds in a blank column are durations if they were."""
    result = frame.copy() if library == "pandas" else nw.from_native(frame, eager_only=True)
    namesakes = {it.label: it for it in like if it.kind == "Duration"}
    for place, rows, cells in changes:
        ((label, old),) = _series_in(frame, slice(place, place + 1))
        own = namesakes.get(label) if len(rows) == len(old) else None
        new = _series(library, cells, own or _type_of(label, old))
        if library == "pandas":
            result.isetitem(place, _written(old.to_native(), rows, new))
        elif new.dtype == nw.String and old.dtype != nw.String:
            result = result.with_columns(_with_words(library, old, rows, new))
        else:
            whole = old if old.dtype == new.dtype else old.cast(new.dtype)
            result = result.with_columns(whole.scatter(rows.tolist(), new))
    return result if library == "pandas" else result.to_native()


def _with_words(library: str, old: Any, rows: NDArray[np.uintp], new: Any) -> Any:
    """Times, bytes or lists keep their type if each new word spells one of their known cells."""
    words = _cells.as_words(_typed_cells(old, "plain")[1])
    spellings, sources = {word: row for row, word in enumerate(words)}, np.arange(len(old))
    if spellings.keys() >= set(new):
        sources[rows] = [spellings[word] for word in new]
        return old[sources]
    return _series(library, words, Type(old.name)).cast(nw.String).scatter(rows.tolist(), new)


def _written(old: Any, rows: NDArray[np.uintp], new: Any) -> Any:
    """A pandas series with new cells, whose type widens if it cannot hold them."""
    dtype = object if old.dtype == object else new.dtype
    if len(rows) == len(old):
        return new.astype(dtype).set_axis(old.index)
    # Known cells such as lists must not turn into strings.
    dtype = object if str(dtype) == "str" and old.dtype != dtype else dtype
    if hasattr(old, "sparse"):
        dense = _written(old.sparse.to_dense(), rows, new.astype(new.to_numpy().dtype))
        return dense.astype(import_module("pandas").SparseDtype(dense.dtype, old.dtype.fill_value))
    whole = old.astype(dtype).copy()
    whole.iloc[rows] = new.astype(dtype).array
    return whole


def _series_in(frame: Any, places: slice | None = None) -> list[tuple[Any, Any]]:
    # pandas allows labels that repeat, and narwhals does not.
    if library_of(frame) == "pandas":
        chosen = frame.iloc[:, places] if places else frame
        return [(label, nw.from_native(it, series_only=True)) for label, it in chosen.items()]
    wrapped = nw.from_native(frame, eager_only=True)
    return [(it.name, it) for it in (wrapped[:, places] if places else wrapped).iter_columns()]


def _typed_cells(series: Any, singles: str) -> tuple[str, Cells]:
    dtype = series.dtype
    if dtype.is_numeric() or dtype == nw.Boolean:
        kind = "boolean" if dtype == nw.Boolean else singles if dtype == nw.Float32 else "plain"
        numbers = series if dtype in (nw.Int64, nw.UInt64) else series.cast(nw.Float64)
        return kind, np.asarray(numbers.to_numpy(), np.float64)
    # A time zone stays in a date's text, so that the date comes back as it was.
    if dtype.is_temporal() and not getattr(dtype, "time_zone", None):
        values = series.to_numpy()
        if values.dtype.kind == "m":
            return "duration", values / SECOND
        if values.dtype.kind == "M":
            return "timestamp", (values - np.datetime64(0, "s")) / SECOND
    is_pandas = nw.dependencies.is_pandas_series(series.to_native())
    objects = np.fromiter(series.to_list(), object, len(series))
    if any(isinstance(it, complex) for it in objects[:1]):
        raise ValueError(f"Complex data not supported, as in the column {series.name!r}")
    cells = _cells.of_objects(objects, are_words=dtype == nw.Categorical and is_pandas)
    # Numbers with an order stay numbers.
    if dtype == nw.Categorical or (dtype == nw.Enum and isinstance(cells, list)):
        return "category", cells
    is_duration = not isinstance(cells, list) and any(isinstance(it, timedelta) for it in objects)
    return "duration" if is_duration else "plain", cells


def _type_of(label: Any, series: Any) -> Type:
    dtype, native = series.dtype, series.to_native()
    kind = type(dtype).__name__
    if not nw.dependencies.is_pandas_series(native):
        details = {name: getattr(dtype, name) for name in ARGUMENTS if hasattr(dtype, name)}
        # pyarrow's categories may be numbers, which narwhals cannot build.
        if kind == "Categorical" and any(not isinstance(it, str) for it in series.drop_nulls()[:1]):
            kind = "Unknown"
        return Type(label, kind, details, list(dtype.categories) if kind == "Enum" else None)
    types = import_module("pandas").api.types
    if native.dtype.name == "category":
        return Type(label, kind, native.cat.categories.dtype, native.cat.categories.tolist())
    if native.dtype != object:
        return Type(label, "Boolean" if types.is_bool_dtype(native) else kind, native.dtype)
    # `read_csv` makes objects of a column of True, False and missing values.
    held = types.infer_dtype(native)
    if held == "boolean":
        return Type(label, "Boolean", "boolean")
    return Type(label, {"date": "Date", "time": "Time"}.get(held, "Object"), "object")


def _series(library: str, cells: Cells, like: Type) -> Any:
    """In that type if it can hold them, and otherwise as floats or strings."""
    values: Any = cells
    kind, details, categories = like[1:]
    if categories is not None:
        values, added = _cells.as_categories(cells, categories)
        categories, details = [*categories, *added], None if added else details
    elif kind == "Boolean":
        values = _native.truths(_cells.as_words(cells))
    elif kind == "String" or (kind == "Categorical" and library != "pandas"):
        values = _cells.as_words(cells)
    elif kind in MOMENTS and isinstance(cells, list):
        with suppress(ValueError):
            values = [None if it is None else MOMENTS[kind].fromisoformat(it) for it in cells]
    elif kind == "Duration" and not isinstance(cells, list):
        values = np.round(cells * 1e6).astype("timedelta64[us]")
        if "ns" in str(details):
            values = np.round(cells * 1e9).astype("timedelta64[ns]")
    elif "Int" in kind and not _cells.fits(cells, np.iinfo(kind.lower().replace("128", "64"))):
        kind, details = "Unknown", None

    if library == "pandas":
        pandas = import_module("pandas")
        if categories is not None:
            details = pandas.CategoricalDtype(
                pandas.Index(categories, details, tupleize_cols=False), kind == "Enum"
            )
        elif kind == "Boolean" and None in values:
            details = "boolean"
        try:
            return (
                pandas.Series(values) if details is None else pandas.Series(values).astype(details)
            )
        except (TypeError, ValueError, NotImplementedError):
            return pandas.Series(cells)

    plain = nw.new_series(like.label, values, backend=import_module(library))
    plain = plain.fill_nan(None) if plain.dtype.is_float() else plain
    if kind == "Enum":
        return plain.cast(nw.Enum(categories or []))
    is_numeric = kind.startswith(("Int", "UInt", "Float", "Decimal", "Duration"))
    if kind in MOMENTS and values is not cells:
        return plain.cast(getattr(nw, kind)(**details))
    if kind in ("Boolean", "String", "Categorical") or (is_numeric and not isinstance(cells, list)):
        with suppress(nw.exceptions.InvalidOperationError):
            return plain.cast(getattr(nw, kind)(**details))
    return plain
