"""The runner's results, in the form that the user's rows came in."""

from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _frames
from ._cells import Columns
from ._inputs import Input
from ._model import Model

# Works out some results as "float32", "float64", "columns" or "changes".
Take = Callable[[str], Any]


def like_input(take: Take, rows: Input, model: Model) -> Any:
    """Rows of the model's columns, which stand for the given ones."""
    if rows.is_file:
        return like_training(take, model)
    if rows.library:
        return _frame(rows.library, take, _frames.types_of(rows.frame), rows)
    if rows.has_words or model.has_words:
        # Only a frame gets the two columns that number rows and draws.
        return _objects(take("columns")[0][: len(model.inputs)])
    values = take(rows.floats)
    if rows.array is None or values.shape[1] != rows.width:
        return values
    return values.reshape(-1, *rows.array.shape[1:])


def like_training(take: Take, model: Model, codes: Input | None = None) -> Any:
    """Rows of the model's columns, which stand for any `codes` that are given."""
    if library := model.library or (_pandas() if model.has_names else None):
        return _frame(library, take, model.types, codes)
    if model.has_words:
        return _objects(take("columns")[0])
    return take(codes.floats if codes else "float64")


def around(take: Take, rows: Input, model: Model, draws: int) -> Any:
    """So many draws for each given row. A frame of them ends in two columns that number both."""
    if rows.library:
        changes, inputs, headings = take("changes")
        repeated = _frames.repeated(rows.frame, draws)
        whole = _frames.filled(rows.library, repeated, changes, model.types)
        numbers = np.divmod(np.arange(repeated.shape[0]), draws)
        numbering = {name: it + 1 for name, it in zip(headings, numbers, strict=True)}
        return _frames.selected(rows.library, whole, inputs, numbering)

    def with_integers(form: str) -> Any:
        if form != "columns":
            return take(form)
        columns, row_names = take(form)
        columns[-2:] = [(name, cells.astype(np.int64)) for name, cells in columns[-2:]]
        return columns, row_names

    return like_input(with_integers, rows, model)


def table(take: Take, model: Model, rows: Input | None = None) -> Any:
    """Results with headings of their own: a frame, or an array that starts with any row names."""
    if library := (rows and rows.library) or model.library or _pandas():
        return _frame(library, take, (), rows)
    columns, row_names = take("columns")
    return _objects([row_names, *columns] if row_names else columns)


def filled(take: Take, rows: Input, model: Model) -> Any:
    """The given rows with all their columns, even those that the model does not take."""
    if rows.library:
        return _frames.filled(rows.library, rows.frame, take("changes")[0], model.types)
    if rows.has_words:
        return _objects(take("columns")[0])
    values = like_input(take, rows, model)
    if rows.array is None or values.size == rows.array.size or rows.width != model.width:
        return values
    whole = rows.array.astype(values.dtype, order="C")
    whole.reshape(len(whole), -1)[:, model.inputs] = values
    return whole


def probabilities(take: Take, rows: Input) -> Any:
    """Numbers with a column for each state of a category, which in a frame are named."""
    return _frame(rows.library, take, (), rows) if rows.library else take(rows.floats)


def _pandas() -> str | None:
    return "pandas" if find_spec("pandas") else None


def _frame(library: str, take: Take, like: Sequence[_frames.Type], rows: Input | None) -> Any:
    """Its index is that of the rows, or else the names that their file gave them."""
    columns, row_names = take("columns")
    index = None
    if rows and rows.library == library:
        if library == "pandas":
            index = rows.frame.index
    elif row_names and library == "pandas":
        index = import_module("pandas").Index(row_names[1], name=row_names[0])
    elif row_names:
        columns.insert(0, row_names)
    return _frames.build(library, columns, like, index)


def _objects(columns: Columns) -> NDArray[np.object_]:
    return np.column_stack([np.array(cells, object) for _, cells in columns])
