"""Labels, as the words that the runner takes and back."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import column_or_1d

from ._cells import are_missing


def labels_in(y: ArrayLike) -> tuple[list[str], NDArray[Any]]:
    """A word for each row, which is empty if it has no label, and the labels that there are."""
    if isinstance(y, list | tuple) and np.asarray(y).dtype.kind == "U":
        # Left to NumPy, NaN beside a word would become the word "nan".
        y = np.array(y, object)
    values = column_or_1d(y, warn=True)
    missing = are_missing(values)
    known = values[~missing]
    if known.dtype == object and not any(isinstance(label, str) for label in known):
        known = np.array(known.tolist())
    words = np.full(len(values), "", object)
    words[~missing] = [str(label) for label in known]
    return words.tolist(), known


def parsed(words: list[str]) -> NDArray[Any]:
    """A model file's labels, as numbers or truth values if they all are."""
    if set(words) == {"False", "True"}:
        return np.array([word == "True" for word in words])
    for kind in (int, float):
        try:
            numbers = [kind(word) for word in words]
        except ValueError:
            continue
        # "007" is a name.
        if [str(number) for number in numbers] == words:
            return np.array(numbers)
    return np.array(words, object)
