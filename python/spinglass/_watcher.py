"""Where the notes, warnings and progress of one call into Rust go."""

import datetime
import logging
import os
import sys
import time
import warnings
from types import FrameType
from typing import Self

from ._bars import Bar, open_bar
from ._options import threads_for

logger = logging.getLogger("spinglass")

SECONDS_BEFORE_A_BAR = 0.5


class Watcher:
    """Rust calls its methods, always on the caller's own thread."""

    def __init__(self, threads: int | None = None) -> None:
        self.threads = threads_for(threads)
        self.notes: list[str] = []
        self.bar: Bar | None = None
        self.started = time.monotonic()
        # When the bar last stood at its start, since one call may run several loops in turn.
        self.loop_started, self.share = self.started, 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar:
            self.bar.clear()

    def note(self, text: str) -> None:
        self.notes.append(text)
        if self.bar and logger.isEnabledFor(logging.INFO):
            self.bar.clear()
        logger.info("%s", text)

    def warn(self, text: str) -> None:
        if self.bar:
            self.bar.clear()
        warnings.warn(text, stacklevel=_depth_in_package())

    def advance(self, share: float, activity: str, figures: str) -> None:
        now = time.monotonic()
        if share < self.share:
            self.loop_started = now
        self.share = share
        if now - self.started < SECONDS_BEFORE_A_BAR:
            return
        parts = [f"{share:.0%}"]
        if share > 0:
            left = (now - self.loop_started) * (1 - share) / share
            parts.append(f"{datetime.timedelta(seconds=round(min(left, 1e9)))} left")
        self.bar = self.bar or open_bar()
        self.bar.draw(share, activity, ", ".join(filter(None, [*parts, figures])))

    def finish(self, seconds: float) -> None:
        logger.debug("The work took %.6f s in Rust.", seconds)


def _depth_in_package() -> int:
    """The `stacklevel` that points a warning at the user's own line."""
    frame: FrameType | None = sys._getframe(1)
    package, depth = os.path.dirname(__file__) + os.sep, 1
    while frame and frame.f_code.co_filename.startswith(package):
        frame, depth = frame.f_back, depth + 1
    return depth
