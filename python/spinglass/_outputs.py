"""The runner's results, in the form that the user's rows came in."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._cells import Columns
from ._inputs import Input, library_of
from ._model import Model

# Works out some results as "float32", "float64" or "columns".
Take = Callable[[str], Any]


def like_input(take: Take, rows: Input, model: Model, repeats: int = 1) -> Any:
    """Rows of the model's columns, `repeats` of them for each of the given ones."""
    if rows.is_file:
        return like_training(take, model)
    if library := library_of(rows.frame):
        columns, _ = take("columns")
        like, index = library.template(rows.frame), library.index_of(rows.frame, repeats)
        return library.build(columns, like, index)
    if rows.columns or model.has_words:
        # Only a frame gets the two columns that number rows and draws.
        return _objects(take("columns")[0][: len(model.inputs)])
    values = take(rows.floats)
    if rows.array is None or values.shape[1] != rows.width:
        return values
    return values.reshape(-1, *rows.array.shape[1:])


def like_training(take: Take, model: Model, codes: Input | None = None) -> Any:
    """Rows of the model's columns, which stand for any `codes` that are given."""
    if library := library_of(model.template) or (model.has_names and _pandas()):
        return _frame(library, take, model.template, codes)
    if model.has_words:
        return _objects(take("columns")[0])
    return take(codes.floats if codes else "float64")


def numbered(take: Take) -> Take:
    """Draws around given rows, whose last two columns count and so are integers."""

    def with_integers(form: str) -> Any:
        if form != "columns":
            return take(form)
        columns, row_names = take(form)
        columns[-2:] = [(name, cells.astype(np.int64)) for name, cells in columns[-2:]]
        return columns, row_names

    return with_integers


def table(take: Take, model: Model, rows: Input | None = None) -> Any:
    """Results with headings of their own: a frame, or an array that starts with any row names."""
    library = (rows and library_of(rows.frame)) or library_of(model.template) or _pandas()
    if library:
        return _frame(library, take, None, rows)
    columns, row_names = take("columns")
    return _objects([row_names, *columns] if row_names else columns)


def filled(take: Take, rows: Input, model: Model) -> Any:
    """The given rows with all their columns, even those that the model does not take."""
    if library := library_of(rows.frame):
        return library.filled(rows.frame, rows.columns, take("columns")[0])
    if rows.columns:
        return _objects(take("columns")[0])
    values = like_input(take, rows, model)
    if rows.array is None or values.size == rows.array.size or rows.width != model.width:
        return values
    whole = rows.array.astype(values.dtype, order="C")
    whole.reshape(len(whole), -1)[:, model.inputs] = values
    return whole


def probabilities(take: Take, rows: Input) -> Any:
    """Numbers with a column for each state of a category, which in a frame are named."""
    if library := library_of(rows.frame):
        return library.build(take("columns")[0], None, library.index_of(rows.frame, 1))
    return take(rows.floats)


def _pandas() -> ModuleType | None:
    return import_module("._pandas", __package__) if find_spec("pandas") else None


def _frame(library: ModuleType, take: Take, like: Any, rows: Input | None) -> Any:
    """Its index is that of the rows, or else the names that their file gave them."""
    columns, row_names = take("columns")
    if rows and library_of(rows.frame) is library:
        return library.build(columns, like, library.index_of(rows.frame, 1))
    return library.build(columns, like, row_names and library.named_index(*row_names))


def _objects(columns: Columns) -> NDArray[np.object_]:
    return np.column_stack([np.array(cells, object) for _, cells in columns])
