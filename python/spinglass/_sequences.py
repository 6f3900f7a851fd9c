"""What a machine that was trained on an alignment can tell."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np

from . import _outputs
from ._estimator import Estimator, Path
from ._options import as_list, whole_number
from ._watcher import Watcher


class ModelsSequences(Estimator):
    def contacts(
        self, focus: Path | None = None, *, separation: int | None = None, matrix: bool = False
    ) -> Any:
        """A table of pairs of residues, with the most strongly coupled first.

        Parameters
        ----------
        focus : str or path, default=None
            The sequence whose residues and numbers are used: a file's first, or the one in
            "FILE:NAME". It is aligned to the model if need be. By default it is the consensus.
        separation : int, default=None
            The least difference between a pair's residue numbers.
        matrix : bool, default=False
            Whether to give all pairs as a square table, with a row and a column for each residue.
        """
        if matrix:
            if separation is not None:
                raise ValueError("a `matrix` has all the pairs; leave out `separation`")
            with Watcher(self.threads) as watcher:
                square = self._fitted.native.contact_matrix(_named(focus), watcher)
            return _outputs.table(lambda _: square, self._fitted)
        least = None if separation is None else whole_number("separation", separation, 0, 2**32)
        with Watcher(self.threads) as watcher:
            columns, _ = self._fitted.native.contacts(_named(focus), least, watcher)
        columns[:2] = [(name, numbers.astype(np.int64)) for name, numbers in columns[:2]]
        return _outputs.table(lambda _: (columns, None), self._fitted)

    def mutants(self, focus: Path | None = None, *, only: str | Iterable[str] | None = None) -> Any:
        """A table of each mutant's energy less that of the focus, which is above 0 if it harms.

        Parameters
        ----------
        focus : str or path, default=None
            The sequence that is mutated, as for `contacts`.
        only : list of str, default=None
            Mutants such as "H24A" and "H24A,K32E", in place of every single substitution. One
            that cannot be scored, such as a stop, gets NaN.
        """
        names = None if only is None else as_list(only)
        with Watcher(self.threads) as watcher:
            results = self._fitted.native.mutants(_named(focus), names, watcher)
        return _outputs.table(lambda _: results, self._fitted)


def _named(focus: Path | None) -> str | None:
    return None if focus is None else os.fsdecode(focus)
