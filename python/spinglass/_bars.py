"""Progress bars, for a terminal and for Jupyter."""

import html
import multiprocessing
import shutil
import sys
import threading

_wanted = True


def show_progress(wanted: bool) -> None:
    """Turn the progress bar on or off. It is on at first, in a terminal and in Jupyter.

    >>> show_progress(True)
    """
    global _wanted
    _wanted = wanted


class Bar:
    """One that shows nothing."""

    def draw(self, share: float, before: str, after: str) -> None:
        pass

    def clear(self) -> None:
        pass


class TerminalBar(Bar):
    WIDTH = 20

    def __init__(self) -> None:
        self.drawn = 0

    def draw(self, share: float, before: str, after: str) -> None:
        filled = "=" * round(share * self.WIDTH)
        line = f"{before} [{filled:<{self.WIDTH}}] {after}"
        self._overwrite(line[: shutil.get_terminal_size().columns - 1])

    def clear(self) -> None:
        self._overwrite("")

    def _overwrite(self, line: str) -> None:
        print(f"\r{line:<{self.drawn}}", end="\r", file=sys.stderr, flush=True)
        self.drawn = len(line)


class NotebookBar(Bar):
    def __init__(self) -> None:
        from IPython.display import display

        self.output = display({"text/plain": ""}, raw=True, display_id=True)

    def draw(self, share: float, before: str, after: str) -> None:
        bar = (
            f'{html.escape(before)} <progress value="{share:.3f}"></progress> {html.escape(after)}'
        )
        self.output.update({"text/html": bar, "text/plain": f"{before} {after}"}, raw=True)

    def clear(self) -> None:
        self.output.update({"text/plain": ""}, raw=True)


def open_bar() -> Bar:
    """The bar for where this runs. Workers get none, since theirs would overwrite each other."""
    is_worker = (
        threading.current_thread() is not threading.main_thread()
        or multiprocessing.current_process().name != "MainProcess"
    )
    if is_worker or not _wanted:
        return Bar()
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return NotebookBar()
    return TerminalBar() if sys.stderr and sys.stderr.isatty() else Bar()
