#!/usr/bin/env python3
"""Compares what lies above the data: one layer with several, and bits with rectified units.

    hidden.py codes MNIST_FOLDER MODEL...    models that were trained on binarized MNIST
    hidden.py families FOLDER [NAME...]      as for `jobs.py contacts` and `mutants`
    hidden.py faces OLIVETTI.npz             `images`, 400x64x64, ten of each person in turn

Flags after `--` go to `spinglass train`. Needs numpy, pandas and scikit-learn.
"""

import gzip
import io
from pathlib import Path

import numpy as np
import pandas as pd
from desk import Desk, run_one_of
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

UNITS = ["bernoulli", "relu"]
PROTEINS = ["dhfr", "dsrm", "kunitz", "lumazine", "pdz", "lactamase"]


def read_mnist(folder: str, split: str) -> tuple[np.ndarray, np.ndarray]:
    images, labels = (
        np.frombuffer(gzip.decompress(Path(folder, name).read_bytes()), np.uint8)
        for name in [f"{split}-images-idx3-ubyte.gz", f"{split}-labels-idx1-ubyte.gz"]
    )
    return images[16:].reshape(-1, 784) > 127, labels[8:]


def linear_error(rows: np.ndarray, labels: np.ndarray) -> str:
    """Five sets of 1,000 training rows come first, and then the test rows."""
    errors = []
    for known in np.arange(5000).reshape(5, -1):
        spread = np.sqrt(rows[known].var(0).sum())
        scaled = (rows - rows[known].mean(0)) / spread
        fitted = GridSearchCV(LogisticRegression(max_iter=300), {"C": np.logspace(0, 4, 5)}, cv=3)
        errors.append(
            1 - fitted.fit(scaled[known], labels[known]).score(scaled[5000:], labels[5000:])
        )
    return f"{np.mean(errors):.2%}, from {min(errors):.2%} to {max(errors):.2%}"


def codes(desk: Desk, folder: str, *models: str) -> None:
    (train, known), (test, truths) = read_mnist(folder, "train"), read_mnist(folder, "t10k")
    rows, labels = np.vstack([train[:5000], test]), np.hstack([known[:5000], truths])
    print("pixels", linear_error(rows.astype(float), labels))
    for model in models:
        desk.model = Path(model)
        print(model, linear_error(desk.rows("encode", desk.save(rows)), labels))


def precision_of_contacts(desk: Desk, truth: Path, sites: int) -> float:
    touching = {(i, j) for i, j in pd.read_csv(truth).to_numpy()}
    listed = pd.read_csv(io.StringIO(desk.run("contacts", desk.model, "--separation=5")))
    return float(np.mean([(i, j) in touching for i, j in listed[["i", "j"]][:sites].to_numpy()]))


def correlation_of_mutants(desk: Desk, stem: str) -> float:
    scan, listed = pd.read_csv(f"{stem}.mutants.csv"), desk.folder / "mutants.fasta"
    wild = Path(f"{stem}.wild-type.fasta").read_text().split()[1]
    changes = zip(scan.site, scan.residue, strict=True)
    listed.write_text("".join(f">m\n{wild[: at - 1]}{new}{wild[at:]}\n" for at, new in changes))
    return float(scan.fitness.corr(pd.Series(-desk.rows("score", listed)[:, 0]), "spearman"))


def families(desk: Desk, folder: str, *names: str) -> None:
    train, test = desk.folder / "train.fasta", desk.folder / "test.fasta"
    for stem in (f"{folder}/{name}" for name in names or PROTEINS):
        text = gzip.decompress(Path(f"{stem}.fasta.gz").read_bytes()).decode()
        records = [f">{record.strip()}\n" for record in f"\n{text}".split("\n>")[1:]]
        np.random.default_rng(0).shuffle(records)
        test.write_text("".join(records[: len(records) // 10]))
        train.write_text("".join(records[len(records) // 10 :]))
        for units in UNITS:
            took = desk.train("rbm", train, f"--hidden-units={units}")
            found = desk.evaluate(test, "--steps=2000")
            figures = {name: value for name, value in found.items() if "likelihood" in name}
            if (truth := Path(f"{stem}.contacts.csv")).exists():
                sites = len("".join(records[0].splitlines()[1:]))
                figures["contacts"] = precision_of_contacts(desk, truth, sites)
            if Path(f"{stem}.mutants.csv").exists():
                figures["mutants"] = correlation_of_mutants(desk, stem)
            print(Path(stem).name, units, figures, took, flush=True)


def faces(desk: Desk, olivetti: str) -> None:
    """At 16x16 and with their mirror images. The last ten people are held out."""
    images = np.load(olivetti)["images"].reshape(-1, 16, 4, 16, 4).mean((2, 4))
    rows = np.stack([images, images[:, :, ::-1]], 1).reshape(-1, 256)
    train, test = np.split((rows - rows[:600].mean(0)) / rows[:600].std(0), [600])
    for units in UNITS:
        took = desk.train("rbm", desk.save(train), f"--hidden-units={units}")
        print(units, desk.evaluate(desk.save(test)), took, flush=True)


if __name__ == "__main__":
    run_one_of([codes, families, faces], __doc__)
