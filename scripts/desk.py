"""What the scripts that reproduce figures share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

BINARY = os.environ.get(
    "SPINGLASS", Path(__file__).resolve().parent.parent / "target/release/spinglass"
)


class Desk:
    """Runs spinglass on one model at a time, in a folder of its own."""

    def __init__(self, folder: str, train_flags: list[str]) -> None:
        self.folder, self.train_flags = Path(folder), train_flags
        self.model = self.folder / "model.safetensors"

    def run(self, *words: str | Path) -> str:
        return subprocess.run(
            [BINARY, *words], check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def save(self, rows: np.ndarray, name: str = "rows") -> Path:
        np.save(self.folder / f"{name}.npy", rows.astype(np.float32, copy=False))
        return self.folder / f"{name}.npy"

    def train(self, *words: str | Path) -> str:
        """Returns how long it took, in words. The script's own flags override those given."""
        overridden = {flag.split("=")[0] for flag in self.train_flags}
        kept = [word for word in words if str(word).split("=")[0] not in overridden]
        start = time.perf_counter()
        self.run("train", *kept, *self.train_flags, "--force", "--out", self.model)
        return f"trained in {time.perf_counter() - start:.0f} s"

    def evaluate(self, *words: str | Path) -> dict[str, float]:
        return json.loads(self.run("eval", self.model, *words, "--json", "--samples=0"))

    def rows(self, command: str, *words: str | Path) -> np.ndarray:
        self.run(command, self.model, *words, "--force", "--out", self.folder / "out.npy")
        return np.load(self.folder / "out.npy").astype(np.float64)


def run_one_of(experiments: list[Callable[..., None]], usage: str | None) -> None:
    """Runs the experiment that the command line names. Flags after `--` go to `spinglass train`."""
    words = sys.argv[1:]
    split = words.index("--") if "--" in words else len(words)
    chosen = [experiment for experiment in experiments if [experiment.__name__] == words[:1]]
    if not chosen:
        sys.exit(usage)
    with tempfile.TemporaryDirectory() as folder:
        chosen[0](Desk(folder, words[split + 1 :]), *words[1:split])
