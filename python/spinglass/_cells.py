"""Columns as the runner takes and gives them: numbers with NaN, or words with None."""

import sys
from collections.abc import Iterable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Words = list[str | None]
Cells = NDArray[np.float64] | Words
Columns = list[tuple[str, Cells]]


def are_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    # Only pandas knows its own markers, and there can be none unless it has been imported.
    if pandas := sys.modules.get("pandas"):
        return np.asarray(pandas.isna(values))
    return np.array([value is None or value != value for value in values.tolist()], bool)


def of_objects(values: NDArray[Any]) -> Cells:
    """Numbers if they all are, and otherwise words."""
    missing = are_missing(values)
    kinds = set(map(type, values[~missing]))
    if all(issubclass(kind, Real | Decimal) and kind is not bool for kind in kinds):
        return np.where(missing, np.nan, values).astype(np.float64)
    return [None if gap else str(value) for value, gap in zip(values, missing, strict=True)]


def as_words(cells: Cells) -> Words:
    if isinstance(cells, list):
        return cells
    return [None if cell != cell else str(cell).removesuffix(".0") for cell in cells.tolist()]


def as_truths(cells: Cells) -> list[bool | None]:
    truths = ("true", "t", "yes", "y", "1")
    return [None if word is None else word.lower() in truths for word in as_words(cells)]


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


def are_codes(categories: Iterable[Any]) -> bool:
    """Whether the runner would take these categories for numbers, unless it is told."""
    numbers = [_number(str(category)) for category in categories]
    return bool(numbers) and None not in numbers


def are_kept(counts: ArrayLike, rows: int) -> NDArray[np.bool_]:
    """Which categories a pickle keeps. If some may be one person's, so may those with no rows."""
    counts = np.asarray(counts)
    are_shared = counts >= (3 if rows >= 100 else 0)
    return np.asarray(are_shared | (counts[~are_shared].sum() == 0))


def differences(before: Cells, after: Cells) -> NDArray[np.bool_]:
    if isinstance(before, np.ndarray) and isinstance(after, np.ndarray):
        return np.asarray((before != after) & ~np.isnan(after))
    pairs = zip(as_words(before), as_words(after), strict=True)
    return np.array([old != new for old, new in pairs], bool)


def _number(word: str) -> float | None:
    """As a model keeps numeric codes, in 32 bits."""
    try:
        number = float(word)
    except ValueError:
        return None
    return float(np.float32(number)) if abs(number) < 1e38 else None
