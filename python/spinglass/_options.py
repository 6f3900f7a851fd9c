"""From an estimator's parameters to the runner's options, which checks their values."""

import json
import os
from collections.abc import Callable, Iterable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

Seed = int | np.random.RandomState | np.random.Generator | None

MOST_THREADS = 1024
# The options that say how a file is laid out, and so apply to new rows too.
READING = ("missing", "header", "transpose", "encoding")
# Those that belong to the table, and not to training.
OF_THE_TABLE = (*READING, "ignore", "labels", "weights", "group")


def as_list(value: Any) -> list[Any]:
    is_one = isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)
    return [value] if is_one else list(value)


def kinds_of_unit(visible: Any) -> list[Any]:
    if isinstance(visible, Mapping):
        return [f"{_column(columns)}={kind}" for columns, kind in visible.items()]
    return as_list(visible)


def _column(name: Any) -> str:
    # Python counts from 0 and the command from 1, so a bare number could mean either column.
    if not isinstance(name, str | os.PathLike):
        raise TypeError(
            "name a column by a string: its heading, or its number from 1 such as '3' or '3-5'; "
            f"got {name!r}"
        )
    return os.fsdecode(name)


def _edges(graph: Any) -> str | list[list[str]]:
    if isinstance(graph, str | os.PathLike):
        return os.fsdecode(graph)
    pairs = [as_list(pair) for pair in as_list(graph)]
    if not pairs or any(len(pair) != 2 for pair in pairs):
        raise ValueError("`graph` must be a file, or a list of pairs of columns")
    return [[_column(column) for column in pair] for pair in pairs]


# Python's shorter ways to write some values. Any other option passes as it is.
SPELLINGS: dict[str, Callable[[Any], Any]] = {
    "hidden": as_list,
    "size": lambda size: [size, size] if isinstance(size, Integral) else size,
    "visible": kinds_of_unit,
    "missing": lambda cells: [str(cell) for cell in as_list(cells)],
    "ignore": lambda columns: [_column(column) for column in as_list(columns)],
    "labels": _column,
    "weights": _column,
    "group": _column,
    "graph": _edges,
}


def to_json(options: Mapping[str, Any]) -> str:
    """Those that are not None."""
    entries = []
    for name, value in options.items():
        if value is not None:
            plain = SPELLINGS[name](value) if name in SPELLINGS else value
            try:
                entries.append(f'"{name}": {json.dumps(plain, allow_nan=False, default=_item)}')
            except (TypeError, ValueError) as cause:
                raise type(cause)(f"`{name}` cannot be {value!r}") from None
    return "{" + ", ".join(entries) + "}"


def _item(value: object) -> Any:
    if not isinstance(value, np.generic | np.ndarray):
        raise TypeError
    return value.tolist()


def seed_for(random_state: Seed) -> int:
    if random_state is None:
        return 0
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8))
    return whole_number("random_state", random_state, 0, 2**64 - 1)


def threads_for(threads: int | None) -> int:
    """0 is one for each core. joblib and Dask give each worker its share in OMP_NUM_THREADS."""
    if threads is not None:
        return whole_number("threads", threads, 1, MOST_THREADS)
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(int(share), MOST_THREADS) if share.isdecimal() else 0


def whole_number(name: str, value: object, least: int, most: int) -> int:
    problem = f"`{name}` must be a whole number from {least} to {most}, but it is {value!r}"
    if not isinstance(value, Integral):
        raise TypeError(problem)
    if not least <= int(value) <= most:
        raise ValueError(problem)
    return int(value)
