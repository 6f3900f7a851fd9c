"""Columns as the runner takes and gives them: numbers with NaN, or words with None."""

import sys
from collections.abc import Iterable
from datetime import timedelta
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

Words = list[str | None]
Cells = NDArray[np.float64] | Words
Columns = list[tuple[str, Cells]]
# Each with the runner's name for its type.
TypedColumns = list[tuple[str, str, Cells]]
# The places of some columns, each with some of its rows and their new cells.
Changes = list[tuple[int, NDArray[np.uintp], Cells]]


def are_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    # Only pandas knows its own markers, and there can be none unless it has been imported.
    if pandas := sys.modules.get("pandas"):
        return np.asarray(pandas.isna(values))
    return np.array([value is None or value != value for value in values.tolist()], bool)


def of_objects(values: NDArray[Any], are_words: bool = False) -> Cells:
    """Numbers if they all are, and otherwise words. A timedelta is its seconds."""
    missing = are_missing(values)
    kinds = set(map(type, values[~missing]))
    if not are_words and kinds and all(issubclass(kind, timedelta) for kind in kinds):
        seconds = [
            None if gap else it.total_seconds() for it, gap in zip(values, missing, strict=True)
        ]
        return np.array(seconds, np.float64)
    if not are_words and all(issubclass(it, Real | Decimal) and it is not bool for it in kinds):
        return np.where(missing, np.nan, values).astype(np.float64)
    return [None if gap else str(value) for value, gap in zip(values, missing, strict=True)]


def as_words(cells: Cells) -> Words:
    if isinstance(cells, list):
        return cells
    return [None if cell != cell else str(cell).removesuffix(".0") for cell in cells.tolist()]


def as_categories(cells: Cells, categories: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    """Each cell's category, and then any categories that had to be added for that."""
    exact = {str(category).strip(): category for category in categories}
    by_value = {_number(word): category for word, category in exact.items()}
    are_numbers = bool(exact) and all(isinstance(category, Real) for category in exact.values())
    words = as_words(cells)
    found: dict[str | None, Any] = {None: None}
    added = []
    for word in dict.fromkeys(word for word in words if word is not None):
        number = _number(word)
        if word.strip() in exact:
            found[word] = exact[word.strip()]
        elif number is not None and number in by_value:
            found[word] = by_value[number]
        else:
            found[word] = float(word) if are_numbers and number is not None else word
            added.append(found[word])
    return [found[word] for word in words], added


def key(category: Any) -> float | str:
    """What the spellings of one category share."""
    word = str(category).strip().casefold()
    number = _number(word)
    return word if number is None else number


def fits(cells: Cells, integers: "np.iinfo[Any]") -> bool:
    if isinstance(cells, list):
        return False
    known = cells[~np.isnan(cells)]
    return bool(np.all(known == known.round().clip(integers.min, integers.max)))


def _number(word: str) -> float | None:
    """As a model keeps numeric codes, in 32 bits."""
    try:
        number = float(word)
    except ValueError:
        return None
    return float(np.float32(number)) if abs(number) < 1e38 else None
