#!/usr/bin/env python3
"""Times the Python package, which must be installed.

    python_speed.py rbm MNIST_FOLDER [PASSES [DTYPE]]    BernoulliRBM beside scikit-learn's
    python_speed.py calls MNIST_FOLDER                   what a call adds, and how soon it stops

MNIST_FOLDER has the gzipped IDX files. Set OMP_NUM_THREADS=1 to give each side one thread.
"""

import gzip
import logging
import signal
import statistics
import sys
import threading
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import neural_network
from sklearn.datasets import load_digits

import spinglass


def images(folder: str, split: str) -> np.ndarray:
    with gzip.open(Path(folder) / f"{split}-images-idx3-ubyte.gz") as file:
        return np.frombuffer(file.read(), np.uint8, offset=16).reshape(-1, 784)


def seconds(work: Callable[[], object]) -> float:
    return timeit.timeit(work, number=1)


def pseudo_likelihood(model: neural_network.BernoulliRBM, rows: np.ndarray) -> float:
    """`score_samples` flips one random pixel of each row. Both models get the same ones."""
    flips = (model.set_params(random_state=seed).score_samples(rows).mean() for seed in range(5))
    return float(statistics.mean(flips))


def rbm(folder: str, passes: str = "10", dtype: str = "float64") -> None:
    rows = (images(folder, "train") / 255).astype(dtype)
    test = (images(folder, "t10k") > 127).astype(dtype)
    for batch_size in [10, 100]:
        settings = {"batch_size": batch_size, "n_iter": int(passes), "random_state": 0}
        models = [spinglass.BernoulliRBM(**settings), neural_network.BernoulliRBM(**settings)]
        ours, theirs = (seconds(partial(model.fit, rows)) for model in models)
        fits = (f"{pseudo_likelihood(model, test):.1f}" for model in models)
        print(
            f"Batch {batch_size}: {ours:.2f} s against {theirs:.2f} s, {theirs / ours:.1f} times "
            f"as fast; pseudo-likelihood {' against '.join(fits)}",
            flush=True,
        )


class TimeInRust(logging.Handler):
    seconds = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno == logging.DEBUG and isinstance(record.args, tuple):
            self.seconds = float(str(record.args[0]))


def calls(folder: str) -> None:
    digits = load_digits().data
    small = spinglass.Autoencoder(hidden=[32, 2], epochs=1, pretrain_epochs=1).fit(digits)
    peer = neural_network.BernoulliRBM(32, n_iter=1).fit(digits / 16)
    for name, model in [("a 64-32-2 Autoencoder", small), ("scikit-learn's BernoulliRBM", peer)]:
        times = timeit.repeat(partial(model.transform, digits[:1]), number=1, repeat=5000)
        print(f"One row through {name}: a median of {1e6 * statistics.median(times):.0f} µs")

    pixels, clock = images(folder, "train"), TimeInRust()
    model = spinglass.Autoencoder(hidden=[256, 30], epochs=0, pretrain_epochs=0).fit(pixels[:2000])
    logging.getLogger("spinglass").addHandler(clock)
    logging.getLogger("spinglass").setLevel(logging.DEBUG)
    frame = pd.DataFrame(pixels)
    for name, rows in [("uint8", pixels), ("float64", pixels.astype(float)), ("a frame", frame)]:
        pairs = [(seconds(partial(model.transform, rows)), clock.seconds) for _ in range(3)]
        whole, inside = min(pairs)
        print(
            f"60,000 rows as {name}: {whole:.3f} s, {whole / inside - 1:.2%} over Rust's own time"
        )

    waits = []
    for delay in [0.1, 0.5, 2.0]:
        due = time.perf_counter() + delay
        threading.Timer(delay, signal.raise_signal, [signal.SIGINT]).start()
        try:
            spinglass.Autoencoder().fit(pixels)
        except KeyboardInterrupt:
            waits.append(time.perf_counter() - due)
    print(f"Ctrl-C stops training within {max(waits):.2f} s")


if __name__ == "__main__":
    experiments: dict[str, Callable[..., None]] = {"rbm": rbm, "calls": calls}
    if len(sys.argv) < 3 or sys.argv[1] not in experiments:
        sys.exit(__doc__)
    experiments[sys.argv[1]](*sys.argv[2:])
