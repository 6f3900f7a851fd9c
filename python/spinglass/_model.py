"""A model in Rust's memory, with what Python needs to know of its columns."""

import json
from typing import Any

from . import _native
from ._watcher import Watcher


class Model:
    def __init__(self, native: _native.Model, template: Any = None, has_names: bool = True) -> None:
        """`template` is an empty frame like the training rows. An array of words has no names."""
        self.native, self.template = native, template
        self.info: dict[str, Any] = json.loads(native.info())
        columns = self.info["columns"]
        self.header: list[str] | None = columns.get("header")
        self.has_names = has_names and self.header is not None
        # Of the training table, and the places in it of those that the model takes.
        self.width: int = columns["width"]
        self.inputs = sorted(set(range(self.width)) - set(columns.get("left_out", ())))
        # New rows may have all of its columns, or only those.
        self.headers = [self.header, [self.header[it] for it in self.inputs]] if self.header else []
        self.has_words = any(
            "words" in span or "alphabet" in span or span.get("is_words")
            for span in columns["inputs"]
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's file, so it opens on any machine."""
        with Watcher() as watcher:
            file = self.native.to_bytes(watcher)
        return _unpickle, (file, self.native.is_on_gpu, self.template, self.has_names)


def _unpickle(file: bytes, prefers_gpu: bool, template: Any, has_names: bool) -> Model:
    with Watcher() as watcher:
        return Model(_native.Model.from_bytes(file, prefers_gpu, watcher), template, has_names)
