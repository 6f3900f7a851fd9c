#!/usr/bin/env python3
"""Prints the time of our hot loops beside PyTorch's best, on MNIST.

Ours are whole epochs of `spinglass train`, with their measuring and saving, and whole sweeps of
`spinglass sample`: a long run minus a short one.
The two programs take turns, so that a machine whose speed drifts treats them alike.
Needs what torch_peer.py needs.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from desk import BINARY

SCRIPTS = Path(__file__).resolve().parent


@dataclass(frozen=True)
class Bench:
    binary: Path
    images: Path
    models: dict[str, Path | None]
    folder: Path

    def spinglass(self, *arguments: str | Path) -> float:
        """Runs one command and returns its seconds."""
        start = time.perf_counter()
        done = subprocess.run([self.binary, *arguments, "--device=cpu"], capture_output=True)
        if done.returncode:
            sys.exit(done.stderr.decode())
        return time.perf_counter() - start

    def epoch(self, stage: object, counted: str, epochs: int, *flags: str) -> float:
        """The seconds that each further epoch adds to a stage, over all of the rows."""
        log = self.folder / "log.jsonl"
        train: list[str | Path] = ["train", "autoencoder", self.images, "--holdout=0", *flags]
        train += ["--force", "--out", self.folder / "model.safetensors", "--log", log]

        def end_of_stage(count: int) -> float:
            self.spinglass(*train, f"{counted}={count}")
            points = map(json.loads, log.read_text().splitlines())
            return max(point["seconds"] for point in points if point["stage"] == stage)

        return (end_of_stage(1 + epochs) - end_of_stage(1)) / epochs

    def sweeps(self) -> float:
        """The seconds that a further 1,000 sweeps of 1,000 chains add."""
        sample: list[str | Path] = ["sample", self.model("rbm"), "--count=1000"]
        sample += ["--force", "--out", self.folder / "samples.npy"]
        short, long = (self.spinglass(*sample, f"--steps={n}") for n in (100, 1100))
        return long - short

    def posterior(self) -> float:
        """No command runs only this sweep, so its time is that of `spinglass bench`."""
        command: list[str | Path] = [self.binary, "bench", "posterior", "--json", "--device=cpu"]
        command += ["--model", self.model("belief-net")]
        return float(json.loads(subprocess.check_output(command))["posterior"])

    def model(self, kind: str) -> Path:
        """The model that was named, or else a young one, whose units change the most often."""
        path = self.models[kind] or self.folder / f"{kind}.safetensors"
        if self.models[kind] is None and not path.exists():
            flags = ["--binarize", f"--hidden={500 if kind == 'rbm' else 200}", "--epochs=2"]
            self.spinglass("train", kind, self.images, *flags, "--out", path)
        return path

    def pytorch(self, loop: str) -> float:
        kind = {"gibbs": "rbm", "posterior": "belief-net"}.get(loop)
        path = self.model(kind) if kind else self.images
        command: list[str | Path] = [sys.executable, SCRIPTS / "torch_peer.py", loop, path]
        output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        return float(json.loads(output.splitlines()[-1])["best"])


LOOPS: dict[str, Callable[[Bench], float]] = {
    "pretrain": lambda bench: bench.epoch(
        {"pretraining": 0}, "--pretrain-epochs", 4, "--hidden=1000,1", "--epochs=0"
    ),
    "finetune": lambda bench: bench.epoch(
        "finetuning", "--epochs", 2, "--optimizer=adamw", "--pretrain-epochs=0"
    ),
    "gibbs": Bench.sweeps,
    "posterior": Bench.posterior,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=Path, help="MNIST's train-images-idx3-ubyte.gz")
    parser.add_argument("--binary", type=Path, default=BINARY)
    parser.add_argument("--rbm", type=Path, help="a model to sweep [default: a young 784x500]")
    parser.add_argument("--belief-net", type=Path, help="likewise [default: a young 784x200]")
    parser.add_argument("--loops", nargs="+", choices=list(LOOPS), default=list(LOOPS))
    parser.add_argument("--rounds", type=int, default=3, help="turns each; medians are shown")
    options = parser.parse_args()
    print(f"{'seconds':<10}{'spinglass':>10}{'PyTorch':>10}{'speed-up':>10}  in each round")
    with tempfile.TemporaryDirectory() as folder:
        models = {"rbm": options.rbm, "belief-net": options.belief_net}
        bench = Bench(options.binary, options.images, models, Path(folder))
        for loop in options.loops:
            rounds = [(LOOPS[loop](bench), bench.pytorch(loop)) for _ in range(options.rounds)]
            ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
            each = " ".join(f"{peer / own:.2f}" for own, peer in rounds)
            print(
                f"{loop:<10}{ours:>10.2f}{theirs:>10.2f}{theirs / ours:>10.2f}  {each}", flush=True
            )


if __name__ == "__main__":
    main()
