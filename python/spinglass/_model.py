"""A model in Rust's memory, with what Python needs to know of its columns."""

import json
import pickle
from importlib.util import find_spec
from typing import Any

from . import _frames, _native
from ._watcher import Watcher

# The library of the training frame, and its columns' types. Those are pickled apart, so that a
# model opens where a label or a category of that library's own could not.
Template = tuple[str, bytes]


def template_of(library: str, types: list[_frames.Type]) -> Template:
    return library, pickle.dumps([tuple(it) for it in types])


class Model:
    def __init__(
        self, native: _native.Model, template: Template | None = None, has_names: bool = True
    ) -> None:
        """An array of words has no names."""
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
        self.has_words = "dates" in columns or any(
            "words" in span or "alphabet" in span or span.get("is_words")
            for span in columns["inputs"]
        )

    @property
    def stored_words(self) -> dict[int, list[Any] | None]:
        """For the place of each input, its words or codes, if it is a category."""
        spans = [span for span in self.info["columns"]["inputs"] for _ in range(span["count"])]
        stored: list[Any] = [
            [] if it["type"] == "withheld" else it.get("words", it.get("codes")) for it in spans
        ]
        return dict(zip(self.inputs, stored, strict=True))

    @property
    def library(self) -> str | None:
        """That of the training frame, if it is installed here."""
        return self.template[0] if self.template and find_spec(self.template[0]) else None

    @property
    def types(self) -> list[_frames.Type]:
        """There are none where a library that they need is missing."""
        try:
            stored = pickle.loads(self.template[1]) if self.template else []
        except ImportError:
            return []
        return [_frames.Type(*fields) for fields in stored]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the model's file, so it opens on any machine."""
        with Watcher() as watcher:
            file = self.native.to_bytes(watcher)
        return _unpickle, (file, self.native.is_on_gpu, self.template, self.has_names)


def _unpickle(file: bytes, prefers_gpu: bool, template: Any, has_names: bool) -> Model:
    # Older pickles hold an empty frame.
    if library := _frames.library_of(template):
        template = template_of(library, _frames.types_of(template))
    with Watcher() as watcher:
        return Model(_native.Model.from_bytes(file, prefers_gpu, watcher), template, has_names)
